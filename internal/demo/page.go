package demo

import (
	"html"
	"io"
	"os"
	"strings"
)

// render writes a page's head and then one of its two views, with each ${name} filled in as text.
func render(w io.Writer, page string, done bool, values map[string]string) {
	head, views, _ := strings.Cut(page, "<!-- before -->\n")
	view, after, _ := strings.Cut(views, "<!-- after -->\n")
	if done {
		view = after
	}
	filled := os.Expand(view, func(name string) string { return html.EscapeString(values[name]) })
	_, _ = io.WriteString(w, head+filled) // the browser may have disconnected
}
