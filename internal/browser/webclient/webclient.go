// Package webclient makes HTTP requests as a browser context would, but with no page.
//
//	client := webclient.Client{Transport: transport, Cookies: browserContext}
//	response, err := client.Do(ctx, webclient.Request{URL: "https://example.com/api"})
//
// It reads the browser's cookies before each hop, and gives the browser those that a response sets.
package webclient

import (
	"bytes"
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"maps"
	"mime"
	"mime/multipart"
	"net/http"
	"net/textproto"
	"net/url"
	"path"
	"slices"
	"strings"
	"syscall"
	"time"

	"wheelhouse/internal/browser/driver"
)

const (
	// MaxBodyBytes bounds the body of a response.
	MaxBodyBytes        = 32 << 20
	defaultMaxRedirects = 20
	maxRetries          = 10
	retryDelay          = 250 * time.Millisecond
)

// A Request is sent as Playwright's APIRequestContext would send it.
type Request struct {
	URL    string `json:"url"`
	Method string `json:"method"`
	// Headers have names in lower case.
	Headers map[string]string `json:"headers"`
	Body    []byte            `json:"-"`
	// Parts, if there are any, make a multipart body.
	Parts []Part `json:"parts"`
	// MaxRedirects is zero to return a redirect as the response. Nil is 20.
	MaxRedirects *int `json:"maxRedirects"`
	// MaxRetries is how often to try again after a connection was reset.
	MaxRetries int `json:"maxRetries"`
}

// A Part is one field of a multipart form. It is a file if it has a FileName.
type Part struct {
	Name     string  `json:"name"`
	FileName *string `json:"fileName,omitempty"`
	MimeType string  `json:"mimeType,omitempty"`
	Data     []byte  `json:"data"`
}

// A Response has been read to its end.
type Response struct {
	// URL is that of the last hop.
	URL        string                  `json:"url"`
	Status     int                     `json:"status"`
	StatusText string                  `json:"statusText"`
	Headers    []driver.Header         `json:"headers"`
	Security   *driver.SecurityDetails `json:"security"`
	// StartTime is in milliseconds since 1970, and the other two are in milliseconds from then.
	StartTime     float64 `json:"startTime"`
	ResponseStart float64 `json:"responseStart"`
	ResponseEnd   float64 `json:"responseEnd"`
	Body          []byte  `json:"-"`
}

// A Client sends requests for one browser context.
type Client struct {
	Transport http.RoundTripper
	Cookies   CookieStore
	Logins    []driver.Login
	// Reading, if set, is a semaphore that bounds the bodies that are read at once.
	Reading chan struct{}
	// Review, if set, sees each hop before it is sent, and may wait. Its error is the request's.
	Review func(*http.Request) error
}

// Do sends a request, and follows its redirects.
func (c Client) Do(ctx context.Context, request Request) (*Response, error) {
	if err := request.encodeParts(); err != nil {
		return nil, err
	}
	for retries := 0; ; retries++ {
		response, err := c.send(ctx, request)
		wasReset := errors.Is(err, syscall.ECONNRESET) || errors.Is(err, io.EOF)
		if !wasReset || retries >= min(request.MaxRetries, maxRetries) {
			return response, err
		}
		select {
		case <-time.After(retryDelay << retries):
		case <-ctx.Done():
			return nil, err
		}
	}
}

func (r *Request) encodeParts() error {
	if len(r.Parts) == 0 {
		return nil
	}
	var body bytes.Buffer
	form := multipart.NewWriter(&body)
	for _, part := range r.Parts {
		var writer io.Writer
		var err error
		if part.FileName == nil {
			writer, err = form.CreateFormField(part.Name)
		} else {
			mimeType := cmp.Or(
				part.MimeType,
				mime.TypeByExtension(path.Ext(*part.FileName)),
				"application/octet-stream",
			)
			writer, err = form.CreatePart(textproto.MIMEHeader{
				"Content-Disposition": {multipart.FileContentDisposition(part.Name, *part.FileName)},
				"Content-Type":        {strings.Join(strings.Fields(mimeType), " ")},
			})
		}
		if err != nil {
			return err
		}
		_, _ = writer.Write(part.Data) // a buffer takes everything
	}
	err := form.Close()
	r.Body = body.Bytes()
	r.Headers["content-type"] = form.FormDataContentType()
	return err
}

func (c Client) send(ctx context.Context, request Request) (*Response, error) {
	outgoing, err := http.NewRequestWithContext(
		ctx,
		strings.ToUpper(request.Method),
		request.URL,
		bytes.NewReader(request.Body),
	)
	if err != nil {
		return nil, err
	}
	for name, value := range request.Headers {
		outgoing.Header.Set(name, value)
	}
	outgoing.Host = request.Headers["host"]
	outgoing.Header.Del("accept-encoding") // Go then asks for gzip, and decodes it
	client := http.Client{
		Transport:     reviewer{authenticator{cookieSharer{c.Transport, c.Cookies}, c.Logins}, c.Review},
		CheckRedirect: request.checkRedirect,
	}

	began := time.Now()
	incoming, err := client.Do(outgoing)
	if failed, ok := errors.AsType[*url.Error](err); ok {
		return nil, failed.Err // the caller names the URL
	}
	if err != nil {
		return nil, err
	}
	defer incoming.Body.Close()
	response := headOf(incoming)
	response.StartTime = float64(began.UnixMicro()) / 1000
	response.ResponseStart = time.Since(began).Seconds() * 1000
	if c.Reading != nil {
		select {
		case c.Reading <- struct{}{}:
			defer func() { <-c.Reading }()
		case <-ctx.Done():
			return nil, context.Cause(ctx)
		}
	}
	response.Body, err = io.ReadAll(io.LimitReader(incoming.Body, MaxBodyBytes+1))
	response.ResponseEnd = time.Since(began).Seconds() * 1000
	if len(response.Body) > MaxBodyBytes {
		return nil, fmt.Errorf(
			"its body is over the limit of %d MiB. Open the address in a page to download it",
			MaxBodyBytes>>20,
		)
	}
	return response, err
}

func (r *Request) checkRedirect(next *http.Request, before []*http.Request) error {
	limit := *cmp.Or(r.MaxRedirects, new(defaultMaxRedirects))
	if limit == 0 {
		return http.ErrUseLastResponse
	}
	if len(before) > limit {
		return fmt.Errorf("it redirects more than %d times (Max redirect count exceeded)", limit)
	}
	if r.Headers["referer"] == "" {
		next.Header.Del("referer") // Go adds one, and a browser would not
	}
	return nil
}

func headOf(from *http.Response) *Response {
	_, statusText, _ := strings.Cut(from.Status, " ")
	response := &Response{
		URL:        from.Request.URL.String(),
		Status:     from.StatusCode,
		StatusText: statusText,
		Headers:    []driver.Header{},
	}
	for _, name := range slices.Sorted(maps.Keys(from.Header)) {
		for _, value := range from.Header[name] {
			response.Headers = append(response.Headers, driver.Header{Name: name, Value: value})
		}
	}
	if from.TLS != nil && len(from.TLS.PeerCertificates) > 0 {
		certificate := from.TLS.PeerCertificates[0]
		response.Security = &driver.SecurityDetails{
			Issuer:      certificate.Issuer.CommonName,
			Protocol:    tls.VersionName(from.TLS.Version),
			SubjectName: certificate.Subject.CommonName,
			ValidFrom:   float64(certificate.NotBefore.Unix()),
			ValidTo:     float64(certificate.NotAfter.Unix()),
		}
	}
	return response
}

// A reviewer is a transport that shows each hop to Client.Review.
type reviewer struct {
	next   http.RoundTripper
	review func(*http.Request) error
}

func (r reviewer) RoundTrip(request *http.Request) (*http.Response, error) {
	if r.review != nil {
		if err := r.review(request); err != nil {
			return nil, err
		}
	}
	return r.next.RoundTrip(request)
}

// An authenticator is a transport that answers a challenge for Basic authentication, at any hop.
type authenticator struct {
	next   http.RoundTripper
	logins []driver.Login
}

func (a authenticator) RoundTrip(request *http.Request) (*http.Response, error) {
	origin := driver.OriginOf(request.URL.String())
	i := slices.IndexFunc(a.logins, func(l driver.Login) bool { return l.Fits(origin) })
	if i < 0 || request.Header.Get("authorization") != "" {
		return a.next.RoundTrip(request)
	}
	login := a.logins[i]
	if login.Send != "always" {
		response, err := a.next.RoundTrip(request)
		if err != nil || response.StatusCode != http.StatusUnauthorized ||
			!strings.HasPrefix(strings.ToLower(response.Header.Get("www-authenticate")), "basic") {
			return response, err
		}
		response.Body.Close()
	}
	signedIn := request.Clone(request.Context())
	signedIn.SetBasicAuth(login.Username, login.Password)
	if request.GetBody != nil {
		signedIn.Body, _ = request.GetBody() // a body in memory cannot fail
	}
	return a.next.RoundTrip(signedIn)
}
