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

// LoginSite returns the bundled site that wants a login. Its cookie is one that a browser forgets when it closes.
func LoginSite() http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method == http.MethodPost {
			http.SetCookie(
				w,
				&http.Cookie{Name: "member", Value: url.QueryEscape(r.PostFormValue("name")), HttpOnly: true},
			)
			http.Redirect(w, r, "/", http.StatusSeeOther)
			return
		}
		var member string
		if cookie, err := r.Cookie("member"); err == nil {
			member, _ = url.QueryUnescape(cookie.Value) // or nobody is signed in
		}
		render(w, loginHTML, member != "", map[string]string{"member": member})
	})
}

// A Handoff is the story of a login: an agent meets one, a person signs in, and the login lasts.
type Handoff struct {
	Server Server
	// Name is that of the session and of its profile, which the caller removes.
	Name  string
	Panel func(context.Context) (panel.Client, error)
	// Close closes the session.
	Close func(context.Context) error
	// StartScript closes when a script should play the person, if none has taken over.
	StartScript <-chan struct{}
	// ScriptHint says how to bring that about.
	ScriptHint string
	Out        io.Writer
}

// Run plays the story.
func (h Handoff) Run(ctx context.Context) error {
	address, stop, err := serve(LoginSite())
	if err != nil {
		return err
	}
	defer stop()
	m, err := h.Server.connect(ctx, h.Out, "--allow="+address, "--session="+h.Name, "--profile="+h.Name)
	if err != nil {
		return err
	}
	defer m.session.Close()

	visit := fmt.Sprintf("await page.goto('%s')\nawait page.snapshot()", address)
	m.call(ctx, "The agent meets a login", visit)
	m.call(
		ctx,
		"It has no password, so it asks for a person",
		"await agent.human.ask('Please sign in to the harbour office')",
	)
	if m.err != nil {
		return m.err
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
	after := m.call(
		ctx,
		"The agent gets the note, and carries on",
		"console.log(await agent.human.wait())\nawait page.snapshot()",
	)
	if m.err == nil && !strings.Contains(after, "Signed in as") {
		m.err = errors.New(
			"control came back with nobody signed in. Run the demo again, and sign in before you hand back",
		)
	}
	if m.err == nil {
		m.err = h.Close(ctx)
	}
	again := m.call(ctx, "The browser was closed. A new one opens the same profile", visit)
	if !strings.Contains(again, "Signed in as") {
		return cmp.Or(m.err, errors.New("the login did not last"))
	}
	fmt.Fprintln(
		h.Out,
		"The login lasted, and the agent never saw the password. For your own agent: wheelhouse mcp --profile work",
	)
	return nil
}

func (h Handoff) awaitPerson(ctx context.Context, client panel.Client) error {
	base := "/api/app/agents/" + h.Name + "/computer"
	for standIn := h.StartScript; ; {
		var mode api.Mode
		if err := client.Call(ctx, base, nil, &mode); err != nil || mode.Request == "" {
			return err
		}
		select {
		case <-time.After(200 * time.Millisecond):
		case <-standIn:
			standIn = nil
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
	for _, action := range []string{`{"kind":"text","text":"Stand-in"}`, `{"kind":"key","key":"Tab"}`, `{"kind":"text","text":"demo"}`, `{"kind":"key","key":"Enter"}`} {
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
	// As a person would, it waits to see that it worked.
	for range 100 {
		var record api.Record
		err := client.Call(ctx, strings.TrimSuffix(base, "/computer"), nil, &record)
		if err != nil || strings.HasPrefix(record.Card.Title, "Your berths") {
			break
		}
		time.Sleep(100 * time.Millisecond)
	}
	return client.Call(ctx, base+"/giveback", api.Request{Credential: credential, Notes: "You are signed in"}, nil)
}
