package demo

import (
	"cmp"
	"context"
	"crypto/rand"
	_ "embed"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"time"

	"wheelhouse/internal/api"
	"wheelhouse/internal/panel"
)

//go:embed login.html
var loginHTML string

// LoginSite returns the bundled site that requires a login. It sets a session cookie, which a
// browser normally drops when it closes.
func LoginSite() http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method == http.MethodPost {
			http.SetCookie(
				w,
				&http.Cookie{
					Name:     "member",
					Value:    url.QueryEscape(r.PostFormValue("name")),
					HttpOnly: true,
				},
			)
			http.Redirect(w, r, "/", http.StatusSeeOther)
			return
		}
		var member string
		if cookie, err := r.Cookie("member"); err == nil {
			// An invalid cookie means that nobody is signed in.
			member, _ = url.QueryUnescape(cookie.Value)
		}
		render(w, loginHTML, member != "", map[string]string{"member": member})
	})
}

// A Handoff is the login demo: an agent reaches a login page, a person signs in, and the login
// survives a restart of the browser.
type Handoff struct {
	Server Server
	// Name is the name of the session and of its profile. The caller removes both.
	Name  string
	Panel func(context.Context) (panel.Client, error)
	// Close closes the session.
	Close func(context.Context) error
	// StartScript is closed when a script should act as the person, unless someone has taken over.
	StartScript <-chan struct{}
	// ScriptHint tells the user how to start that script.
	ScriptHint string
	Out        io.Writer
}

// Run runs the demo.
func (h Handoff) Run(ctx context.Context) error {
	address, stop, err := serve(LoginSite())
	if err != nil {
		return err
	}
	defer stop()
	agent, err := h.Server.connect(
		ctx, h.Out, "--allow="+address, "--session="+h.Name, "--profile="+h.Name,
	)
	if err != nil {
		return err
	}
	defer agent.session.Close()

	visit := fmt.Sprintf("await page.goto('%s')\nawait page.snapshot()", address)
	agent.call(ctx, "The agent meets a login", visit)
	agent.call(
		ctx,
		"It has no password, so it asks for a person",
		"await agent.human.ask('Please sign in to the harbour office')",
	)
	if agent.err != nil {
		return agent.err
	}
	client, err := h.Panel(ctx)
	if err != nil {
		return err
	}
	link, err := client.Link(ctx, h.Name)
	if err != nil {
		return err
	}
	fmt.Fprintf(
		h.Out,
		"# Your turn: open the panel, press Take over, sign in, and press Hand back. "+
			"Meanwhile the agent sees nothing.\n  %s\n  %s\n\n",
		link,
		h.ScriptHint,
	)
	if err := h.awaitPerson(ctx, client); err != nil {
		return err
	}
	after := agent.call(
		ctx,
		"The agent gets the note, and carries on",
		"console.log(await agent.human.wait())\nawait page.snapshot()",
	)
	if agent.err == nil && !strings.Contains(after, "Signed in as") {
		agent.err = errors.New(
			"control came back with nobody signed in. Run the demo again, and sign in before you hand back",
		)
	}
	if agent.err == nil {
		agent.err = h.Close(ctx)
	}
	again := agent.call(ctx, "The browser was closed. A new one opens the same profile", visit)
	if !strings.Contains(again, "Signed in as") {
		return cmp.Or(agent.err, errors.New("the login did not last"))
	}
	fmt.Fprintln(
		h.Out,
		"The login lasted, and the agent never saw the password. For your own agent: wheelhouse mcp --profile work",
	)
	return nil
}

func (h Handoff) awaitPerson(ctx context.Context, client panel.Client) error {
	base := "/api/app/agents/" + h.Name + "/computer"
	for startScript := h.StartScript; ; {
		var mode api.Mode
		if err := client.Call(ctx, base, nil, &mode); err != nil || mode.Request == "" {
			return err
		}
		select {
		case <-time.After(200 * time.Millisecond):
		case <-startScript:
			startScript = nil
			if mode.ControlID == "" {
				fmt.Fprint(h.Out, "# A script stands in for you, through the panel's routes\n\n")
				return signIn(ctx, client, base)
			}
		}
	}
}

func signIn(ctx context.Context, client panel.Client, base string) error {
	var hold api.Hold
	if err := client.Call(ctx, base+"/take", api.Request{RequestID: rand.Text()}, &hold); err != nil {
		return err
	}
	credential := api.Credential{ControlID: hold.ControlID, Token: hold.Token}
	for _, action := range []string{
		`{"kind":"text","text":"Stand-in"}`, `{"kind":"key","key":"Tab"}`,
		`{"kind":"text","text":"demo"}`, `{"kind":"key","key":"Enter"}`,
	} {
		var frame api.Frame
		if err := client.Call(ctx, base+"/frame", nil, &frame); err != nil {
			return err
		}
		input := api.Request{
			Credential: credential,
			RequestID:  rand.Text(),
			Generation: frame.Generation,
			FrameID:    frame.ID,
			Action:     []byte(action),
		}
		if err := client.Call(ctx, base+"/input", input, nil); err != nil {
			return err
		}
	}
	// Wait for the signed-in page before handing back, as a person would.
	for range 100 {
		var record api.Record
		err := client.Call(ctx, strings.TrimSuffix(base, "/computer"), nil, &record)
		if err != nil || strings.HasPrefix(record.Card.Title, "Your berths") {
			break
		}
		time.Sleep(100 * time.Millisecond)
	}
	return client.Call(
		ctx, base+"/giveback", api.Request{Credential: credential, Notes: "You are signed in"}, nil,
	)
}
