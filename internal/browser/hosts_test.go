package browser

import "testing"

func TestWhichHostsAreAPagesOwn(t *testing.T) {
	for _, c := range []struct {
		request, page string
		own           bool
	}{
		{"https://api.example.co.uk/cart", "https://www.example.co.uk/", true},
		{"https://tracker.co.uk/hit", "https://www.example.co.uk/", false},
		{"https://b.github.io/", "https://a.github.io/", false},
		{"http://localhost:8000/api", "http://app.localhost:3000/", true},
		{"http://10.1.0.1/", "http://10.2.0.1/", false},
		{"blob:http://[::1]:3000/id", "http://[::1]:3000/", true},
		{"", "about:blank", false},
	} {
		if got := isSameSite(c.request, c.page); got != c.own {
			t.Errorf("isSameSite(%q, %q) = %v", c.request, c.page, got)
		}
	}
}

func TestWhichHostsArePrivate(t *testing.T) {
	for host, want := range map[string]bool{
		"127.0.0.1": true, "::1": true, "192.168.1.4": true, "localhost": true, "wiki": true, "shop.test": true,
		"203.0.113.9": false, "example.com": false, "local.example.com": false, "": false,
	} {
		if got := isPrivateHost(host); got != want {
			t.Errorf("isPrivateHost(%q) = %v", host, got)
		}
	}
}
