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

	"wheelhouse/internal/broker"
	"wheelhouse/internal/egress"
	"wheelhouse/internal/fleet/member"
	"wheelhouse/internal/fleet/protocol"
	"wheelhouse/internal/home"
	"wheelhouse/internal/node"
	"wheelhouse/internal/proc"
	actual "wheelhouse/internal/runner"
)

// A carrier is one way to a real runner.
type carrier struct {
	connect func() node.Node
	person  node.Node
}

type noPanel struct{}

func (noPanel) URL(string) (string, error) { return "http://panel.invalid", nil }
func (noPanel) Summon(string, []string)    {}

func newMachine(t testing.TB, changed func()) *actual.Machine {
	scratch, err := os.MkdirTemp("", "wh")
	must(t, err)
	machine := actual.NewMachine(actual.Options{
		Home: home.Dir(t.TempDir()), Browsers: t.TempDir(), Scratch: scratch, Worker: func() (*exec.Cmd, error) { return proc.Self("worker") }, Changed: changed,
		Ports: &egress.Ports{}, Panel: noPanel{}, MaxSessions: 8, IdleTimeout: time.Hour, MaxFileBytes: 8 << 20, Defaults: node.SessionSpec{Network: node.Network{Policy: node.Local}},
	})
	t.Cleanup(func() { machine.Close(); os.RemoveAll(scratch) })
	return machine
}

func inProcess(t *testing.T) carrier {
	r, err := newMachine(t, nil).For(node.Account{})
	must(t, err)
	return carrier{r.Connect, r.Connect()}
}

type served func() node.Node

func (s served) Sessions() int { return 0 }
func (s served) Needed() bool  { return true }

func (s served) Connect() (broker.Handler, func()) {
	n := s()
	return broker.Serving(n), func() { n.Close() }
}

func overTheSocket(t *testing.T) carrier {
	near, dir := inProcess(t), home.Dir(t.TempDir())
	server, err := broker.Listen(t.Context(), dir, "test")
	must(t, err)
	var serving sync.WaitGroup
	serving.Go(func() { server.Serve(t.Context(), served(near.connect), time.Hour) })
	t.Cleanup(func() { serving.Wait(); server.Close() })
	connect := func() node.Node { return broker.NewClient(dir, "test", nil) }
	return carrier{connect, connect()}
}

type accounts struct{ *actual.Machine }

func (a accounts) For(account node.Account) (member.Runner, error) { return a.Machine.For(account) }

// overNATS has a client's WebSocket to one server, and the runner on the other.
func overNATS(t *testing.T) carrier {
	c, _, _ := throughAFleet(t)
	return c
}

// throughAFleet also gives the server's ends of the clients' connections.
func throughAFleet(t *testing.T) (carrier, *rig, chan io.Closer) {
	r, conns := newRig(t), make(chan io.Closer, 100)
	var j *joined
	j = r.newRunner("real", accounts{newMachine(t, func() { j.Changed() })}, helloOf(8, protocol.Attachments))
	j.start(r.servers[1]).await(online)
	pass := r.pass(0, r.admin(AddAccount, Order{Account: "north"}))
	web := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if conn, err := protocol.Accept(w, r); err == nil {
			conns <- conn
			pass.Serve(r.Context(), r.URL.Query().Get("client"), conn)
		}
	}))
	t.Cleanup(web.Close)
	return carrier{
		func() node.Node { return protocol.NewClient(&protocol.Dialer{Servers: []string{web.URL}}) },
		r.pass(0, r.admin(Login, Order{Account: "north"})).Connect(""),
	}, r, conns
}

func TestNode(t *testing.T) {
	t.Parallel()
	for name, open := range map[string]func(*testing.T) carrier{"in process": inProcess, "over the socket": overTheSocket, "over NATS": overNATS} {
		t.Run(name, func(t *testing.T) {
			c := open(t)
			defer c.person.Close()
			for name, test := range nodeTests {
				t.Run(name, func(t *testing.T) {
					a := agent{t: t, Node: c.connect()}
					defer a.Close()
					test(t, c, a, node.SessionSpec{ID: name})
				})
			}
		})
	}
}

func TestAClientWhoseConnectionEndsHasNotLeft(t *testing.T) {
	t.Parallel()
	c, _, conns := throughAFleet(t)
	a, s := agent{t: t, Node: c.connect()}, node.SessionSpec{ID: "bot"}
	call, first := node.Call{Session: s, Code: "await new Promise((resolve) => setTimeout(resolve, 1500)); store.n = (store.n ?? 0) + 1", OperationID: "1"}, make(chan string)
	go func() { first <- a.send(call) }()
	c.awaitMode(t, s.ID, "agent")
	(<-conns).Close()
	<-first
	<-conns // it comes back by itself
	equal(t, a.send(call)+a.js(s, "store.n"), "=> 1=> 1")
	a.Close()
	c.awaitMode(t, s.ID, "off")
}

func TestASessionThatOpensAgainWithinACallIsPlacedAgain(t *testing.T) {
	t.Parallel()
	c, r, _ := throughAFleet(t)
	a := agent{t: t, Node: c.connect()}
	defer a.Close()
	equal(t, a.send(node.Call{Session: node.SessionSpec{ID: "bot", Temporary: true}, Code: "1", Context: node.RequestContext{"turn_id": "1"}}), "=> 1")
	r.simulate("other", 9)
	equal(t, a.inProfile("second", "work"), "other")
	equal(t, a.send(node.Call{Session: node.SessionSpec{ID: "bot", Profile: "work"}, Code: "1", OperationID: "1", Context: node.RequestContext{"turn_id": "2"}}), "other")
}

func (a agent) js(session node.SessionSpec, format string, args ...any) string {
	return a.send(node.Call{Session: session, Code: fmt.Sprintf(format, args...)})
}

func control[T any](t *testing.T, n node.Node, c node.Control) (value T, data []byte) {
	t.Helper()
	answer, err := n.Control(t.Context(), c)
	must(t, err)
	must(t, json.Unmarshal(answer.Body, &value))
	return value, answer.Data
}

func (c carrier) awaitMode(t *testing.T, session, mode string) {
	t.Helper()
	eventually(t, "the mode "+mode, func() bool {
		got, _ := control[node.Mode](t, c.person, node.Control{Op: node.OpMode, Session: session})
		return got.Mode == mode
	})
}

var nodeTests = map[string]func(*testing.T, carrier, agent, node.SessionSpec){
	"cells and failures": func(t *testing.T, _ carrier, a agent, s node.SessionSpec) {
		a.js(s, "store.boat = '港'")
		equal(t, a.js(s, "store.boat"), "=> 港")
		contains(t, a.js(s, "\nthrow new Error('aground')"), "aground", "line 2")
		contains(t, a.js(s, ""), "invalid_argument")
		contains(t, a.send(node.Call{Session: s, Code: "for (;;);", Timeout: 50 * time.Millisecond}), "code: timeout")
		s.Profile = "other"
		contains(t, a.js(s, "1"), "session_conflict")
	},
	"a result far over one message": func(t *testing.T, _ carrier, a agent, s node.SessionSpec) {
		equal(t, a.js(s, "'0123456789'.repeat(300_000) // %s", strings.Repeat("x", 300_000)) == "=> "+strings.Repeat("0123456789", 300_000), true)
	},
	"cancelling": func(t *testing.T, c carrier, a agent, s node.SessionSpec) {
		ctx, cancel := context.WithCancel(t.Context())
		ended := make(chan struct{})
		go func() {
			defer close(ended)
			_, _ = a.Run(ctx, node.Call{Session: s, Code: "await new Promise((resolve) => setTimeout(resolve, 1e6))", Timeout: node.MaxTimeout})
		}()
		c.awaitMode(t, s.ID, "agent")
		cancel()
		<-ended
		eventually(t, "the call to end", func() bool {
			record, _ := control[node.Record](t, c.person, node.Control{Op: node.OpDescribe, Session: s.ID})
			return len(record.Activity) > 0 && record.Activity[0].Outcome == "error"
		})
	},
	"receipts": func(t *testing.T, _ carrier, a agent, s node.SessionSpec) {
		call := node.Call{Session: s, Code: "store.paid = (store.paid ?? 0) + 1", OperationID: "pay"}
		equal(t, a.send(call)+a.send(call)+a.js(s, "store.paid"), "=> 1=> 1=> 1")
		a.close(s.ID)
		equal(t, a.send(call), "=> 1")
		call.Code = "2"
		contains(t, a.send(call), "idempotency_conflict")
	},
	"ending": func(t *testing.T, c carrier, a agent, s node.SessionSpec) {
		equal(t, codeOf(nil, a.End(t.Context(), node.End{Session: s.ID})), node.SessionNotFound)
		a.js(s, "store.n = 1")
		must(t, a.End(t.Context(), node.End{Session: s.ID}))
		status, err := a.Status(t.Context())
		must(t, err)
		contains(t, fmt.Sprint(status.Sessions), "{ending idle")
		a.close(s.ID)
		listing, _ := control[node.Listing](t, c.person, node.Control{Op: node.OpList})
		contains(t, fmt.Sprint(listing.Agents), "ending ending closed")
		equal(t, codeOf(c.person.Control(t.Context(), node.Control{Op: node.OpFrame, Session: s.ID})), node.Closed)
		equal(t, a.js(s, "store.n ?? 0"), "=> 0\nThis session was closed because the user closed it. It starts afresh, with no tabs, logins or store.")
	},
	"leaving": func(t *testing.T, c carrier, a agent, s node.SessionSpec) {
		kept := node.SessionSpec{ID: "kept", Named: true, Keep: true}
		a.js(s, "1")
		a.js(kept, "store.n = 1")
		a.Close()
		c.awaitMode(t, s.ID, "off")
		c.awaitMode(t, kept.ID, "idle")
		a.Node = c.connect()
		defer a.Close()
		equal(t, a.js(kept, "store.n"), "=> 1")
	},
	"a takeover, with a live view and a file": func(t *testing.T, c carrier, a agent, s node.SessionSpec) {
		a.js(s, `await page.setContent('<input autofocus>'); await page.focus('input'); await (await import('node:fs/promises')).writeFile('note.txt', 'moored'); await agent.human.ask('Sign in')`)
		hold, _ := control[node.Hold](t, c.person, node.Control{Op: node.OpTake, Session: s.ID, Request: node.Request{RequestID: "take"}})
		var frame node.Frame
		eventually(t, "a picture", func() bool {
			var picture []byte
			frame, picture = control[node.Frame](t, c.person, node.Control{Op: node.OpWatch, Session: s.ID})
			return frame.ID != "" && strings.HasPrefix(string(picture), "\xff\xd8")
		})
		equal(t, codeOf(a.Control(t.Context(), node.Control{Op: node.OpFile, Session: s.ID, Path: "note.txt"})), node.ControlBusy)
		equal(t, codeOf(nil, a.End(t.Context(), node.End{Session: s.ID, Close: true, ByAgent: true})), node.ControlBusy)
		frame, _ = control[node.Frame](t, c.person, node.Control{Op: node.OpFrame, Session: s.ID})
		request := node.Request{Credential: node.Credential{ControlID: hold.ControlID, Token: hold.Token}, RequestID: "type", Generation: hold.Generation, FrameID: frame.ID, Action: []byte(`{"kind":"text","text":"Tern"}`)}
		control[any](t, c.person, node.Control{Op: node.OpInput, Session: s.ID, Request: request})
		request.Notes = "Done"
		control[any](t, c.person, node.Control{Op: node.OpGiveBack, Session: s.ID, Request: request})
		contains(t, a.js(s, "await page.inputValue('input')"), "=> Tern", "Done")
		file, err := a.Control(t.Context(), node.Control{Op: node.OpFile, Session: s.ID, Path: "note.txt"})
		must(t, err)
		equal(t, string(file.Data), "moored")
		equal(t, codeOf(a.Control(t.Context(), node.Control{Op: node.OpFile, Session: s.ID, Path: "../../state.db"})), node.NotFound)
	},
}
