package textutil

import (
	"strings"
	"testing"
)

func TestDecodeJSONFile(t *testing.T) {
	for _, c := range []struct{ data, wantName, wantError string }{
		{`{"name": "Zoë"}`, "Zoë", ""},
		{"\ufeff{\r\n\"name\": \"Zoë\"}\r\n", "Zoë", ""},
		{"\xff\xfe{\x00\"\x00n\x00a\x00m\x00e\x00\"\x00:\x00\"\x00\xeb\x00\"\x00}\x00", "ë", ""},
		{"\ufeff \n", "", "it is empty"},
		{"{\n\"name\": 'Zoë'}", "", "line 2 is not JSON"},
		{"{\n\"name\": \"Zo\n\"}", "", "line 2 is not JSON"},
		{"{\n\n\"name\":", "", "line 3 is not JSON"},
		{`{"name": 3}`, "", "name cannot be that number"},
		{`[]`, "", "the whole cannot be that array"},
	} {
		var got struct {
			Name string `json:"name"`
		}
		message := ""
		if err := DecodeJSONFile([]byte(c.data), &got); err != nil {
			message = err.Error()
		}
		if got.Name != c.wantName || (message == "") != (c.wantError == "") || !strings.Contains(message, c.wantError) {
			t.Errorf("%q: got %q and the error %q, want %q and %q", c.data, got.Name, message, c.wantName, c.wantError)
		}
	}
}
