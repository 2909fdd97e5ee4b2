package fleet

import (
	"bytes"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/nats-io/nats.go/jetstream"

	"wheelhouse/internal/api"
	"wheelhouse/internal/fleet/bus"
	"wheelhouse/internal/fleet/protocol"
	"wheelhouse/internal/fleet/state"
)

func codeOf(_ any, err error) api.Code {
	if err == nil {
		return ""
	}
	return api.AsError(err, "?").Code
}

func TestEachTokenWorksOnlyForItsOwnRoleAndAccount(t *testing.T) {
	t.Parallel()
	r := newTestFleet(t)
	f, m, a := r.servers[0], r.addFakeRunner("one", 9), r.account(AdminRequest{Account: "north"})
	login := r.admin(AddLogin, AdminRequest{Account: "north"})
	for _, token := range []string{"", "wrong", m.token, state.Hash(a.token)} {
		equal(t, codeOf(f.Admit(token)), api.Unauthorized)
	}
	for _, token := range []string{"", "wrong", a.token, login} {
		equal(t, codeOf(f.AdmitRunner(t.Context(), token, "")), api.Unauthorized)
	}
	a.where("bot")
	contains(t, agent{t, r.principal(0, login).Connect(""), login}.where("bot"), "forbidden")
	for _, op := range []api.Op{
		api.OpTake,
		api.OpFrame,
		api.OpWatch,
		api.OpList,
		api.OpDescribe,
		api.OpPicture,
	} {
		equal(t, codeOf(a.Control(t.Context(), api.Control{Op: op, Session: "bot"})), api.Forbidden)
	}
	r.account(AdminRequest{Account: "south"})
	south := r.principal(0, r.admin(AddLogin, AdminRequest{Account: "south"})).Connect("")
	equal(
		t,
		codeOf(south.Control(t.Context(), api.Control{Op: api.OpTake, Session: "bot"})),
		api.SessionNotFound,
	)
	equal(t, codeOf(nil, south.End(t.Context(), api.End{Session: "bot", Close: true})), api.SessionNotFound)
}

func TestAClientNamesNothingOfTheRunnersMachine(t *testing.T) {
	t.Parallel()
	r := newTestFleet(t)
	m, a := r.addFakeRunner("one", 9), r.account(AdminRequest{Account: "north"})
	for _, call := range []api.Call{
		{Workspace: api.Workspace{Dir: "/etc"}},
		{Session: api.SessionSpec{Launch: api.Launch{Executable: "/bin/sh"}}},
		{Session: api.SessionSpec{Launch: api.Launch{NoSandbox: true}}},
		{Session: api.SessionSpec{Source: api.Source{Archive: "/a.zip"}}},
		{Session: api.SessionSpec{Network: api.Network{HTTPSProxy: "http://proxy.invalid"}}},
		{Session: api.SessionSpec{Computer: api.Computer{Command: "sh"}}},
		{Session: api.SessionSpec{Computer: api.Computer{Image: "mine"}}},
		{Session: api.SessionSpec{Computer: api.Computer{Directory: "/srv"}}},
		{Session: api.SessionSpec{Network: api.Network{Policy: "anything"}}},
	} {
		call.Session.ID, call.Code = "bot", "where"
		contains(t, a.send(call), "forbidden")
	}
	equal(t, m.open(), 0)
	a.send(
		api.Call{
			Session: api.SessionSpec{ID: "bot"},
			Code:    "where",
			Fleet: api.FleetOverrides{
				ClosedFor:   "I say so",
				Attachments: []api.Attachment{{FileID: "../x"}},
			},
		},
	)
	m.locked(func() {
		equal(t, fmt.Sprint(m.last.Fleet), fmt.Sprint(api.FleetOverrides{Limits: limitsOf(DefaultQuota)}))
	})
}

func TestRevocationReachesEveryServerAndRunner(t *testing.T) {
	t.Parallel()
	r := newTestFleet(t)
	m := r.addFakeRunner("one", 9)
	token := r.admin(AddAccount, AdminRequest{Account: "north"})
	a := agent{t, r.principal(1, token).Connect(""), token}
	outcome := m.wait(a, api.Call{Session: api.SessionSpec{ID: "bot"}, OperationID: "1"})
	next := r.admin(RotateTokens, AdminRequest{Account: "north"})
	contains(t, outcome(), "browser_authorization_revoked")
	contains(t, a.where("bot"), "browser_authorization_revoked")
	m.awaitWaiting(0)
	eventually(t, "its session to close",
		func() bool { return m.open() == 0 && r.servers[1].runners.get("one").Sessions == 0 })
	contains(t, agent{t, r.principal(1, next).Connect(""), next}.where("bot"), "tokens were revoked")

	m.cut(true)
	r.admin(RemoveAccount, AdminRequest{Account: "north"})
	equal(t, codeOf(r.servers[1].Admit(next)), api.Unauthorized)
	again := r.account(AdminRequest{Account: "north"})
	m.cut(false)
	eventually(t, "its files to go", func() bool { return m.open() == 0 && len(m.Accounts()) == 0 })
	equal(t, again.where("bot"), "one")

	r.admin(RemoveRunner, AdminRequest{Name: "one"})
	<-m.ended
	equal(t, codeOf(nil, m.stop()), api.Unauthorized)
	equal(t, m.open(), 0)
	contains(t, again.where("bot"), "runner_offline")
}

func TestQuotasAndRunners(t *testing.T) {
	t.Parallel()
	r := newTestFleet(t)
	one := r.addFakeRunner("one", 9)
	r.addFakeRunner("two", 99)
	a := r.account(
		AdminRequest{
			Account: "north",
			Quota:   state.Quota{Sessions: 2, Profiles: 1, AttachmentMiB: 1, Rate: 1},
			Runners: &[]string{"one"},
		},
	)
	equal(t, a.inProfile("first", "work"), "one")
	contains(t, a.inProfile("second", "home"), "quota_exceeded", "profiles")
	equal(t, a.where("second"), "one")
	contains(t, a.where("third"), "quota_exceeded", "sessions")

	principal := r.principal(0, a.token)
	file, err := principal.Upload(t.Context(), "../../a\r\n.txt", make([]byte, 1<<20))
	must(t, err)
	equal(t, file.Name, "_.._a__.txt")
	equal(t, codeOf(principal.Upload(t.Context(), "b", []byte("x"))), api.QuotaExceeded)
	equal(t,
		codeOf(r.principal(0, r.account(AdminRequest{Account: "south"}).token).Download(
			t.Context(), file.FileID,
		)),
		api.NotFound)
	must(t, principal.Delete(t.Context(), file.FileID))
	equal(t, codeOf(principal.Upload(t.Context(), "b", []byte("x"))), "")

	release, err := principal.ReserveFileMemory(maxAccountMemory)
	must(t, err)
	contains(t,
		a.send(api.Call{Session: api.SessionSpec{ID: "first"}, Code: principal.Attachments()[0].FileID}),
		"runner_busy", "bytes of files")
	release()

	var refusal error
	for requests := 0; refusal == nil && requests < 50; requests++ {
		var done func()
		_, done, refusal = principal.BeginRequest(t.Context())
		if refusal == nil {
			done()
		}
	}
	contains(t, fmt.Sprint(refusal), "over its rate of 1 ")
	person := r.principal(0, r.admin(AddLogin, AdminRequest{Account: "north"}))
	_, done, err := person.BeginRequest(t.Context()) // a person can still take over
	must(t, err)
	done()

	r.admin(SetAccount, AdminRequest{Account: "north", Runners: &[]string{"two"}})
	eventually(t, "its sessions to close",
		func() bool { return one.open() == 0 && r.servers[0].runners.get("one").Sessions == 0 })
	contains(t, a.inProfile("first", "work"), "forbidden")
	equal(t, a.where("second"), "two, afresh because its account may no longer use its runner")
}

func TestTheSwitches(t *testing.T) {
	t.Parallel()
	r := newTestFleet(t)
	m, a := r.addFakeRunner("one", 9, protocol.Computer), r.account(AdminRequest{Account: "north"})
	a.where("bot")
	r.admin(SetSwitch, AdminRequest{Name: BrowserSwitch, To: "off"})
	eventually(t, "the session to close", func() bool { return m.open() == 0 })
	contains(
		t,
		a.send(api.Call{Session: api.SessionSpec{ID: "bot"}, Tool: "managed_browser_open"}),
		"browser_disabled",
	)
	contains(t, a.where("bot"), "afresh because an admin turned")
	m.locked(func() { equal(t, m.last.Fleet.Off, api.Switches{Browser: true}) })
	r.admin(SetSwitch, AdminRequest{Name: ComputerSwitch, To: "off"})
	contains(t, a.where("bot"), "browser_disabled")
	equal(t,
		codeOf(SetSwitch.Call(t.Context(), r.servers[0].Admin(), AdminRequest{Name: "lights", To: "on"})),
		api.InvalidArgument)

	events, err := ListEvents.Call(t.Context(), r.servers[1].Admin(), AdminRequest{Count: 2})
	must(t, err)
	equal(t,
		fmt.Sprint(len(events), events[0].Act, events[0].Subject, events[0].Detail, events[1].Failure != ""),
		`2switch-setcomputer{"to":"off"}true`)
}

func TestTheEmbeddedStore(t *testing.T) {
	t.Parallel()
	options := Options{NATS: bus.Options{Dir: t.TempDir()}}
	f, err := Open(t.Context(), options)
	must(t, err)
	token, err := AddAccount.Call(t.Context(), f.Admin(), AdminRequest{Account: "north"})
	must(t, err)
	equal(
		t,
		codeOf(AddAccount.Call(t.Context(), f.Admin(), AdminRequest{Account: "north"})),
		api.InvalidArgument,
	)
	f.Close()
	var stored []byte
	must(t, filepath.WalkDir(options.NATS.Dir, func(path string, _ fs.DirEntry, err error) error {
		data, _ := os.ReadFile(path) // a folder has none
		stored = append(stored, data...)
		return err
	}))
	equal(t, bytes.Contains(stored, []byte(state.Hash(token))), true)
	equal(t, bytes.Contains(stored, []byte(strings.TrimPrefix(token, "wha_"))), false)

	f, err = Open(t.Context(), options)
	must(t, err)
	equal(t, codeOf(f.Admit(token)), "")
	js, err := jetstream.New(f.bus.Conn)
	must(t, err)
	kv, err := js.KeyValue(t.Context(), "wheelhouse")
	must(t, err)
	_, err = kv.PutString(t.Context(), "format", "2")
	must(t, err)
	f.Close()
	equal(t, codeOf(Open(t.Context(), options)), api.StorageInvalid)
}
