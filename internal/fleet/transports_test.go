package fleet

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"strings"
	"sync"
	"testing"
	"time"

	"wheelhouse/internal/api"
	"wheelhouse/internal/egress"
	"wheelhouse/internal/fleet/member"
	"wheelhouse/internal/fleet/protocol"
	"wheelhouse/internal/home"
	"wheelhouse/internal/proc"
	"wheelhouse/internal/rpc"
	actual "wheelhouse/internal/runner"
)

// A transport is one way to a real runner.
type transport struct {
	connect func() api.Service
	person  api.Service
}

type noPanel struct{}

func (noPanel) URL(string) (string, error) { return "http://panel.invalid", nil }
func (noPanel) Summon(string, []string)    {}

func newMachine(t testing.TB, adjust func(*actual.Options)) *actual.Machine {
	scratch, err := os.MkdirTemp("", "wh")
	must(t, err)
	options := actual.Options{
		Home:         home.Dir(t.TempDir()),
		Browsers:     t.TempDir(),
		Scratch:      scratch,
		Worker:       func() (*exec.Cmd, error) { return proc.Self("worker") },
		Ports:        &egress.Ports{},
		Panel:        noPanel{},
		MaxSessions:  8,
		IdleTimeout:  time.Hour,
		MaxFileBytes: 8 << 20,
		Defaults:     api.SessionSpec{Network: api.Network{Policy: api.Local}},
	}
	adjust(&options)
	machine := actual.NewMachine(options)
	t.Cleanup(func() { machine.Close(); os.RemoveAll(scratch) })
	return machine
}

func inProcess(t *testing.T) transport {
	r, err := newMachine(t, func(*actual.Options) {}).For(api.Account{})
	must(t, err)
	return transport{r.Connect, r.Connect()}
}

type served func() api.Service

func (s served) SessionCount() int { return 0 }
func (s served) Needed() bool      { return true }

func (s served) Connect() (rpc.Handler, func()) {
	n := s()
	return rpc.ServiceHandler(n), func() { n.Close() }
}

func overTheSocket(t *testing.T) transport {
	near, dir := inProcess(t), home.Dir(t.TempDir())
	server, err := rpc.Listen(t.Context(), dir, "test")
	must(t, err)
	var serving sync.WaitGroup
	serving.Go(func() { server.Serve(t.Context(), served(near.connect), time.Hour) })
	t.Cleanup(func() { serving.Wait(); server.Close() })
	connect := func() api.Service { return rpc.NewClient(dir, "test", nil) }
	return transport{connect, connect()}
}

type accounts struct{ *actual.Machine }

func (a accounts) For(account api.Account) (member.Runner, error) { return a.Machine.For(account) }

// overNATS has a client's WebSocket to one server, and the runner on the other.
func overNATS(t *testing.T) transport {
	c, _, _ := throughAFleet(t)
	return c
}

// throughAFleet is overNATS that also returns the fleet, and the server's end of each client
// connection.
func throughAFleet(t *testing.T) (transport, *testFleet, chan io.Closer) {
	r, conns := newTestFleet(t), make(chan io.Closer, 100)
	var j *testMember
	machine := newMachine(t, func(options *actual.Options) { options.Changed = func() { j.Changed() } })
	j = r.newRunner("real", accounts{machine}, helloOf(8, protocol.Attachments))
	j.start(r.servers[1]).await(online)
	principal := r.principal(0, r.admin(AddAccount, AdminRequest{Account: "north"}))
	web := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if conn, err := protocol.Accept(w, r); err == nil {
			conns <- conn
			principal.Serve(r.Context(), r.URL.Query().Get("client"), conn)
		}
	}))
	t.Cleanup(web.Close)
	return transport{
		func() api.Service { return protocol.NewClient(&protocol.Dialer{Servers: []string{web.URL}}) },
		r.principal(0, r.admin(AddLogin, AdminRequest{Account: "north"})).Connect(""),
	}, r, conns
}

func TestTheServiceOverEveryTransport(t *testing.T) {
	t.Parallel()
	for name, open := range map[string]func(*testing.T) transport{
		"in process":      inProcess,
		"over the socket": overTheSocket,
		"over NATS":       overNATS,
	} {
		t.Run(name, func(t *testing.T) {
			c := open(t)
			defer c.person.Close()
			for name, test := range serviceTests {
				t.Run(name, func(t *testing.T) {
					a := agent{t: t, Service: c.connect()}
					defer a.Close()
					test(t, c, a, api.SessionSpec{ID: name})
				})
			}
		})
	}
}

func TestAClientWhoseConnectionEndsHasNotLeft(t *testing.T) {
	t.Parallel()
	c, _, conns := throughAFleet(t)
	a, s := agent{t: t, Service: c.connect()}, api.SessionSpec{ID: "bot"}
	call, first := api.Call{
		Session:     s,
		Code:        "await new Promise((resolve) => setTimeout(resolve, 1500)); store.n = (store.n ?? 0) + 1",
		OperationID: "1",
	}, make(chan string)
	go func() { first <- a.send(call) }()
	c.awaitMode(t, s.ID, "agent")
	(<-conns).Close()
	<-first
	<-conns // the client reconnects by itself
	equal(t, a.send(call)+a.js(s, "store.n"), "=> 1=> 1")
	a.Close()
	c.awaitMode(t, s.ID, "off")
}

func TestASessionThatOpensAgainWithinACallIsPlacedAgain(t *testing.T) {
	t.Parallel()
	c, r, _ := throughAFleet(t)
	a := agent{t: t, Service: c.connect()}
	defer a.Close()
	equal(
		t,
		a.send(
			api.Call{
				Session: api.SessionSpec{ID: "bot", Temporary: true},
				Code:    "1",
				Context: api.RequestContext{"turn_id": "1"},
			},
		),
		"=> 1",
	)
	r.addFakeRunner("other", 9)
	equal(t, a.inProfile("second", "work"), "other")
	equal(
		t,
		a.send(
			api.Call{
				Session:     api.SessionSpec{ID: "bot", Profile: "work"},
				Code:        "1",
				OperationID: "1",
				Context:     api.RequestContext{"turn_id": "2"},
			},
		),
		"other",
	)
}

func (a agent) js(session api.SessionSpec, format string, args ...any) string {
	return a.send(api.Call{Session: session, Code: fmt.Sprintf(format, args...)})
}

func control[T any](t *testing.T, service api.Service, c api.Control) (value T, data []byte) {
	t.Helper()
	answer, err := service.Control(t.Context(), c)
	must(t, err)
	must(t, json.Unmarshal(answer.Body, &value))
	return value, answer.Data
}

func (c transport) awaitMode(t *testing.T, session, mode string) {
	t.Helper()
	eventually(t, "the mode "+mode, func() bool {
		got, _ := control[api.Mode](t, c.person, api.Control{Op: api.OpMode, Session: session})
		return got.Mode == mode
	})
}

var serviceTests = map[string]func(*testing.T, transport, agent, api.SessionSpec){
	"cells and failures": func(t *testing.T, _ transport, a agent, s api.SessionSpec) {
		a.js(s, "store.boat = '港'")
		equal(t, a.js(s, "store.boat"), "=> 港")
		contains(t, a.js(s, "\nthrow new Error('aground')"), "aground", "line 2")
		contains(t, a.js(s, ""), "invalid_argument")
		contains(
			t,
			a.send(api.Call{Session: s, Code: "for (;;);", Timeout: 50 * time.Millisecond}),
			"code: timeout",
		)
		s.Profile = "other"
		contains(t, a.js(s, "1"), "session_conflict")
	},
	"a result far over one message": func(t *testing.T, _ transport, a agent, s api.SessionSpec) {
		equal(
			t,
			a.js(
				s,
				"'0123456789'.repeat(300_000) // %s",
				strings.Repeat("x", 300_000),
			) == "=> "+strings.Repeat("0123456789", 300_000),
			true,
		)
	},
	"cancelling": func(t *testing.T, c transport, a agent, s api.SessionSpec) {
		ctx, cancel := context.WithCancel(t.Context())
		ended := make(chan struct{})
		go func() {
			defer close(ended)
			_, _ = a.Run(
				ctx,
				api.Call{
					Session: s,
					Code:    "await new Promise((resolve) => setTimeout(resolve, 1e6))",
					Timeout: api.MaxTimeout,
				},
			)
		}()
		c.awaitMode(t, s.ID, "agent")
		cancel()
		<-ended
		eventually(t, "the call to end", func() bool {
			record, _ := control[api.Record](t, c.person, api.Control{Op: api.OpDescribe, Session: s.ID})
			return len(record.Activity) > 0 && record.Activity[0].Outcome == "error"
		})
	},
	"receipts": func(t *testing.T, _ transport, a agent, s api.SessionSpec) {
		call := api.Call{Session: s, Code: "store.paid = (store.paid ?? 0) + 1", OperationID: "pay"}
		equal(t, a.send(call)+a.send(call)+a.js(s, "store.paid"), "=> 1=> 1=> 1")
		a.close(s.ID)
		equal(t, a.send(call), "=> 1")
		call.Code = "2"
		contains(t, a.send(call), "idempotency_conflict")
	},
	"ending": func(t *testing.T, c transport, a agent, s api.SessionSpec) {
		equal(t, codeOf(nil, a.End(t.Context(), api.End{Session: s.ID})), api.SessionNotFound)
		a.js(s, "store.n = 1")
		must(t, a.End(t.Context(), api.End{Session: s.ID}))
		status, err := a.Status(t.Context())
		must(t, err)
		contains(t, fmt.Sprint(status.Sessions), "{ending idle")
		a.close(s.ID)
		listing, _ := control[api.Listing](t, c.person, api.Control{Op: api.OpList})
		contains(t, fmt.Sprint(listing.Agents), "ending ending closed")
		equal(
			t,
			codeOf(c.person.Control(t.Context(), api.Control{Op: api.OpFrame, Session: s.ID})),
			api.Closed,
		)
		equal(
			t,
			a.js(s, "store.n ?? 0"),
			"=> 0\nThis session was closed because the user closed it. It starts afresh, with no tabs, logins or store.",
		)
	},
	"leaving": func(t *testing.T, c transport, a agent, s api.SessionSpec) {
		kept := api.SessionSpec{ID: "kept", Named: true, Keep: true}
		a.js(s, "1")
		a.js(kept, "store.n = 1")
		a.Close()
		c.awaitMode(t, s.ID, "off")
		c.awaitMode(t, kept.ID, "idle")
		a.Service = c.connect()
		defer a.Close()
		equal(t, a.js(kept, "store.n"), "=> 1")
	},
	"a takeover, with a live view and a file": func(t *testing.T, c transport, a agent, s api.SessionSpec) {
		a.js(
			s,
			`await page.setContent('<input autofocus>'); await page.focus('input'); await (await import('node:fs/promises')).writeFile('note.txt', 'moored'); await agent.human.ask('Sign in')`,
		)
		hold, _ := control[api.Hold](t, c.person,
			api.Control{Op: api.OpTake, Session: s.ID, Request: api.Request{RequestID: "take"}})
		var frame api.Frame
		eventually(t, "a picture", func() bool {
			var picture []byte
			frame, picture = control[api.Frame](t, c.person, api.Control{Op: api.OpWatch, Session: s.ID})
			return frame.ID != "" && strings.HasPrefix(string(picture), "\xff\xd8")
		})
		equal(t,
			codeOf(a.Control(t.Context(), api.Control{Op: api.OpFile, Session: s.ID, Path: "note.txt"})),
			api.ControlBusy)
		equal(
			t,
			codeOf(nil, a.End(t.Context(), api.End{Session: s.ID, Close: true, ByAgent: true})),
			api.ControlBusy,
		)
		frame, _ = control[api.Frame](t, c.person, api.Control{Op: api.OpFrame, Session: s.ID})
		request := api.Request{
			Credential: api.Credential{ControlID: hold.ControlID, Token: hold.Token},
			RequestID:  "type",
			Generation: hold.Generation,
			FrameID:    frame.ID,
			Action:     []byte(`{"kind":"text","text":"Tern"}`),
		}
		control[any](t, c.person, api.Control{Op: api.OpInput, Session: s.ID, Request: request})
		request.Notes = "Done"
		control[any](t, c.person, api.Control{Op: api.OpGiveBack, Session: s.ID, Request: request})
		contains(t, a.js(s, "await page.inputValue('input')"), "=> Tern", "Done")
		file, err := a.Control(t.Context(), api.Control{Op: api.OpFile, Session: s.ID, Path: "note.txt"})
		must(t, err)
		equal(t, string(file.Data), "moored")
		equal(t,
			codeOf(a.Control(t.Context(), api.Control{
				Op:      api.OpFile,
				Session: s.ID,
				Path:    "../../state.db",
			})),
			api.NotFound)
	},
}
