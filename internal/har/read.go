package har

import (
	"archive/zip"
	"bytes"
	"cmp"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"mime"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"wheelhouse/internal/textutil"
)

// An Archive answers requests with the responses that were recorded for them. It never changes.
type Archive struct {
	// entries holds the recorded entries by method and URL.
	entries map[string][]Entry
	size    int
}

// Size returns about how many bytes of memory the archive takes.
func (a *Archive) Size() int { return a.size }

// A Reply is a recorded response. Its Status is not above zero if the request failed.
type Reply struct {
	Status  int64
	Headers []Pair
	Body    []byte
}

// Open reads an archive. readNeighbour reads a file that the archive names, from the archive's folder.
func Open(data []byte, readNeighbour func(name string) ([]byte, error)) (*Archive, error) {
	if bytes.HasPrefix(data, []byte("PK")) {
		var err error
		if data, readNeighbour, err = openZip(data); err != nil {
			return nil, err
		}
	}
	var parsed file
	if err := textutil.DecodeJSONFile(data, &parsed); err != nil {
		return nil, err
	}
	if parsed.Log == nil || parsed.Log.Entries == nil {
		return nil, errors.New("it has no log.entries")
	}

	archive := &Archive{entries: map[string][]Entry{}}
	for i, entry := range parsed.Log.Entries {
		if entry.Request.Method == "" || entry.Request.URL == "" {
			return nil, fmt.Errorf("log.entries[%d] has no request with a method and a url", i)
		}
		for _, content := range []*Content{&entry.Response.Content, cmp.Or(entry.Request.PostData, &Content{})} {
			if err := content.load(readNeighbour); err != nil {
				return nil, fmt.Errorf("a body of log.entries[%d] cannot be read: %w", i, err)
			}
		}
		archive.size += entry.Size()
		if archive.size > MaxBytes {
			return nil, errTooLarge
		}
		key := keyOf(entry.Request.Method, entry.Request.URL)
		archive.entries[key] = append(archive.entries[key], entry)
	}
	return archive, nil
}

var errTooLarge = fmt.Errorf("it holds over %d MiB, which is the limit", MaxBytes>>20)

func keyOf(method, url string) string {
	withoutFragment, _, _ := strings.Cut(url, "#")
	return strings.ToUpper(method) + " " + withoutFragment
}

func openZip(data []byte) (index []byte, readNeighbour func(string) ([]byte, error), err error) {
	files, err := zip.NewReader(bytes.NewReader(data), int64(len(data)))
	if err != nil {
		return nil, nil, err
	}
	read := func(name string) ([]byte, error) {
		opened, err := files.Open(name)
		if err != nil {
			return nil, err
		}
		defer opened.Close()
		content, err := io.ReadAll(io.LimitReader(opened, MaxBytes+1))
		if len(content) > MaxBytes {
			return nil, errTooLarge
		}
		return content, err
	}
	for _, entry := range files.File {
		if strings.HasSuffix(entry.Name, ".har") && !strings.HasPrefix(entry.Name, "__MACOSX/") {
			index, err = read(entry.Name)
			return index, func(name string) ([]byte, error) { return read(path.Join(path.Dir(entry.Name), name)) }, err
		}
	}
	return nil, nil, errors.New("the zip file has no .har file in it")
}

func (c *Content) load(readNeighbour func(string) ([]byte, error)) (err error) {
	switch {
	case c.File != "" && !filepath.IsLocal(c.File):
		err = fmt.Errorf("%.100q is outside the archive's folder", c.File)
	case c.File != "":
		c.Body, err = readNeighbour(c.File)
	case c.Encoding == "base64":
		c.Body, err = base64.StdEncoding.DecodeString(c.Text)
	default:
		c.Body = []byte(c.Text)
	}
	c.Text = ""
	return err
}

// Find returns the response to a request, or nil. The method, the URL and any body must be the same.
// Among several such entries it takes the first of those with the most headers in common.
func (a *Archive) Find(method, url string, headers map[string]string, body []byte) *Reply {
	var best *Entry
	bestScore := -1
	for _, entry := range a.entries[keyOf(method, url)] {
		recorded := entry.Request
		if recorded.PostData != nil && body != nil && !bytes.Equal(
			withoutBoundary(recorded.PostData.Body, valueOf(recorded.Headers, "content-type")),
			withoutBoundary(body, headers["content-type"])) {
			continue
		}
		score := 0
		for _, header := range recorded.Headers {
			if headers[strings.ToLower(header.Name)] == header.Value {
				score++
			}
		}
		if score > bestScore {
			best, bestScore = &entry, score
		}
	}
	if best == nil {
		return nil
	}
	// The body has been decoded, and HTTP/2's pseudo-headers are no headers.
	isStale := func(header Pair) bool {
		name := strings.ToLower(header.Name)
		return strings.HasPrefix(name, ":") || name == "content-encoding" || name == "content-length" ||
			name == "transfer-encoding"
	}
	reply := &Reply{Status: best.Response.Status, Body: best.Response.Content.Body}
	for _, header := range slices.DeleteFunc(slices.Clone(best.Response.Headers), isStale) {
		// Firefox writes a repeated header once, with one value on each line.
		for value := range strings.SplitSeq(header.Value, "\n") {
			reply.Headers = append(reply.Headers, Pair{header.Name, strings.TrimSuffix(value, "\r")})
		}
	}
	return reply
}

// withoutBoundary takes the boundary out of a multipart body, since a browser makes a new one each time.
func withoutBoundary(body []byte, contentType string) []byte {
	_, parameters, _ := mime.ParseMediaType(contentType) // any other body stays as it is
	if boundary := parameters["boundary"]; boundary != "" {
		return bytes.ReplaceAll(body, []byte(boundary), nil)
	}
	return body
}
