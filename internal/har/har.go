// Package har reads and writes HTTP Archives (HAR 1.2), as JSON or in a zip file as Playwright writes one.
//
//	archive, err := har.Open(data, readNeighbour)
//	reply := archive.Find("GET", url, headers, nil)
package har

import (
	"slices"
	"strings"
)

// MaxBytes bounds an archive with all its bodies.
const MaxBytes = 64 << 20

// zipEntryName is the name of the JSON inside a zip file.
const zipEntryName = "har.har"

type file struct {
	Log *log `json:"log"`
}

type log struct {
	Version string  `json:"version"`
	Creator creator `json:"creator"`
	Entries []Entry `json:"entries"`
}

type creator struct {
	Name    string `json:"name"`
	Version string `json:"version"`
}

// An Entry is one request with its response.
type Entry struct {
	StartedDateTime string   `json:"startedDateTime"`
	Time            float64  `json:"time"`
	Request         Request  `json:"request"`
	Response        Response `json:"response"`
	Cache           struct{} `json:"cache"`
	Timings         Timings  `json:"timings"`
	ServerIPAddress string   `json:"serverIPAddress,omitempty"`
	ResourceType    string   `json:"_resourceType,omitempty"`
}

// Size returns the bytes of the entry's URL, headers and bodies.
func (e Entry) Size() int {
	size := len(e.Request.URL) + len(e.Response.Content.Body)
	if e.Request.PostData != nil {
		size += len(e.Request.PostData.Body)
	}
	for _, header := range slices.Concat(e.Request.Headers, e.Response.Headers) {
		size += len(header.Name) + len(header.Value)
	}
	return size
}

// Redacted returns a copy whose URL, headers and bodies have been passed through those functions.
func (e Entry) Redacted(text func(string) string, body func([]byte) []byte) Entry {
	e.Request.URL = text(e.Request.URL)
	for _, headers := range []*[]Pair{&e.Request.Headers, &e.Response.Headers} {
		*headers = slices.Clone(*headers)
		for i, header := range *headers {
			(*headers)[i].Value = text(header.Value)
		}
	}
	if e.Request.PostData != nil {
		e.Request.PostData = new(*e.Request.PostData)
		e.Request.PostData.Body = body(e.Request.PostData.Body)
	}
	e.Response.Content.Body = body(e.Response.Content.Body)
	return e
}

// A Pair is a header, a cookie or a query parameter.
type Pair struct {
	Name  string `json:"name"`
	Value string `json:"value"`
}

// A Request is the request of an Entry.
type Request struct {
	Method      string   `json:"method"`
	URL         string   `json:"url"`
	HTTPVersion string   `json:"httpVersion"`
	Cookies     []Pair   `json:"cookies"`
	Headers     []Pair   `json:"headers"`
	QueryString []Pair   `json:"queryString"`
	PostData    *Content `json:"postData,omitempty"`
	HeadersSize int64    `json:"headersSize"`
	BodySize    int64    `json:"bodySize"`
}

// A Response is the response of an Entry. Its Status is -1 or 0 if the request failed.
type Response struct {
	Status      int64   `json:"status"`
	StatusText  string  `json:"statusText"`
	HTTPVersion string  `json:"httpVersion"`
	Cookies     []Pair  `json:"cookies"`
	Headers     []Pair  `json:"headers"`
	Content     Content `json:"content"`
	RedirectURL string  `json:"redirectURL"`
	HeadersSize int64   `json:"headersSize"`
	BodySize    int64   `json:"bodySize"`
	Failure     string  `json:"_failureText,omitempty"`
}

// Content is a body. In a file it is in Text, or in the file that File names. In memory it is in Body.
type Content struct {
	Size     int64  `json:"size"`
	MimeType string `json:"mimeType"`
	Text     string `json:"text,omitempty"`
	Encoding string `json:"encoding,omitempty"`
	File     string `json:"_file,omitempty"`
	Body     []byte `json:"-"`
}

// Timings are in milliseconds, or -1 for a stage that did not happen.
type Timings struct {
	DNS     float64 `json:"dns"`
	Connect float64 `json:"connect"`
	SSL     float64 `json:"ssl"`
	Send    float64 `json:"send"`
	Wait    float64 `json:"wait"`
	Receive float64 `json:"receive"`
}

func valueOf(headers []Pair, name string) string {
	for _, header := range headers {
		if strings.EqualFold(header.Name, name) {
			return header.Value
		}
	}
	return ""
}
