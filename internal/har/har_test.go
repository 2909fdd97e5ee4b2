package har

import (
	"bytes"
	"io/fs"
	"slices"
	"strings"
	"testing"
)

const address = "https://example.test/rows?page=1"

func readerOf(files map[string][]byte) func(string) ([]byte, error) {
	return func(name string) ([]byte, error) {
		if data, ok := files[name]; ok {
			return data, nil
		}
		return nil, fs.ErrNotExist
	}
}

func writeAndOpen(t *testing.T, name, bodies string, entries ...Entry) *Archive {
	t.Helper()
	files, err := Encode(name, entries, bodies)
	if err != nil {
		t.Fatal(err)
	}
	archive, err := Open(files[name], readerOf(files))
	if err != nil {
		t.Fatal(err)
	}
	return archive
}

func entryOf(request Request, body string) Entry {
	request.URL = address
	return Entry{Request: request, Response: Response{Status: 200, Content: Content{Body: []byte(body)}}}
}

func TestAnArchiveReadsBackAsItWasWritten(t *testing.T) {
	for _, c := range []struct{ name, bodies, body, want string }{
		{"a.har", Embed, "Zoë", "Zoë"},
		{"a.har", Embed, "\xff\x00", "\xff\x00"},
		{"a.har", Attach, "Zoë", "Zoë"},
		{"a.zip", Attach, "\xff\x00", "\xff\x00"},
		{"a.har", Omit, "Zoë", ""},
	} {
		entry := entryOf(Request{Method: "GET"}, c.body)
		entry.Response.Headers = []Pair{{":status", "200"}, {"Content-Encoding", "gzip"}, {"ETag", "1"}}
		reply := writeAndOpen(t, c.name, c.bodies, entry).Find("GET", address, nil, nil)
		if reply == nil || string(reply.Body) != c.want || !slices.Equal(reply.Headers, []Pair{{"ETag", "1"}}) {
			t.Errorf("%q: got %+v", c, reply)
		}
	}
}

func TestFind(t *testing.T) {
	const form = "multipart/form-data; boundary="
	archive := writeAndOpen(t, "a.har", Embed,
		entryOf(Request{Method: "GET"}, "first"),
		entryOf(Request{Method: "GET", Headers: []Pair{{"Accept", "text/csv"}}}, "csv"),
		entryOf(Request{Method: "POST", PostData: &Content{Body: []byte("a=1")}}, "posted"),
		entryOf(Request{
			Method:   "PUT",
			Headers:  []Pair{{"Content-Type", form + "old"}},
			PostData: &Content{Body: []byte("--old\r\nx")},
		}, "form"),
	)
	for _, c := range []struct {
		method, url string
		headers     map[string]string
		body        []byte
		want        string
	}{
		{"GET", address, nil, nil, "first"},
		{"get", address + "#top", nil, nil, "first"},
		{"GET", address, map[string]string{"accept": "text/csv"}, nil, "csv"},
		{"GET", address + "0", nil, nil, "none"},
		{"DELETE", address, nil, nil, "none"},
		{"POST", address, nil, []byte("a=1"), "posted"},
		{"POST", address, nil, []byte("a=2"), "none"},
		{"PUT", address, map[string]string{"content-type": form + "new"}, []byte("--new\r\nx"), "form"},
	} {
		got := []byte("none")
		if reply := archive.Find(c.method, c.url, c.headers, c.body); reply != nil {
			got = reply.Body
		}
		if !bytes.Equal(got, []byte(c.want)) {
			t.Errorf("%s %s with %q: got %s, want %s", c.method, c.url, c.body, got, c.want)
		}
	}
}

func TestOpenSaysWhatIsWrong(t *testing.T) {
	withContent := func(content string) string {
		return `{"log":{"entries":[{"request":{"method":"GET","url":"/"},"response":{"content":` + content + `}}]}}`
	}
	const emptyZip = "PK\x05\x06\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00"
	for data, want := range map[string]string{
		"":                         "it is empty",
		`{"log":{}}`:               "no log.entries",
		`{"log":{"entries":[{}]}}`: "log.entries[0] has no request",
		"PK cut short":             "not a valid zip file",
		emptyZip:                   "has no .har file",

		withContent(`{"text":"!","encoding":"base64"}`): "a body of log.entries[0] cannot be read",
		withContent(`{"_file":"gone.dat"}`):             "does not exist",
		withContent(`{"_file":"../secret"}`):            "outside the archive's folder",
	} {
		_, err := Open([]byte(data), readerOf(map[string][]byte{"../secret": {1}}))
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", data, err, want)
		}
	}
}
