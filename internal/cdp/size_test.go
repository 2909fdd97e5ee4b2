package cdp

import (
	"errors"
	"io"
	"strings"
	"testing"

	"github.com/chromedp/cdproto/runtime"
)

func TestAnOversizeCommandIsNotSent(t *testing.T) {
	browser := make(silent)
	defer close(browser)
	conn := New(browser)
	params := runtime.EvaluateParams{Expression: strings.Repeat("x", maxCommandBytes)}
	if _, err := Send(conn.Root(), runtime.Evaluate, params).Wait(t.Context()); !errors.Is(err, ErrTooLarge) {
		t.Errorf("got %v, want ErrTooLarge", err)
	}
}

func TestAnOversizeMessageFailsOnlyItsCommand(t *testing.T) {
	const limit = 1 << 20
	filler := strings.Repeat("x", limit)
	input := `{"id":7,"result":"` + filler + "\"}\x00" + `{"method":"Log.entryAdded","params":"` + filler + "\"}\x00" +
		`{"id":8,"result":{}}` + "\x00" + `{"id":9`
	transport := Pipe(io.NopCloser(strings.NewReader(input)), nil).(*pipe)
	for _, want := range []string{
		`{"id":7,"error":{"message":"its answer is over the limit of 1 MiB. Ask for less"}}`,
		`{}`,
		`{"id":8,"result":{}}`,
	} {
		got, err := readMessage(&pipeMessage{source: transport.buffered}, limit)
		if err != nil || string(got) != want {
			t.Errorf("got %.100s and %v, want %s", got, err, want)
		}
	}
	if got, err := transport.Read(); err == nil {
		t.Errorf("got %s from a pipe that closed inside a message", got)
	}
}
