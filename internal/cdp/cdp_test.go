package cdp

import (
	"errors"
	"io"
	"testing"

	"github.com/chromedp/cdproto/runtime"
)

// silent is a browser that never answers.
type silent chan struct{}

func (s silent) Read() ([]byte, error) { <-s; return nil, io.EOF }
func (s silent) Write([]byte) error    { return nil }
func (s silent) Close() error          { return nil }

func TestFramesAndWorkersGoWithTheirPage(t *testing.T) {
	browser := make(silent)
	defer close(browser)
	conn := New(browser)
	page, other := conn.Session("page"), conn.Session("other")
	waiting := Send(page.Child("frame").Child("worker"), runtime.Enable, None{})
	other.Child("its frame")
	page.Detach()
	if len(conn.sessions) != 3 {
		t.Fatalf("left: %v", conn.sessions)
	}
	if _, err := waiting.Wait(t.Context()); !errors.Is(err, ErrDetached) {
		t.Errorf("the worker's command: %v", err)
	}
}
