package browser

import (
	"context"
	"slices"

	protocol "github.com/chromedp/cdproto/cdp"
)

// A Search of the person's history has times in milliseconds since 1970.
type Search struct {
	From    float64  `json:"from,omitzero"`
	To      float64  `json:"to,omitzero"`
	Limit   int      `json:"limit"`
	Queries []string `json:"queries,omitzero"`
}

// A Visit is the last one to a page.
type Visit struct {
	URL         string `json:"url"`
	Title       string `json:"title,omitempty"`
	DateVisited string `json:"dateVisited"`
}

// searchHistory is a command that only the extension has.
var searchHistory = protocol.Command[Search, struct {
	Visits []Visit `json:"visits"`
}]{Method: "Wheelhouse.history"}

// History returns the pages that the person has visited, the newest first, if they have granted that.
func (c *Context) History(ctx context.Context, search Search) ([]Visit, error) {
	b, _, err := c.connect(ctx)
	if err != nil {
		return nil, err
	}
	got, err := ask(ctx, b, searchHistory, search)
	return slices.DeleteFunc(append([]Visit{}, got.Visits...), func(v Visit) bool { return !c.mayDrive(v.URL) }), err
}
