//go:build long

package test

import (
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"wheelhouse/internal/pdf"
)

// This compiles PDFium twice, so only make test-long runs it.
func TestADamagedPDFCacheIsThrownAway(t *testing.T) {
	t.Parallel()
	file := pdfFile{pages: []pdfPage{textPage("One")}}
	cache := t.TempDir()
	reader := pdf.NewReader(
		func() (*exec.Cmd, error) { return exec.Command(binary, "pdf-worker"), nil }, cache,
	)
	_, _, err := reader.Text(t.Context(), file.open(), nil)
	must(t, err)
	compiled, err := filepath.Glob(filepath.Join(cache, "code", "*", "*"))
	must(t, err)
	equal(t, len(compiled), 1)
	must(t, os.Truncate(compiled[0], 1000))

	text, _, err := reader.Text(t.Context(), file.open(), nil)
	must(t, err)
	contains(t, text, "One")
	equal(t, exists(compiled[0]), false)
}

func TestAPersonsBrowserSaysHowToReadThePDFInItsViewer(t *testing.T) {
	t.Parallel()
	site := serve(t, http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprint(w, pdfFile{pages: []pdfPage{textPage("Shore power: 6.75")}})
	}))
	u := newUser(t)
	u.sharePDFCache()
	u.withDisplay()
	a := u.connect("--browser-use", u.theirBrowser().ws)
	got := a.js("await page.goto('%s/tariff.pdf')", site)
	_, advice, _ := strings.Cut(got, "Read it with: ")
	contains(t, got, "shows a PDF in the browser's own viewer")
	contains(t, a.js("%s", advice), "Shore power: 6.75")
}
