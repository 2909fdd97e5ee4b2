package browser

import (
	"fmt"
	"strings"
	"testing"
	"time"
)

// On a busy machine, Chromium's error page can take longer to be parsed than anything waits for it.
func TestAFailedPageIsNeverCalledUsable(t *testing.T) {
	for name, wait := range map[string]func(*Tab) error{
		"an action": func(tab *Tab) error {
			w := tab.before(tab.main)
			tab.main.asked++
			w.settle(t.Context())
			return nil
		},
		"a navigation": func(tab *Tab) error { return tab.WaitForLoad(t.Context(), Navigation{Lenient: true}) },
		"a strict navigation": func(tab *Tab) error {
			return tab.WaitForLoad(t.Context(), Navigation{Lenient: true, WaitUntil: "load", Timeout: new(1.0)})
		},
	} {
		tab := &Tab{ID: "t1", context: &Context{changed: make(chan struct{})}, main: &frame{
			url: "http://localhost:3000/", failure: "net::ERR_CONNECTION_REFUSED",
			document: document{committed: time.Now().Add(-time.Minute), errorPage: true},
		}}
		err := wait(tab)
		said := fmt.Sprint(err, tab.context.Notices())
		if !strings.Contains(said, "the connection was refused") || strings.Contains(said, "can be used") {
			t.Errorf("%s: %s", name, said)
		}
	}
}
