package link

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"strings"
	"sync"
	"testing"

	"wheelhouse/internal/api"
	"wheelhouse/internal/wire"
)

func framed(headers ...header) []byte {
	var out bytes.Buffer
	for _, h := range headers {
		_ = wire.New(nil, &out, maxFrameBytes).Send(h, []byte("data"))
	}
	return out.Bytes()
}

// A fakeGuest is a guest's input. As a reader it is empty, and blocks until a command is written.
type fakeGuest struct {
	once sync.Once
	came chan struct{}
}

func (a *fakeGuest) Write(p []byte) (int, error) {
	if bytes.Contains(p, []byte("the command")) {
		a.once.Do(func() { close(a.came) })
	}
	return len(p), nil
}

func (a *fakeGuest) Read([]byte) (int, error) {
	<-a.came
	return 0, io.EOF
}

// FuzzAGuestsAnswers shows that whatever a guest sends, the call ends, and its error is one short
// line.
func FuzzAGuestsAnswers(f *testing.F) {
	good, refusal := json.RawMessage(`{}`), &api.Error{Code: "made_up", Message: strings.Repeat("long\n", 1000)}
	for _, seed := range [][]byte{
		nil,
		bytes.Repeat([]byte{0xff}, 64),
		framed(header{ID: 1, Body: good}, header{ID: 2, Body: good}),
		framed(header{ID: 1, Body: good})[:12],
		framed(header{ID: 1, Error: refusal}, header{ID: 2, Error: refusal}),
		framed(header{ID: 9}),
		framed(header{ID: 1, Op: "run"}),
		framed(header{ID: 1, Body: []byte(`[]`)}),
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, sent []byte) {
		guest := &fakeGuest{came: make(chan struct{})}
		client, err := Dial(
			t.Context(),
			io.MultiReader(
				strings.NewReader(fmt.Sprint("motd\n", magic, Version, "\n")),
				guest,
				bytes.NewReader(sent),
			),
			guest,
		)
		if err != nil {
			t.Fatal(err)
		}
		_, data, err := Call(context.Background(), client, Run, Command{Text: "the command"}, nil)
		<-client.Done()
		if len(data) > len(sent) {
			t.Errorf("%d bytes came out of %d", len(data), len(sent))
		}
		if err != nil &&
			(len([]rune(err.Error())) > 600 || strings.Contains(err.Error(), "\n") ||
				api.HasCode(err, "made_up")) {
			t.Errorf("the guest chose the form of an error: %q", err)
		}
	})
}

// scripted returns a client of a guest that gives that answer to every call. If cancel is set, the
// guest calls it, and answers only when the cancellation arrives.
func scripted(t *testing.T, answer header, cancel func()) *Client {
	near, far := net.Pipe()
	t.Cleanup(func() { near.Close() })
	go func() {
		fmt.Fprint(far, magic, Version, "\n")
		for conn := wire.New(far, far, maxFrameBytes); ; {
			var h header
			if _, err := conn.Receive(&h); err != nil {
				return
			}
			if h.Op != "" && h.Op != string(Ping) && cancel != nil {
				cancel()
				continue
			}
			answer.ID = h.ID
			if h.Op != string(Ping) {
				_ = conn.Send(answer, nil)
			}
		}
	}()
	client, err := Dial(t.Context(), near, near)
	if err != nil {
		t.Fatal(err)
	}
	return client
}

func TestACancelledCallKeepsItsDoubt(t *testing.T) {
	doubt := header{Error: &api.Error{Uncertain: true}}
	ctx, cancel := context.WithCancel(t.Context())
	if _, _, err := Call(ctx, scripted(t, doubt, cancel), Input, Gesture{}, nil); !api.AsError(err, "").Uncertain {
		t.Errorf("input that was cut short: %v", err)
	}
	ctx, cancel = context.WithCancel(t.Context())
	if _, _, err := Call(ctx, scripted(t, doubt, cancel), Run, Command{}, nil); !errors.Is(err, ErrUnconfirmed) {
		t.Errorf("a command that would not end: %v", err)
	}
}

func TestAnAnswerWithTooManyValuesIsNotDecoded(t *testing.T) {
	client := scripted(
		t, header{Body: []byte(`{"elements":[` + strings.Repeat("{},", maxValues+1) + `{}]}`)}, nil,
	)
	if tree, _, err := Call(t.Context(), client, ReadTree, TreeRequest{}, nil); err == nil ||
		len(tree.Elements) > 0 {
		t.Errorf("%d elements, and %v", len(tree.Elements), err)
	}
}

func TestARequestThatIsTooLargeIsReportedAsALimit(t *testing.T) {
	_, _, err := Call(t.Context(), &Client{}, KillWindowless, None{}, make([]byte, maxFrameBytes))
	if !api.HasCode(err, api.LimitExceeded) {
		t.Fatalf("got %v, want a limit", err)
	}
}
