package worker

import (
	"os"
	"testing"
)

func BenchmarkEngine(b *testing.B) {
	w := &worker{program: os.DirFS("../../jsapi/program"), parts: map[string][]byte{}}
	if err := w.warmUp(); err != nil {
		b.Fatal(err)
	}
	for b.Loop() {
		e, err := newEngine(w)
		if err != nil {
			b.Fatal(err)
		}
		e.close()
	}
}
