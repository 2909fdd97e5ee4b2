package bus

import (
	"bytes"
	"io"
	"math/rand/v2"
	"testing"
)

func pair(t *testing.T) (near, far *Pipe) {
	b, err := Open(Options{Dir: t.TempDir()})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(b.Close)
	accepted := make(chan *Pipe, 1)
	if err := b.Listen("here", func(p *Pipe) { accepted <- p }); err != nil {
		t.Fatal(err)
	}
	if _, err := b.Dial(t.Context(), "nowhere"); err == nil {
		t.Error("a server that is not there answered")
	}
	near, err = b.Dial(t.Context(), "here")
	if err != nil {
		t.Fatal(err)
	}
	return near, <-accepted
}

func TestAPipeCarriesMoreThanItsWindow(t *testing.T) {
	near, far := pair(t)
	sent := make([]byte, 3*windowChunks*chunkBytes+1)
	_, _ = rand.NewChaCha8([32]byte{}).Read(sent)
	go func() {
		_, _ = near.Write(sent) // a failure shows as missing bytes below
		near.Close()
	}()
	if got, err := io.ReadAll(far); err != nil || !bytes.Equal(got, sent) {
		t.Errorf("%d of %d bytes came, and %v", len(got), len(sent), err)
	}
}

func TestALostMessageEndsAPipe(t *testing.T) {
	near, far := pair(t)
	_, _ = near.Write([]byte("before"))
	near.sent++
	_, _ = near.Write([]byte("after"))
	if got, _ := io.ReadAll(far); string(got) != "before" {
		t.Errorf("%q came", got)
	}
	if _, err := near.Read(make([]byte, 1)); err == nil {
		t.Error("the sending end is still open")
	}
}
