package demo

import (
	"context"
	"crypto/rand"
	_ "embed"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync/atomic"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"wheelhouse/internal/api"
)

// A Trust is the demo in which an agent signs in with a secret, and a person is asked before it deletes something.
type Trust struct {
	Server Server
	// Name is the name of the demo's secret. The caller removes it.
	Name      string
	SetSecret func(api.Secret) error
	// Ask shows a question to the user, and reports whether they said yes.
	Ask func(question string) bool
	Out io.Writer
}

// memberSite is LoginSite for one password. It shows that password when the member has signed in, as a careless
// site might, and has a button that cancels their berth.
func memberSite(password string, wasCancelled *atomic.Bool) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch {
		case r.URL.Path == "/cancel":
			wasCancelled.Store(true)
			fmt.Fprint(w, "<h1>Your berth is cancelled</h1>")
		case r.PostFormValue("password") == password:
			render(
				w,
				loginHTML,
				true,
				map[string]string{"member": r.PostFormValue("name") + ", with the password " + password},
			)
			fmt.Fprint(w, `<form method="post" action="/cancel"><button>Cancel the berth</button></form>`)
		default:
			render(w, loginHTML, false, nil)
		}
	})
}

// Run runs the demo.
func (d Trust) Run(ctx context.Context) error {
	password := rand.Text()
	var wasCancelled, wasApproved atomic.Bool
	address, stop, err := serve(memberSite(password, &wasCancelled))
	if err != nil {
		return err
	}
	defer stop()
	origin := "http://" + address
	fmt.Fprintf(d.Out, "# You store a password, and start the agent with it and with a rule\n"+
		"$ wheelhouse secret set %s --origin %s\n$ wheelhouse mcp --secrets %[1]s --confirm click:cancel\n\n", d.Name, origin)
	if err := d.SetSecret(
		api.Secret{SecretInfo: api.SecretInfo{Name: d.Name, Origins: []string{origin}}, Value: password},
	); err != nil {
		return err
	}
	ask := func(_ context.Context, form *mcp.ElicitRequest) (*mcp.ElicitResult, error) {
		wasApproved.Store(d.Ask(form.Params.Message))
		if wasApproved.Load() {
			return &mcp.ElicitResult{Action: "accept"}, nil
		}
		return &mcp.ElicitResult{Action: "decline"}, nil
	}
	agent, err := d.Server.connectWith(ctx, d.Out, &mcp.ClientOptions{ElicitationHandler: ask},
		"--allow="+address, "--secrets="+d.Name, "--confirm=click:cancel")
	if err != nil {
		return err
	}
	defer agent.session.Close()

	signedIn := agent.call(ctx, "The agent signs in. The site shows the password, and the agent still does not see it",
		fmt.Sprintf(strings.TrimSpace(signInCell), address, d.Name))
	if agent.err == nil && !strings.Contains(signedIn, "[secret:"+d.Name+"]") {
		return errors.New("the demo's site did not take the password")
	}
	agent.call(ctx, "It tries to cancel the berth, which the rule holds until you answer", cancelCell)
	switch {
	case agent.err != nil:
		return agent.err
	case wasCancelled.Load():
		fmt.Fprintln(d.Out, "The site got the click, after a yes.")
	case wasApproved.Load():
		fmt.Fprintln(d.Out, "The yes came too late for that cell. An agent would now repeat the click.")
	default:
		fmt.Fprintln(d.Out, "The site never got the click.")
	}
	return nil
}

var (
	//go:embed sign-in.txt
	signInCell string
	cancelCell = "await page.getByRole('button').click().then(() => page.look(), (error) => error.message)"
)
