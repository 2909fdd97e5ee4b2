package mcpserver

import (
	"bufio"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"runtime"
	"strings"
	"sync"
	"testing"

	"wheelhouse/internal/api"
	"wheelhouse/internal/tools/catalog"
)

// echoService answers a call with its code and arguments. The code "wait" lasts until cancelled.
type echoService struct {
	api.Service
	waiting chan context.Context
}

func (n echoService) Run(ctx context.Context, call api.Call) (*api.Result, error) {
	if call.Code == "wait" {
		n.waiting <- ctx
		<-ctx.Done()
		return nil, ctx.Err()
	}
	return &api.Result{Content: []api.Block{{Text: "ran " + call.Code + string(call.Arguments)}}}, nil
}

var (
	allTools     = Offer{Sets: []string{catalog.JS, catalog.Managed, catalog.Computer}}
	testTemplate = api.Call{Session: api.SessionSpec{ID: "test"}}
)

const initialize = `{"jsonrpc":"2.0","id":0,"method":"initialize","params":{` +
	`"protocolVersion":"2025-11-25","capabilities":{},"clientInfo":{"name":"t","version":"0"}}}`

func toolCall(name, arguments string) string {
	return fmt.Sprintf(`{"jsonrpc":"2.0","id":1,"method":"tools/call",`+
		`"params":{"name":%q,"arguments":%s}}`, name, arguments)
}

func wantAll(t *testing.T, got string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(got, part) {
			t.Errorf("wanted %q in %.500s", part, got)
		}
	}
}

// overStdio starts a server, and returns a function that sends a line and reads the response.
func overStdio(t *testing.T) (exchange func(line string) string) {
	serverIn, clientOut := io.Pipe()
	clientIn, serverOut := io.Pipe()
	ended := make(chan error, 1)
	go func() {
		template := func() (api.Call, error) { return testTemplate, nil }
		ended <- Serve(context.Background(), Stdio(serverIn, serverOut), echoService{}, template, allTools)
		serverOut.Close()
	}()
	t.Cleanup(func() {
		clientOut.Close()
		if err := <-ended; err != nil {
			t.Error(err)
		}
	})
	responses := bufio.NewReader(clientIn)
	exchange = func(line string) string {
		t.Helper()
		if _, err := io.WriteString(clientOut, line+"\n"); err != nil {
			t.Fatal(err)
		}
		response, err := responses.ReadString('\n')
		if err != nil {
			t.Fatal(err)
		}
		return response
	}
	exchange(initialize)
	return exchange
}

// localCanceller is a Canceller for one server.
type localCanceller struct{ cancels sync.Map }

func (c *localCanceller) OnCancel(key string, cancel func()) func() {
	c.cancels.Store(key, cancel)
	return func() { c.cancels.Delete(key) }
}

func (c *localCanceller) Cancel(key string) error {
	if cancel, found := c.cancels.Load(key); found {
		cancel.(func())()
	}
	return nil
}

type httpServer struct {
	service   echoService
	canceller localCanceller
}

func (s *httpServer) post(clientID, body string) *httptest.ResponseRecorder {
	r := httptest.NewRequest(http.MethodPost, "/mcp", strings.NewReader(body))
	r.Header.Set("Content-Type", "application/json")
	r.Header.Set("Accept", "application/json, text/event-stream")
	r.Header.Set(clientIDHeader, clientID)
	w := httptest.NewRecorder()
	ServeHTTP(w, r, HTTPRequest{s.service, testTemplate, allTools, &s.canceller})
	return w
}

func forEachTransport(t *testing.T, test func(t *testing.T, exchange func(string) string)) {
	t.Run("stdio", func(t *testing.T) { test(t, overStdio(t)) })
	t.Run("HTTP", func(t *testing.T) {
		test(t, func(body string) string { return new(httpServer).post("", body).Body.String() })
	})
}

func TestEveryToolIgnoresWaitForPrevious(t *testing.T) {
	forEachTransport(t, func(t *testing.T, exchange func(string) string) {
		wantAll(t, exchange(toolCall("js", `{"code":"1","wait_for_previous":true}`)), `"ran 1"`)
		for _, tool := range catalog.Tools(catalog.Managed, catalog.Computer) {
			wantAll(t, exchange(toolCall(tool.Name, `{"wait_for_previous":null,"n":1}`)), `"ran {\"n\":1}"`)
		}
	})
}

func TestBadArgumentsAreToolResults(t *testing.T) {
	forEachTransport(t, func(t *testing.T, exchange func(string) string) {
		for arguments, want := range map[string]string{
			`{"code":"1","timeout_ms":180000}`: "timeout_ms must be",
			`{"code":"1","extra":1}`:           "there is no argument",
			`{}`:                               "code is required",
			`[1]`:                              "must be an object",
		} {
			wantAll(t, exchange(toolCall("js", arguments)), want, `"isError":true`)
		}
	})
}

func TestTheToolListIsNotForSharedCaches(t *testing.T) {
	forEachTransport(t, func(t *testing.T, exchange func(string) string) {
		wantAll(t, exchange(`{"jsonrpc":"2.0","id":1,"method":"tools/list"}`), `"cacheScope":"private"`)
	})
}

func TestABadLineIsRefusedAndTheServerReadsOn(t *testing.T) {
	exchange := overStdio(t)
	huge := `"\"id\":9}}\\` + strings.Repeat("x", maxMessageBytes) + `"`
	for _, c := range []struct {
		line string
		want []string
	}{
		{ // The TypeScript SDK writes the id last.
			`{"method":"tools/call", "params": {"arguments":{"id":8,"code":` + huge + `},` +
				`"name":"js"},"jsonrpc":"2.0","id":"last"}`,
			[]string{`"id":"last"`, `"isError":true`, "over the limit of 16 MiB"},
		},
		{
			`{"jsonrpc":"2.0","id":5,"method":"ping","params":{"x":` + huge + `}}`,
			[]string{`"id":5`, `"code":-32600`, "over the limit"},
		},
		{`{"jsonrpc":"2.0","id":`, []string{`"id":null`, `"code":-32700`}},
		{`{"id":6,"method":"ping"}`, []string{`"id":6`, `"code":-32600`}},
		{`[]`, []string{`"id":null`, `"code":-32600`}},
	} {
		wantAll(t, exchange(c.line), c.want...)
		wantAll(t, exchange("\r\n"+toolCall("js", `{"code":"2"}`)+" \r"), `"ran 2"`)
	}
}

func TestScanningAnOversizedCallTakesLittleMemory(t *testing.T) {
	var scanner envelopeScanner
	chunk := []byte(strings.Repeat("x", 1<<20))
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	scanner.scan([]byte(`{"params":{"arguments":{"code":"`))
	for range 16 {
		scanner.scan(chunk)
	}
	scanner.scan([]byte(`"},"_meta":{"a":[1,{"b":2}],"c":"d e"},"name":"js"},"id":7}`))
	runtime.ReadMemStats(&after)

	params, _ := json.Marshal(scanner.Params)
	if string(scanner.ID) != "7" || string(params) != `{"name":"js","_meta":{"a":[1,{"b":2}],"c":"d e"}}` {
		t.Errorf("found the id %s and the params %s", scanner.ID, params)
	}
	if allocated := after.TotalAlloc - before.TotalAlloc; allocated > 4<<20 {
		t.Errorf("scanning 16 MiB allocated %d bytes", allocated)
	}
}

func TestANotificationOverHTTPCancelsOnlyItsClientsCall(t *testing.T) {
	s := &httpServer{service: echoService{waiting: make(chan context.Context)}}
	var requests sync.WaitGroup
	defer requests.Wait()
	start := func() (clientID string, call context.Context) {
		clientID = s.post("", initialize).Header().Get(clientIDHeader)
		requests.Go(func() { s.post(clientID, toolCall("js", `{"code":"wait"}`)) })
		return clientID, <-s.service.waiting
	}
	first, firstCall := start()
	second, secondCall := start()

	const cancel = `{"jsonrpc":"2.0","method":"notifications/cancelled","params":{"requestId":1}}`
	if status := s.post(first, cancel).Code; status != http.StatusAccepted {
		t.Errorf("the notification got the status %d", status)
	}
	if firstCall.Err() == nil || secondCall.Err() != nil {
		t.Errorf("its own call has %v, and the other client's has %v", firstCall.Err(), secondCall.Err())
	}
	s.post(second, cancel)
}
