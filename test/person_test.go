package test

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"io"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"wheelhouse/internal/api"
)

// A person uses the routes behind the panel, for one session.
type person struct {
	t          *testing.T
	URL, Token string
	session    string
	hold       api.Hold
}

func (u *user) person(session string) *person {
	p := &person{t: u.t, session: session}
	must(u.t, json.Unmarshal([]byte(u.cli("panel", "--json")), p))
	return p
}

// fetch makes an HTTP request, and follows no redirect. headers are pairs of name and value.
func fetch(t *testing.T, method, address, body string, headers ...string) (*http.Response, string) {
	t.Helper()
	req, err := http.NewRequest(method, address, strings.NewReader(body))
	must(t, err)
	for i := 0; i < len(headers); i += 2 {
		req.Header.Set(headers[i], headers[i+1])
	}
	req.Host = req.Header.Get("Host")
	response, err := (&http.Transport{DisableKeepAlives: true, ExpectContinueTimeout: time.Minute}).RoundTrip(req)
	must(t, err)
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	must(t, err)
	return response, string(text)
}

// send returns the status and the reply, as in `200 {...}`. With no body it is a GET.
func (p *person) send(route string, body any) string {
	p.t.Helper()
	method, raw := http.MethodGet, []byte(nil)
	if body != nil {
		method = http.MethodPost
		raw, _ = json.Marshal(body)
	}
	response, text := fetch(
		p.t,
		method,
		p.URL+"/api/app/agents/"+url.PathEscape(p.session)+route,
		string(raw),
		"Authorization",
		"Bearer "+p.Token,
	)
	return response.Status[:4] + text
}

func decoded[T any](t *testing.T, reply string) (value T) {
	t.Helper()
	if err := json.NewDecoder(strings.NewReader(strings.TrimPrefix(reply, "200 "))).Decode(&value); err != nil {
		t.Fatalf("%v in %.500s", err, reply)
	}
	return value
}

func (p *person) take() {
	p.t.Helper()
	p.hold = decoded[api.Hold](p.t, p.send("/computer/take", api.Request{RequestID: rand.Text()}))
}

func (p *person) request(action string) api.Request {
	credential := api.Credential{ControlID: p.hold.ControlID, Token: p.hold.Token}
	return api.Request{
		Credential: credential,
		RequestID:  rand.Text(),
		Generation: p.hold.Generation,
		Action:     []byte(action),
	}
}

func (p *person) input(action string) string {
	p.t.Helper()
	request := p.request(action)
	request.FrameID = decoded[api.Frame](p.t, p.send("/computer/frame", nil)).ID
	return p.send("/computer/input", request)
}

func (p *person) giveBack(notes string) {
	p.t.Helper()
	request := p.request("{}")
	request.Notes = notes
	contains(p.t, p.send("/computer/giveback", request), "200 ")
}

// tool calls a tool with arguments in JSON, under an operation id if one is given.
func (a *agent) tool(name, arguments string, operation ...string) string {
	a.t.Helper()
	params := &mcp.CallToolParams{Name: name, Arguments: json.RawMessage(arguments)}
	if len(operation) > 0 {
		params.Meta = mcp.Meta{"wheelhouse/operation-id": operation[0]}
	}
	result, err := a.CallTool(context.Background(), params)
	must(a.t, err)
	return shown(result)
}

// A watched site serves pages with pageServer, and counts its requests.
type watched struct {
	url, host string
	mu        sync.Mutex // guards hits
	hits      map[string]int
}

func watch(t *testing.T, pages map[string]string) *watched {
	w := &watched{hits: map[string]int{}}
	w.url = serve(t, http.HandlerFunc(func(out http.ResponseWriter, r *http.Request) {
		w.mu.Lock()
		w.hits[r.URL.Path]++
		w.hits[""]++
		w.mu.Unlock()
		if name, value, set := strings.Cut(r.URL.Query().Get("header"), ":"); set {
			out.Header().Set(name, value)
		}
		pageServer(pages).ServeHTTP(out, r)
	}))
	w.host = strings.TrimPrefix(w.url, "http://")
	return w
}

// count returns how often a path was requested. An empty path counts every request.
func (w *watched) count(path string) int {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.hits[path]
}

func lacks(t *testing.T, got string, unwanted ...string) {
	t.Helper()
	for _, part := range unwanted {
		if strings.Contains(got, part) {
			t.Errorf("did not want %q in:\n%.3000s", part, got)
		}
	}
}

func onBothBrowsers(t *testing.T, test func(t *testing.T, executable string)) {
	for _, executable := range browsersByKind(t) {
		t.Run(executable[strings.LastIndexByte(executable, '/')+1:], func(t *testing.T) {
			test(t, executable)
		})
	}
}
