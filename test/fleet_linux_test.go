package test

import (
	"crypto/x509"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/coder/websocket"
	"github.com/google/jsonschema-go/jsonschema"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"wheelhouse/internal/api"
)

type bearer string

func (token bearer) RoundTrip(r *http.Request) (*http.Response, error) {
	r = r.Clone(r.Context())
	r.Header.Set("Authorization", "Bearer "+string(token))
	return (&http.Transport{DisableKeepAlives: true}).RoundTrip(r)
}

func (a *account) overHTTP(query string) *agent {
	a.t.Helper()
	transport := &mcp.StreamableClientTransport{
		Endpoint:   a.server.url + "/mcp?" + query,
		HTTPClient: &http.Client{Transport: bearer(a.token)},
	}
	session, err := mcp.NewClient(&mcp.Implementation{Name: "test"}, nil).Connect(
		a.t.Context(), transport, nil,
	)
	must(a.t, err)
	a.t.Cleanup(func() { session.Close() })
	return &agent{t: a.t, ClientSession: session}
}

func TestAServerByItselfIsAWholeService(t *testing.T) {
	t.Parallel()
	site := watch(t, map[string]string{
		"/":       `<!doctype html><meta charset=utf-8><title>Form</title><body style="margin:0"><input id=name style="width:200px;height:50px"><input id=file type=file onchange="files[0].text().then((text) => out.append(files[0].name, ': ', text))"><a href="/report?attachment=报告.csv">Report</a><p id=out></p>`,
		"/report": "a,b\n",
	})
	u := newUser(t)
	u.unprivileged()
	s := u.serve("--allow", site.host, "--computer", "sandbox")
	north, south := s.account("north"), s.account("south")
	a := north.overHTTP("session=bot&tools=js,managed,computer")
	equal(
		t,
		a.js("await page.goto(%q); [await page.title(), typeof page.evaluate].join()", site.url),
		"=> Form,undefined",
	)
	contains(t, a.js("await page.goto(%q)", s.url), "navigation_blocked")
	contains(
		t,
		a.js("await page.goto(%q); (await agent.human.ask('Sign in')).url", site.url),
		s.url+"/#/s/bot",
	)

	p := north.person("bot")
	stream, _, err := websocket.Dial(
		t.Context(),
		s.url+"/api/app/agents/bot/stream?backend=managed-browser",
		&websocket.DialOptions{HTTPClient: &http.Client{Transport: bearer(north.login)}},
	)
	must(t, err)
	defer stream.CloseNow() //nolint:errcheck // the test is over
	stream.SetReadLimit(-1)
	for kind := websocket.MessageText; kind != websocket.MessageBinary; {
		kind, _, err = stream.Read(t.Context())
		must(t, err)
		must(t, stream.Write(t.Context(), websocket.MessageText, []byte(`{"seen":true}`)))
	}
	contains(
		t,
		south.person("bot").send("/computer/take", api.Request{RequestID: "mine"}),
		"404 ",
		"session_not_found",
	)
	p.take()
	contains(
		t,
		north.http("POST", "/api/app/agents/bot/end", `{"close":true}`),
		"409 ",
		"a person has control",
	)
	contains(t, p.send("/managed-browser/action", p.request(`{"kind":"coordinate","x":20,"y":20}`)), "200 ")
	contains(t, p.send("/managed-browser/action", p.request(`{"kind":"text","text":"Tern"}`)), "200 ")
	contains(t, p.input(`{"kind":"click","x":5,"y":5}`), "200 ") // on the desktop
	p.giveBack("Done")
	contains(t, a.js("await page.inputValue('#name')"), "=> Tern", "Done")

	file := decoded[api.Attachment](
		t,
		north.http("POST", "/api/app/attachments?name="+url.QueryEscape("船 list.csv"), "Kittiwake"),
	)
	snapshot := a.tool("managed_browser_snapshot", "{}")
	ids := regexp.MustCompile(`(?s)"snapshotId":"(.*?)".*"ref":"(e\d+)"[^}]*"type":"file"`).FindStringSubmatch(snapshot)
	contains(
		t,
		a.tool(
			"managed_browser_upload",
			fmt.Sprintf(`{"fileId":%q,"snapshotId":%q,"ref":%q}`, file.FileID, ids[1], ids[2]),
		),
		`"ok":true`,
	)
	contains(
		t,
		a.tool(
			"managed_browser_upload",
			fmt.Sprintf(`{"fileId":"/etc/passwd","snapshotId":%q,"ref":%q}`, ids[1], ids[2]),
		),
		"browser_upload_forbidden",
	)
	equal(
		t,
		a.js(
			`await page.getByText('船 list.csv: Kittiwake').waitFor(); await agent.computer.copyIn(%q, 'in.csv'); (await agent.computer.shell('rev in.csv > out.csv')).exitCode`,
			file.FileID,
		),
		"=> 0",
	)
	exported := decoded[api.Attachment](t, a.tool("computer_export", `{"path":"out.csv"}`))
	equal(
		t,
		strings.TrimSpace(north.http("GET", "/api/app/attachments/"+exported.FileID, "")),
		"200 ekawittiK",
	)
	path := strings.TrimPrefix(
		strings.Split(
			a.js(`const [d] = await Promise.all([page.waitForEvent('download'), page.click('a')]); await d.path()`),
			"\n",
		)[0],
		"=> ",
	)
	equal(t, north.http("GET", "/api/app/agents/bot/file?path="+url.QueryEscape(path), ""), "200 a,b\n")
	download := decoded[api.BrowserReport](t, a.tool("managed_browser_state", "{}")).Downloads[0]
	exported = decoded[api.Attachment](
		t,
		a.tool("managed_browser_export", fmt.Sprintf(`{"downloadId":%q}`, download.ID)),
	)
	equal(t, north.http("GET", "/api/app/attachments/"+url.PathEscape(exported.FileID), ""), "200 a,b\n")

	other := south.connect("--session", "bot")
	contains(t, south.http("GET", "/api/app/attachments/"+exported.FileID, ""), "404 ")
	contains(t, other.js("(await import('node:fs')).readFileSync(%q)", path), "EACCES")
	contains(t, other.js("(await import('node:fs')).readFileSync(%q)", file.FileID), "no attachment")
	equal(t, other.js("[page.url(), (await agent.computer.shell('ls')).stdout].join()"), "=> about:blank,")
	contains(t, south.cli("js", "await page.screenshot()"), "image saved to "+south.dir)
	contains(t, south.cli("status"), "Server: version", "default", "bot")
	equal(t, len(south.processes("local-runner")), 0)

	contains(t, s.admin("audit"), "account-add", "take", "giveback", "north")
	contains(
		t,
		north.http("GET", "/metrics", ""),
		`wheelhouse_runners{state="online"} 1`,
		"wheelhouse_sessions 3",
		`wheelhouse_call_seconds_count{outcome="ok",tool="js"}`,
	)
	s.admin("account", "remove", "south")
	eventually(t, "its files to go", func() bool {
		homes, _ := filepath.Glob(filepath.Join(u.home, "server", "runner", "accounts", "*"))
		return len(homes) == 1
	})
	contains(t, other.js("1"), "ERROR", "revoked")

	// A call that is running finishes, and nothing is left.
	var running sync.WaitGroup
	running.Go(func() {
		contains(
			t,
			north.cell(
				"bot",
				"await page.goto('"+site.url+"/last'); await new Promise((r) => setTimeout(r, 1000)); 'finished'",
			),
			"finished",
		)
	})
	eventually(t, "the call", func() bool { return site.count("/last") > 0 })
	equal(t, s.signal(syscall.SIGTERM), 0)
	running.Wait()
	eventually(t, "every process to end", func() bool { return len(u.processes("")) == 0 })
	for line := range strings.Lines(s.log()) {
		equal(t, json.Valid([]byte(line)), true)
	}
	lacks(t, s.log(), north.token, north.login, "Tern")
	s.start()
	s.awaitOnline(1)
	contains(
		t,
		north.cell("bot", "(await agent.computer.shell('ls')).stdout"),
		"out.csv",
		"its runner was stopped",
	)
}

func TestWhatAServerRefuses(t *testing.T) {
	t.Parallel()
	s := newUser(t).serve("--policy", "local", "--only", "*.test")
	a := s.account("north")
	for _, c := range [][2]string{
		{a.http("POST", "/mcp", "{}", "Authorization", "Bearer wrong"), `401 {"code":"unauthorized"`},
		{a.http("POST", "/mcp", "{}", "Authorization", "Bearer "+a.login), "403 "},
		{a.http("POST", "/mcp", "{}", "Origin", "http://evil.test"), "403 "},
		{a.http("POST", "/mcp", "{}", "Host", "evil.test"), "--public-url"},
		{a.http("POST", "/mcp?workspace=/", "{}"), `403 {"code":"forbidden"`},
		{a.http("POST", "/mcp?browser-executable=/bin/sh", "{}"), `403 {"code":"forbidden"`},
		{a.http("POST", "/mcp?tools=all", "{}"), "400 "},
		{a.cell("bot?only=example.com", "1"), "403 "},
		{a.cell("bot?allow=169.254.0.0/16", "1"), "403 "},
		{a.cell("new?computer=host", "1"), `runner \"local\" has no desktop`},
		{a.cell("open", "6 * 7"), "42"},
		{a.cell("open?computer=host", "1"), "does not offer --computer host"},
		{a.cell("bot", ""), "400 "},
		{a.cell("%FF", "1"), "400 "},
		{a.cell(strings.Repeat("x", 300), "1"), "400 "},
		{a.cell(url.PathEscape("a.*.>/../港"), "6 * 7", "Idempotency-Key", "one"), "42"},
		{
			a.cell(url.PathEscape("a.*.>/../港"), "6 * 8", "Idempotency-Key", "one"),
			`409 {"code":"idempotency_conflict"`,
		},
		{a.http("POST", "/api/app/agents/bot/cells", "[1]"), "400 "},
		{a.http("POST", "/api/app/agents/bot/tools/nothing", "{}"), "404 "},
		{a.http("POST", "/api/app/agents/bot/tools/managed_browser_state", ""), `\"open\":false`},
		{
			a.http("POST", "/api/app/attachments", "x", "Content-Type", "multipart/form-data; boundary=b"),
			"not a form",
		},
		{a.http("GET", "/api/app/attachments/..%2F..%2Fx", ""), "404 "},
		{a.http("GET", "/api/runner/v1", ""), "401 "},
	} {
		contains(t, c[0], c[1])
	}
	for _, path := range []string{"/mcp", "/api/app/agents/bot/cells", "/api/app/attachments"} {
		contains(
			t,
			a.http("POST", path, strings.Repeat(" ", 26<<20), "Expect", "100-continue"),
			"413 ",
			"runner_payload_limit",
		)
	}
	contains(t, a.http("POST", "/mcp", strings.Repeat(" ", 12<<20)), "413 ", "runner_payload_limit")
	s.admin("account", "set", "north", "--rate", "1")
	eventually(t, "a flood to be refused", func() bool {
		return strings.HasPrefix(a.http("GET", "/api/app/tools", ""), `429 {"code":"runner_busy"`)
	})

	for want, args := range map[string][]string{
		"--workspace cannot be used with --server": {"js", "--workspace", "/", "1"},
		"cannot be reached":                        {"js", "--server", freeAddress(t), "1"},
		"no server is running":                     {"admin", "account", "list"},
		"needs the whole string":                   {"runner", "--join", "whr_x"},
		"does not know this runner":                {"runner", "--join", s.url + "/join/whr_x"},
		"all accounts would share one": {
			"runner",
			"--join",
			s.url + "/join/whr_x",
			"--computer",
			"command",
			"--computer-command",
			"ssh vm wheelhouse guest",
		},
		"choose another with --listen": {
			"serve",
			"--listen",
			strings.TrimPrefix(s.url, "http://"),
		},
		"NATS cannot be reached": {
			"serve",
			"--listen",
			freeAddress(t),
			"--nats",
			freeAddress(t),
		},
	} {
		output, code := a.run("", args...)
		contains(t, fmt.Sprint(code, " ", output), "1 ", want)
	}
	output, _ := s.run("", "serve", "--listen", freeAddress(t))
	contains(t, output, "already running")
}

func TestTheOpenAPIDocumentIsTrueOfTheRoutes(t *testing.T) {
	t.Parallel()
	s := newUser(t).serve("--policy", "local")
	a := s.account("north")
	type content map[string]struct{ Schema *jsonschema.Schema }
	document := decoded[struct {
		Paths map[string]map[string]struct {
			OperationID string
			Security    []map[string]any
			Responses   map[string]struct{ Content content }
		}
		Components struct{ Schemas map[string]*jsonschema.Schema }
	}](t, strings.ReplaceAll(a.http("GET", "/openapi.json", ""), "#/components/schemas/", "#/$defs/"))
	tokens := map[string]string{
		"agent":  a.token,
		"person": a.login,
		"runner": strings.Split(s.admin("runner", "add", "far"), "/join/")[1],
		"admin":  s.admin("token", "add", "ops"),
		"nobody": "wrong",
	}
	a.cell("bot", "await page.setContent('<title>Berths</title>')")
	file := decoded[api.Attachment](t, a.http("POST", "/api/app/attachments", "x"))

	var listed []string
	validated, operationIDs := 0, map[string]bool{}
	for _, path := range sortedKeys(document.Paths) {
		for _, method := range sortedKeys(document.Paths[path]) {
			operation, allowed := document.Paths[path][method], map[string]any{}
			for _, schemes := range operation.Security {
				allowed[sortedKeys(schemes)[0]] = true
			}
			method = strings.ToUpper(method)
			listed = append(
				listed,
				fmt.Sprintf("%s %s %v %s", method, path, sortedKeys(allowed), operation.OperationID),
			)
			if operation.OperationID == "" || operationIDs[operation.OperationID] {
				t.Errorf("%s %s needs an operationId of its own", method, path)
			}
			operationIDs[operation.OperationID] = true
			names := strings.NewReplacer(
				"{id}",
				"bot",
				"{tool}",
				"js",
				"files/{fileId}",
				"files/0",
				"{fileId}",
				file.FileID,
			)
			address := s.url + names.Replace(path)
			for _, who := range sortedKeys(tokens) {
				body := ""
				if method == "POST" {
					body = `{"code": "1"}`
				}
				if strings.HasSuffix(path, "/events") && allowed[who] != nil {
					continue // A stream does not end. node/http-api.test.mjs reads them.
				}
				response, text := fetch(t, method, address, body, "Authorization", "Bearer "+tokens[who])
				refused := strings.Contains(text, `"code":"unauthorized"`) ||
					strings.Contains(text, `"code":"forbidden"`)
				if refused != (len(allowed) > 0 && allowed[who] == nil) ||
					strings.Contains(text, "there is no route") {
					t.Errorf("%s %s, for %s: %s %.200s", method, path, who, response.Status, text)
				}
				schema := operation.Responses["200"].Content["application/json"].Schema
				if schema != nil && response.StatusCode == http.StatusOK {
					schema.Defs = document.Components.Schemas
					resolved, err := schema.Resolve(nil)
					must(t, err)
					validated++
					if resolved.Validate(decoded[any](t, text)) != nil {
						t.Errorf("%s %s: %v", method, path, resolved.Validate(decoded[any](t, text)))
					}
				}
			}
		}
	}
	if validated < 20 {
		t.Errorf("only %d replies were checked", validated)
	}
	golden := filepath.Join("testdata", "routes.txt")
	if *update {
		must(t, os.WriteFile(golden, []byte(strings.Join(listed, "\n")+"\n"), 0o644))
	}
	equal(t, strings.Join(listed, "\n")+"\n", readFile(t, golden))
}

func TestARunnerJoinsOverTLSAndIsRevoked(t *testing.T) {
	t.Parallel()
	u, template := newUser(t), httptest.NewTLSServer(nil) // for its certificate, which is for 127.0.0.1
	template.Close()
	key, err := x509.MarshalPKCS8PrivateKey(template.TLS.Certificates[0].PrivateKey)
	must(t, err)
	certFile, keyFile := filepath.Join(u.dir, "cert.pem"), filepath.Join(u.dir, "key.pem")
	u.write(
		certFile,
		string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: template.Certificate().Raw})),
	)
	u.write(keyFile, string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key})))
	s := u.serve("--no-runner", "--tls-cert", certFile, "--tls-key", keyFile)
	s.url = strings.Replace(s.url, "http:", "https:", 1)

	far := newUser(t)
	far.env = []string{"WHEELHOUSE_JOIN=" + s.admin("runner", "add", "far away")}
	runner := far.daemon("runner", "--ca", certFile, "--policy", "local")
	s.awaitOnline(1)
	a := s.account("north")
	output, _ := a.run("", "js", "1")
	contains(t, output, "certificate")
	equal(
		t,
		a.cli("js", "--ca", certFile, fmt.Sprintf("await page.goto(%q); await page.title()", demoSite(t))),
		"=> Book a berth",
	)

	s.admin("runner", "remove", "far away")
	eventually(t, "every process to end", func() bool { return len(far.processes("")) == 0 })
	equal(t, runner.signal(syscall.SIGTERM), 1)
	contains(t, runner.log(), "it has been removed")
	contains(t, s.admin("session", "list"), "far away (offline)")
}

func TestRemovingAnAccountStopsTheInstallationThatOnlyItWanted(t *testing.T) {
	t.Parallel()
	_, digest := browserArchive(t)
	began, ended := make(chan struct{}), make(chan struct{})
	mirror := serve(t, http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		close(began)
		<-r.Context().Done()
		close(ended)
	}))
	s := newUser(t).serve(
		"--policy",
		"local",
		"--browser-executable",
		"pinned",
		"--mirror",
		mirror,
		"--sha256",
		digest,
	)
	a := s.account("north")
	var calling sync.WaitGroup
	calling.Go(func() { contains(t, a.cell("bot", "page.url()"), "410 ", "browser_authorization_revoked") })
	<-began
	eventually(t, "the runner to say so", func() bool { return s.runners()[0].State == "installing" })
	s.admin("account", "remove", "north")
	calling.Wait()
	eventually(t, "the download to stop", func() bool {
		select {
		case <-ended:
			return true
		default:
			return false
		}
	})
}
