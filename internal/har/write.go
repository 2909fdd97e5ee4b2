package har

import (
	"archive/zip"
	"bytes"
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"unicode/utf8"

	"wheelhouse/internal/version"
)

// The ways to write bodies.
const (
	Omit   = "omit"
	Embed  = "embed"
	Attach = "attach"
)

// Encode returns the files that make up an archive, by their names in its folder. bodies is Omit, Embed
// or Attach. A name that ends in .zip gets one file, with any attached bodies inside it.
func Encode(name string, entries []Entry, bodies string) (map[string][]byte, error) {
	files := map[string][]byte{}
	written := make([]Entry, len(entries))
	for i, entry := range entries {
		entry.complete()
		entry.Response.Content.place(bodies, files)
		if sent := entry.Request.PostData; sent != nil {
			entry.Request.PostData = new(*sent)
			entry.Request.PostData.place(bodies, files)
		}
		written[i] = entry
	}
	index, err := json.MarshalIndent(file{&log{"1.2", creator{"wheelhouse", version.String()}, written}}, "", "  ")
	if err != nil {
		return nil, err
	}
	if !strings.HasSuffix(name, ".zip") {
		files[name] = index
		return files, nil
	}

	files[zipEntryName] = index
	var packed bytes.Buffer
	writer := zip.NewWriter(&packed)
	for _, inner := range slices.Sorted(maps.Keys(files)) {
		part, err := writer.Create(inner)
		if err != nil {
			return nil, err
		}
		_, _ = part.Write(files[inner]) // Close reports a failure
	}
	err = writer.Close()
	return map[string][]byte{name: packed.Bytes()}, err
}

// complete fills in the fields that repeat what the URL and the headers say.
func (e *Entry) complete() {
	e.Request.Cookies, e.Request.QueryString, e.Response.Cookies = []Pair{}, []Pair{}, []Pair{}
	sent, _ := http.ParseCookie(valueOf(e.Request.Headers, "cookie")) // the header itself is kept in any case
	for _, cookie := range sent {
		e.Request.Cookies = append(e.Request.Cookies, Pair{cookie.Name, cookie.Value})
	}
	for _, header := range e.Response.Headers {
		cookie, err := http.ParseSetCookie(header.Value)
		if err == nil && strings.EqualFold(header.Name, "set-cookie") {
			e.Response.Cookies = append(e.Response.Cookies, Pair{cookie.Name, cookie.Value})
		}
	}
	if u, err := url.Parse(e.Request.URL); err == nil {
		query := u.Query()
		for _, name := range slices.Sorted(maps.Keys(query)) {
			for _, value := range query[name] {
				e.Request.QueryString = append(e.Request.QueryString, Pair{name, value})
			}
		}
	}
	e.Response.RedirectURL = valueOf(e.Response.Headers, "location")
}

// place puts a body where the file will have it.
func (c *Content) place(bodies string, attached map[string][]byte) {
	c.Size = int64(len(c.Body))
	switch {
	case bodies == Omit || len(c.Body) == 0:
	case bodies == Attach:
		c.File = fmt.Sprintf("%x.dat", sha256.Sum256(c.Body))
		attached[c.File] = c.Body
	case utf8.Valid(c.Body):
		c.Text = string(c.Body)
	default:
		c.Text, c.Encoding = base64.StdEncoding.EncodeToString(c.Body), "base64"
	}
}
