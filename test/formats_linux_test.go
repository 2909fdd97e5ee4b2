package test

import (
	"encoding/json"
	"flag"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"wheelhouse/internal/api"
	"wheelhouse/internal/extension"
	"wheelhouse/internal/store"
)

var record = flag.String(
	"record",
	"",
	"save what this build stores, in a new folder of this name under testdata/formats",
)

// A fleetFixture is a fixture's fleet.json. A fixture is a folder of what one build stored, and is
// never changed. It holds the fleet's messages, and not NATS's own files, whose contents would
// expire.
type fleetFixture struct {
	// At is when it was recorded.
	At                             time.Time
	Token, Login, Join, Attachment string
	// Key and PoolJoin are set from the first release with pools on.
	Key, PoolJoin string `json:",omitempty"`
	Streams       []storedStream
}

type storedStream struct {
	Config   jetstream.StreamConfig
	Messages []storedMessage
}

type storedMessage struct {
	Subject string
	Header  nats.Header `json:",omitempty"`
	Data    string
	// Binary takes the place of Data that is not text.
	Binary []byte `json:",omitempty"`
}

const fixtureProfile = "Work 港"

func TestWhatWasStoredStillOpens(t *testing.T) {
	t.Parallel()
	if *record != "" {
		recordFixture(t, filepath.Join("testdata/formats", *record))
	}
	fixtures, err := os.ReadDir("testdata/formats")
	must(t, err)
	for _, entry := range fixtures {
		dir := filepath.Join("testdata/formats", entry.Name())
		fleet := decoded[fleetFixture](t, readFile(t, filepath.Join(dir, "fleet.json")))
		t.Run(entry.Name()+"/home", func(t *testing.T) { openHome(t, dir, fleet.At) })
		t.Run(entry.Name()+"/fleet", func(t *testing.T) { openFleet(t, fleet) })
	}
}

func openHome(t *testing.T, dir string, at time.Time) {
	u := newUser(t)
	must(t, os.CopyFS(u.home, os.DirFS(filepath.Join(dir, "home"))))
	db := store.New(filepath.Join(u.home, "state.db"), func() time.Time { return at })
	receipt, err := db.Begin(store.Key{Session: "bot", Operation: "once"}, "")
	must(t, err)
	contains(t, fmt.Sprintf("%s %s", receipt.State, receipt.Result), "complete", "42")
	card, err := db.Card("bot")
	must(t, err)
	steps := store.NewSteps(filepath.Join(u.home, "record.db"), store.DefaultStepLimits, func() time.Time { return at })
	must(t, db.MoveActivity(steps))
	kept, err := steps.Read("bot", api.StepQuery{})
	must(t, err)
	contains(t, fmt.Sprint(card.AgentID, kept.Steps), "bot", "Sign in")
	steps.Close()
	db.Close()

	pairing, err := extension.ReadPairing(filepath.Join(u.home, "extension"))
	must(t, err)
	contains(
		t,
		readFile(t, filepath.Join(u.home, "extension", "pairing.json")),
		pairing.Secret,
		strconv.Itoa(pairing.Port),
	)
	contains(t, u.cli("profile", "list"), fixtureProfile)
	if filepath.Base(dir) != "1" { // the first release stored no pauses
		contains(t, u.connect("--session", "waiting").tryToDrive(), lockedOut)
	}
	a := u.connect() // config.json names the profile, and the limit on output
	// A cookie with an expiry would not last as long as its fixture.
	contains(
		t,
		a.js(`await page.goto(%q); await page.evaluate(() => document.cookie)`, demoSite(t)),
		"=> signed=in",
	)
	contains(t, a.js(`'x'.repeat(3000)`), "cut here")
}

func (u *user) withNATS() (address string, _ jetstream.JetStream) {
	t, address := u.t, freeAddress(u.t)
	conf := filepath.Join(u.dir, "nats.conf")
	u.write(conf, fmt.Sprintf("listen: %q\njetstream { store_dir: %q }\n", address, u.dir))
	server := startDaemon(t, func() *exec.Cmd { return exec.Command(os.Args[0], "nats", conf) })
	eventually(t, "NATS", func() bool { return strings.Contains(server.log(), "Server is ready") })
	conn, err := nats.Connect(address)
	must(t, err)
	t.Cleanup(conn.Close)
	js, err := jetstream.New(conn)
	must(t, err)
	return address, js
}

func openFleet(t *testing.T, fleet fleetFixture) {
	u := newUser(t)
	address, js := u.withNATS()
	for _, stream := range fleet.Streams {
		_, err := js.CreateStream(t.Context(), stream.Config)
		must(t, err)
		for _, m := range stream.Messages {
			createdAt := regexp.MustCompile(`"createdAt":\d{13}`)
			data := createdAt.ReplaceAllString(m.Data, fmt.Sprint(`"createdAt":`, time.Now().UnixMilli()))
			_, err := js.PublishMsg(t.Context(), &nats.Msg{
				Subject: m.Subject,
				Header:  m.Header,
				Data:    append([]byte(data), m.Binary...),
			})
			must(t, err)
		}
	}
	if fleet.Key != "" {
		u.writeKey(fleet.Key)
	}
	s := u.serve("--nats", address, "--no-runner")
	a := &account{newUser(t), s, fleet.Token, fleet.Login}
	equal(t, a.http("GET", "/api/app/attachments/"+fleet.Attachment, ""), "200 Kittiwake")
	contains(t, a.person("bot").send("", nil), "200 ", `"agentId":"bot"`)
	contains(t, s.admin("account", "list", "--json"), `"north"`, `"quota":{"sessions":7`)
	contains(t, s.admin("switch", "list", "--json"), `"computer":false`)
	contains(t, s.admin("profile", "list"), fixtureProfile, "far")
	contains(t, s.admin("audit"), "account-add", "runner-add")
	contains(t, a.http("GET", "/api/app/tools", ""), "200 ")
	newUser(t).daemon("runner", "--policy", "local", "--join", s.url+"/join/"+fleet.Join)
	s.awaitOnline(1)
	if fleet.PoolJoin == "" {
		return
	}
	newUser(t).daemon("runner", "--policy", "local", "--join", s.url+"/join/"+fleet.PoolJoin)
	s.awaitOnline(2)
	contains(t, a.cell("pooled?profile=pooled", "6 * 7", "Idempotency-Key", "once"), "42")
	contains(t, a.cell("pooled?profile=pooled", "6 * 8", "Idempotency-Key", "once"), "idempotency_conflict")
	readCookie := fmt.Sprintf("await page.goto(%q); await page.evaluate(() => document.cookie)", demoSite(t))
	contains(t, a.cell("pooled?profile=pooled", readCookie), "signed=in", "has everything")
	eventually(t, "the request for a person", func() bool {
		return strings.Contains(a.person("waiting").send("", nil), "Check the amount")
	})
}

// recordPool stores a copy of a profile, a receipt and a request for a person. It returns the pool's token.
func recordPool(a *account) string {
	s, join := a.server, a.server.admin("pool", "add", "quay")
	runner := newUser(a.t).daemon("runner", "--policy", "local", "--record", "actions", "--join", join)
	s.awaitOnline(2)
	s.admin("runner", "drain", "far")
	signIn := fmt.Sprintf(
		"await page.goto(%q); await page.evaluate(() => { localStorage.a = document.cookie = 'signed=in' })",
		demoSite(a.t),
	)
	a.cell("pooled?profile=pooled", signIn)
	a.cell("pooled?profile=pooled", "6 * 7", "Idempotency-Key", "once")
	a.cell("waiting", "await agent.human.ask('Check the amount')")
	runner.signal(os.Interrupt)
	return strings.Split(join, "/join/")[1]
}

func recordFixture(t *testing.T, dir string) {
	must(t, os.MkdirAll(filepath.Dir(dir), 0o755))
	must(t, os.Mkdir(dir, 0o755))
	u := newUser(t)
	u.write(filepath.Join(u.home, "config.json"), `{
  // Every kind of value
  "version": 1, "profile": "`+fixtureProfile+`", "maxOutput": 2000, "allowSubagents": true, "allow": ["10.0.0.0/8"],
  "browser": { "enabled": true, "maxSessions": 8 }, "computers": { "maxConcurrent": 2 },
}
`)
	u.cli("extension")
	a := u.connect("--session", "bot")
	a.call(
		map[string]any{
			"title": "Sign in",
			"code": fmt.Sprintf(
				`await page.goto(%q); await page.evaluate(() => { document.cookie = 'signed=in' })`,
				demoSite(t),
			),
		},
		nil,
	)
	a.tool("js", `{"code": "6 * 7"}`, "once")
	u.connect("--session", "waiting").js("await agent.human.ask('Check the amount')")
	u.cli("stop")
	for _, pattern := range []string{
		"config.json", "state.db", "record.db", "extension/pairing.json", "profiles/*/*.json",
	} {
		paths, _ := filepath.Glob(filepath.Join(u.home, pattern))
		for _, path := range paths {
			saveFixtureFile(
				t, filepath.Join(dir, "home", strings.TrimPrefix(path, u.home)), readFile(t, path),
			)
		}
	}
	raw, err := json.MarshalIndent(recordFleet(newUser(t)), "", " ")
	must(t, err)
	saveFixtureFile(t, filepath.Join(dir, "fleet.json"), string(raw)+"\n")
}

func saveFixtureFile(t *testing.T, path, text string) {
	must(t, os.MkdirAll(filepath.Dir(path), 0o755))
	must(t, os.WriteFile(path, []byte(text), 0o644))
}

func recordFleet(u *user) fleetFixture {
	t := u.t
	address, js := u.withNATS()
	s := u.serve("--nats", address, "--no-runner")
	a, join := s.account("north", "--max-sessions", "7"), s.admin("runner", "add", "far")
	newUser(t).daemon("runner", "--policy", "local", "--join", join)
	s.awaitOnline(1)
	a.cli("js", "--session", "bot", "--profile", fixtureProfile, "await page.title()")
	a.cli("end", "--close", "bot")
	s.admin("switch", "off", "computer")
	fleet := fleetFixture{
		At:    time.Now(),
		Token: a.token,
		Login: a.login,
		Join:  strings.Split(join, "/join/")[1],
	}
	fleet.PoolJoin = recordPool(a)
	fleet.Key = strings.TrimSpace(readFile(t, filepath.Join(u.home, "secret.key")))
	fleet.Attachment = decoded[api.Attachment](
		t, a.http("POST", "/api/app/attachments?name=a.txt", "Kittiwake"),
	).FileID
	s.signal(os.Interrupt)
	for info := range js.ListStreams(t.Context()).Info() {
		stream, err := js.Stream(t.Context(), info.Config.Name)
		must(t, err)
		stored := storedStream{Config: info.Config}
		for at := info.State.FirstSeq; at <= info.State.LastSeq; at++ {
			// An error means that a later message replaced it.
			if m, err := stream.GetMsg(t.Context(), at); err == nil {
				maps.DeleteFunc(
					m.Header,
					func(name string, _ []string) bool {
						return strings.HasPrefix(name, "Nats-") && name != "Nats-Rollup"
					},
				)
				message := storedMessage{Subject: m.Subject, Header: m.Header, Data: string(m.Data)}
				if !utf8.Valid(m.Data) {
					message.Data, message.Binary = "", m.Data
				}
				stored.Messages = append(stored.Messages, message)
			}
		}
		fleet.Streams = append(fleet.Streams, stored)
	}
	return fleet
}
