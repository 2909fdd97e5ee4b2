package approval

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"mime"
	"mime/multipart"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"wheelhouse/internal/api"
)

// The limits on what an approval shows of a body.
const (
	maxFields     = 100
	maxFieldBytes = 2000
	// maxReadBytes is how much of a body is searched for fields.
	maxReadBytes = 1 << 20
)

// A Request is an HTTP request in the form in which it would be sent.
type Request struct {
	Method, URL string
	// Headers have names in lower case.
	Headers map[string]string
	Body    []byte
	// IsBodyPartial is set if the request has more than Body, such as a file.
	IsBodyPartial bool
}

// overrideHeaders ask a server to treat a request as another method.
var overrideHeaders = []string{"x-http-method-override", "x-http-method", "x-method-override"}

// overrideField finds the field by which a form asks a server to treat it as another method.
var overrideField = regexp.MustCompile(`(?i)(?:(?:^|&)(?:_|%5f)method=|name="_method"\s+|"_method"\s*:\s*")([a-z]+)`)

// methods returns the request's method, and any that it asks the server to use in place of that.
func (r Request) methods(target *address) []string {
	methods := []string{strings.ToUpper(r.Method)}
	for _, header := range overrideHeaders {
		if method := r.Headers[header]; method != "" {
			methods = append(methods, strings.ToUpper(strings.TrimSpace(method)))
		}
	}
	texts := [][]byte{r.Body[:min(len(r.Body), maxReadBytes)]}
	if target != nil {
		texts = append(texts, []byte(strings.Join(target.query, "&")))
	}
	for _, text := range texts {
		for _, found := range overrideField.FindAllSubmatch(text, -1) {
			methods = append(methods, strings.ToUpper(string(found[1])))
		}
	}
	return methods
}

// Question returns what to ask a person about a request that a rule holds.
func (r Request) Question(rule *Rule) Question {
	fields, isWhole := r.fields()
	for _, header := range overrideHeaders {
		if method := r.Headers[header]; method != "" {
			fields = slices.Insert(fields, 0, api.ApprovalField{Name: "(the header " + header + ")", Value: method})
		}
	}
	return Question{Approval: api.Approval{
		Kind:        api.ApproveRequest,
		Summary:     r.Method + " " + r.URL,
		Rule:        rule.Text,
		IsAdminRule: rule.IsAdmin,
		Method:      r.Method,
		URL:         r.URL,
		Fields:      fields,
		IsPartial:   !isWhole || r.IsBodyPartial,
	}}
}

// fields returns the fields of a form or of a JSON object, in their order. Any other text is one field with
// no name.
func (r Request) fields() (fields []api.ApprovalField, isWhole bool) {
	if len(r.Body) == 0 {
		return nil, true
	}
	body := r.Body[:min(len(r.Body), maxReadBytes)]
	mediaType, parameters, _ := mime.ParseMediaType(r.Headers["content-type"]) // any other type is shown as text
	isWhole = len(body) == len(r.Body)
	switch {
	case mediaType == "multipart/form-data":
		var isAll bool
		fields, isAll = multipartFields(body, parameters["boundary"])
		isWhole = isWhole && (isAll || fields == nil) // with no fields, the body is shown as text
	case json.Valid(body):
		fields = jsonFields(body)
	case mediaType == "application/x-www-form-urlencoded":
		fields = formFields(string(body))
	}
	if fields == nil && utf8.Valid(body) {
		fields = []api.ApprovalField{{Value: string(body)}}
	}
	return fields, isWhole && fields != nil
}

func formFields(body string) (fields []api.ApprovalField) {
	decoded := func(text string) string {
		plain, _ := url.QueryUnescape(text) // what is not valid is shown as it is
		return cmp.Or(plain, text)
	}
	for pair := range strings.SplitSeq(body, "&") {
		name, value, _ := strings.Cut(pair, "=")
		fields = append(fields, api.ApprovalField{Name: decoded(name), Value: decoded(value)})
	}
	return fields
}

// jsonFields reads key by key, so that a key which is there twice is shown twice.
func jsonFields(body []byte) (fields []api.ApprovalField) {
	decoder := json.NewDecoder(bytes.NewReader(body))
	if first, _ := decoder.Token(); first != json.Delim('{') {
		return nil
	}
	for decoder.More() {
		var value json.RawMessage
		name, _ := decoder.Token() // the JSON is valid
		_ = decoder.Decode(&value)
		field := api.ApprovalField{Name: fmt.Sprint(name), Value: string(value)}
		_ = json.Unmarshal(value, &field.Value) // what is no string stays JSON
		fields = append(fields, field)
	}
	return fields
}

// multipartFields returns the fields as far as they can be read, and whether they are all of the body.
func multipartFields(body []byte, boundary string) (fields []api.ApprovalField, isAll bool) {
	reader := multipart.NewReader(bytes.NewReader(body), boundary)
	for {
		part, err := reader.NextPart()
		if err != nil {
			// The reader skips text before the first boundary and after the last.
			delimiter, trimmed := "--"+boundary, bytes.TrimSpace(body)
			isBare := bytes.HasPrefix(trimmed, []byte(delimiter)) && bytes.HasSuffix(trimmed, []byte(delimiter+"--"))
			return fields, errors.Is(err, io.EOF) && isBare
		}
		value, _ := io.ReadAll(part) // a part that is cut short is shown as far as it goes
		field := api.ApprovalField{Name: part.FormName(), Value: string(value)}
		if part.FileName() != "" {
			field.Value = fmt.Sprintf("(the file %s)", part.FileName())
		}
		fields = append(fields, field)
	}
}
