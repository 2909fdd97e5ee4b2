package browser

import (
	"testing"

	"wheelhouse/internal/api"
)

func TestAddress(t *testing.T) {
	for text, want := range map[string]string{
		"example.com":             "https://example.com/",
		" example.com/a b?q=日 ":   "https://example.com/a%20b?q=%E6%97%A5",
		"example.com:443":         "https://example.com/",
		"example.com:8080/x":      "http://example.com:8080/x",
		"localhost:3000":          "http://localhost:3000/",
		"app.localhost":           "http://app.localhost/",
		"127.0.0.1":               "http://127.0.0.1/",
		"[::1]:8000":              "http://[::1]:8000/",
		"HTTP://Bücher.example":   "http://xn--bcher-kva.example/",
		"../up":                   "https://site.example/up",
		"about:blank":             "about:blank",
		"about:blank#x":           "navigation_blocked",
		"FILE:///etc/passwd":      "navigation_blocked",
		"\tjavascript:alert(1)":   "navigation_blocked",
		"view-source:https://a.b": "navigation_blocked",
		"":                        "invalid_argument",
	} {
		got, err := NormalizeURL(text, "https://site.example/a/b")
		if err != nil {
			got = string(api.AsError(err, "").Code)
		}
		if got != want {
			t.Errorf("%q gives %q, not %q", text, got, want)
		}
	}
}
