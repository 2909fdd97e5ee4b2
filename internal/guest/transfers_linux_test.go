package guest

import (
	"crypto/sha256"
	"fmt"
	"io"
	"os"
	"testing"

	"wheelhouse/internal/guest/link"
)

func TestAFileArrivesWholeOrNotAtAll(t *testing.T) {
	for name, c := range map[string]struct {
		sent   string
		finish bool
		files  int
	}{
		"whole":   {"abcd", true, 1},
		"changed": {"abXd", true, 0},
		"short":   {"ab", true, 0},
		"cut":     {"ab", false, 0},
	} {
		t.Run(name, func(t *testing.T) {
			ctx, dir := t.Context(), t.TempDir()
			var files transfers
			server := link.Server{}
			files.handle(server)
			calls, to := io.Pipe()
			from, answers := io.Pipe()
			defer from.Close()
			defer to.Close()
			go func() { _ = server.Serve(ctx, calls, answers) }()
			client, err := link.Dial(ctx, from, to)
			if err == nil {
				_, _, err = link.Call(
					ctx,
					client,
					link.WriteOpen,
					link.Transfer{
						ID:     "a",
						Path:   dir + "/file",
						Size:   4,
						SHA256: fmt.Sprintf("%x", sha256.Sum256([]byte("abcd"))),
					},
					nil,
				)
			}
			if err == nil {
				_, _, err = link.Call(ctx, client, link.WriteChunk, link.Chunk{ID: "a"}, []byte(c.sent))
			}
			if err != nil {
				t.Fatal(err)
			}
			if !c.finish {
				files.abortAll()
			} else if _, _, err := link.Call(ctx, client, link.WriteFinish, "a", nil); (err == nil) != (c.files == 1) {
				t.Errorf("finishing gave %v", err)
			}
			if left, _ := os.ReadDir(dir); len(left) != c.files {
				t.Errorf("the folder has %v", left)
			}
		})
	}
}
