package jsapi

import (
	"cmp"
	"encoding/json"
	"strings"

	"wheelhouse/internal/api"
	"wheelhouse/internal/browser"
	"wheelhouse/internal/command"
	"wheelhouse/internal/jsapi/manual"
)

// maxStoreBytes bounds the JSON of a session's store.
const maxStoreBytes = 8 << 20

// onCell returns a command that changes only the cell's own result or store.
func onCell[P any](name string, do func(P) error) command.Command {
	return command.New(command.Spec{Name: name, Scope: command.CallScope},
		func(_ *command.Request, params P) (command.None, error) { return command.None{}, do(params) })
}

// outputCommands are for a cell's output, its store, its listeners and the manual.
func (c *cell) outputCommands() []command.Command {
	return []command.Command{
		onCell("log", c.draft.Log),
		onCell("value", c.draft.Value),
		onCell("meta", c.draft.Meta),
		onCell("structured", c.draft.Structured),
		onCell("notice", c.addNotice),
		onCell("store.save", c.saveStore),
		// It runs at once, so that a listener is in place before the action that follows it.
		onCell("listen", c.listen),
		onCell("abort", c.abort),
		command.New(command.Spec{Name: "image", Scope: command.CallScope}, c.addImage),
		command.New(command.Spec{Name: "store.load", Scope: command.CallScope}, c.loadStore),
		command.New(command.Spec{Name: "manual.page", Scope: command.CallScope}, c.manualPage),
	}
}

func (c *cell) addNotice(text string) error {
	c.draft.Notice(text)
	return nil
}

type imageParams struct {
	MimeType string `json:"mimeType"`
}

func (c *cell) addImage(r *command.Request, p imageParams) (command.None, error) {
	return command.None{}, c.draft.Image(p.MimeType, r.Data)
}

func (c *cell) loadStore(*command.Request, command.None) (string, error) {
	return cmp.Or(*c.Store, "{}"), nil
}

// saveStore takes an object or, if the store has functions, a list of the object and those.
func (c *cell) saveStore(text string) error {
	if len(text) > maxStoreBytes || !strings.HasPrefix(strings.TrimPrefix(text, "["), "{") ||
		!json.Valid([]byte(text)) {
		return api.Errorf(api.OutputLimit, "store was not saved: it must be a JSON object of at most 8 MiB")
	}
	*c.Store = text
	return nil
}

type listenParams struct {
	// Source is the id of a tab or of a Partition.
	Source   string           `json:"source"`
	Kind     string           `json:"kind"`
	Interest browser.Interest `json:"interest"`
}

func (c *cell) listen(p listenParams) error {
	if p.Source != "" && c.call.NoBrowser == nil {
		c.events.Listen(p.Source, p.Kind, p.Interest)
	}
	return nil
}

type manualPageParams struct {
	Name string `json:"name"`
}

func (c *cell) manualPage(r *command.Request, p manualPageParams) (string, error) {
	return manual.Page(p.Name, audienceOf(r, r.Browsers.Shown()))
}
