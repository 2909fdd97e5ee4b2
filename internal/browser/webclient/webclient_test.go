package webclient

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"syscall"
	"testing"
	"testing/synctest"

	"wheelhouse/internal/browser/driver"
)

type cookieList []driver.Cookie

func (l *cookieList) Cookies(context.Context) ([]driver.Cookie, error) { return *l, nil }

func (l *cookieList) SetCookies(_ context.Context, cookies []driver.Cookie) error {
	*l = append(*l, cookies...)
	return nil
}

// A fakeWeb is a transport that opens no connection. The query's cookie and location are put in the
// response, /private wants a login, and /reset fails as often as resets says.
type fakeWeb struct{ resets int }

func (w *fakeWeb) RoundTrip(request *http.Request) (*http.Response, error) {
	if request.URL.Path == "/reset" && w.resets > 0 {
		w.resets--
		return nil, syscall.ECONNRESET
	}
	out, query := httptest.NewRecorder(), request.URL.Query()
	user, _, _ := request.BasicAuth()
	out.Header()["Set-Cookie"] = query["cookie"]
	switch {
	case query.Has("location"):
		out.Header().Set("Location", query.Get("location"))
		out.WriteHeader(http.StatusFound)
	case request.URL.Path == "/private" && user == "":
		out.Header().Set("WWW-Authenticate", "Basic")
		out.WriteHeader(http.StatusUnauthorized)
	default:
		fmt.Fprintf(out, "user=%s cookie=%s body=", user, request.Header.Get("Cookie"))
		if request.Body != nil {
			_, _ = io.Copy(out, request.Body)
		}
	}
	response := out.Result()
	response.Request = request
	return response, nil
}

func TestDo(t *testing.T) {
	const site, other = "https://a.example.test", "https://b.example.test"
	for name, c := range map[string]struct {
		request Request
		want    string
	}{
		"a cookie from a redirect": {Request{URL: site + "/?cookie=a=1&location=/"}, "200 user= cookie=a=1 "},
		"a redirect to another host": {
			Request{URL: site + "/?cookie=a=1&location=" + other, Headers: map[string]string{"cookie": "b=2"}},
			"200 user= cookie= ",
		},
		"no redirects": {Request{URL: site + "/?location=/", MaxRedirects: new(0)}, "302"},
		"too many redirects": {
			Request{URL: site + "/?location=/?location=/", MaxRedirects: new(1)}, "redirects more than 1 times",
		},
		"a login":                   {Request{URL: site + "/private", Method: "put", Body: []byte("x")}, "200 user=ada cookie= body=x"},
		"a login that is unasked":   {Request{URL: site}, "200 user= "},
		"a login of another origin": {Request{URL: site + "/?location=" + other + "/private"}, "401"},
		"enough retries":            {Request{URL: site + "/reset", MaxRetries: 2}, "200"},
		"too few retries":           {Request{URL: site + "/reset", MaxRetries: 1}, "reset"},
		"a file in a form": {
			Request{URL: site, Headers: map[string]string{}, Parts: []Part{{Name: "f", FileName: new("a.png"), Data: []byte("x")}}},
			"filename=\"a.png\"\r\nContent-Type: image/png\r\n\r\nx",
		},
	} {
		synctest.Test(t, func(t *testing.T) {
			client := Client{
				Transport: &fakeWeb{resets: 2},
				Cookies:   &cookieList{},
				Logins:    []driver.Login{{Username: "ada", Origin: site}},
			}
			response, err := client.Do(t.Context(), c.request)
			got := fmt.Sprint(err)
			if err == nil {
				got = fmt.Sprintf("%d %s", response.Status, response.Body)
			}
			if !strings.Contains(got, c.want) {
				t.Errorf("%s: got %q, want %q", name, got, c.want)
			}
		})
	}
}

func TestWhereACookieIsSent(t *testing.T) {
	const site = "https://a.example.co.uk"
	for _, c := range []struct{ from, setCookie, to, want string }{
		{site, `a="b c"`, site, `a="b c"`},
		{site, "a=1", "https://sub.a.example.co.uk", ""},
		{site, "a=1; Domain=example.co.uk", "https://b.example.co.uk", "a=1"},
		{site, "a=1; Domain=example.co.uk", "https://badexample.co.uk", ""},
		{site, "a=1; Domain=co.uk", "https://other.co.uk", ""},
		{site, "a=1; Domain=other.co.uk", "https://other.co.uk", ""},
		{site + "/shop/basket", "a=1", site + "/shop", "a=1"},
		{site + "/shop/basket", "a=1", site + "/shopping", ""},
		{site, "a=1; Secure", "http://a.example.co.uk", ""},
		{"http://localhost", "a=1; Secure", "http://localhost:3000", "a=1"},
	} {
		from, _ := url.Parse(c.from)
		to, _ := url.Parse(c.to)
		cookie, err := http.ParseSetCookie(c.setCookie)
		if err != nil {
			t.Fatal(err)
		}
		var kept cookieList
		cookieSharer{store: &kept}.keep(t.Context(), from, []*http.Cookie{cookie})
		if got := headerFor(to, kept); got != c.want {
			t.Errorf("%q: got %q", c, got)
		}
	}
}
