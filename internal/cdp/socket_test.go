package cdp

import (
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/coder/websocket"
)

// This server answers as Chrome does when debugging is turned on at chrome://inspect.
func TestDialFindsABrowserThatServesNoJSONPages(t *testing.T) {
	routes := http.NewServeMux()
	routes.HandleFunc("/devtools/browser", func(w http.ResponseWriter, r *http.Request) {
		conn, err := websocket.Accept(w, r, nil)
		if err != nil {
			t.Error(err)
			return
		}
		if err := conn.Write(r.Context(), websocket.MessageText, []byte("hello")); err != nil {
			t.Error(err)
		}
		<-conn.CloseRead(r.Context()).Done()
	})
	server := httptest.NewServer(routes)
	defer server.Close()

	transport, err := Dial(t.Context(), server.URL, server.Client().Transport)
	if err != nil {
		t.Fatal(err)
	}
	defer transport.Close()
	if message, err := transport.Read(); err != nil || string(message) != "hello" {
		t.Errorf("read %q, %v", message, err)
	}
}
