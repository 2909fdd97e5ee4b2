package browser

import (
	"unicode/utf8"

	"wheelhouse/internal/browser/injected"
)

const (
	maxInventoryItems = 500
	maxInventoryChars = 30_000
)

// An Inventory is a page as text and a flat list of controls, iframes included. It is what the tool
// managed_browser_snapshot returns.
type Inventory struct {
	Title    string          `json:"title"`
	Text     string          `json:"text"`
	Elements []InventoryItem `json:"elements"`
	// Truncated is set if the page may have more text or more controls.
	Truncated bool `json:"truncated,omitzero"`
}

// An InventoryItem is one control.
type InventoryItem struct {
	Ref string `json:"ref"`
	controlDescription
}

type controlDescription struct {
	Tag         string `json:"tag"`
	Text        string `json:"text"`
	Label       string `json:"label"`
	Type        string `json:"type"`
	Placeholder string `json:"placeholder"`
	Disabled    bool   `json:"disabled"`
	// Name is the accessible name, where Text and Label do not give it.
	Name  string `json:"name,omitzero"`
	Value string `json:"value,omitzero"`
	Href  string `json:"href,omitzero"`
	// Checked is true, false or "mixed".
	Checked any `json:"checked,omitzero"`
}

type inventoryParams struct {
	MaxElements int `json:"maxElements"`
	MaxChars    int `json:"maxChars"`
}

// A documentInventory is one document's part of an Inventory.
type documentInventory struct {
	Title    string            `json:"title"`
	Text     string            `json:"text"`
	Elements []numberedControl `json:"elements"`
	// Frames has the numbers of its iframe elements.
	Frames []int `json:"frames"`
}

type numberedControl struct {
	Number int `json:"number"`
	controlDescription
}

var opInventory = injected.NewOp[inventoryParams, documentInventory]("inventory")

// Inventory reads the tab.
func (t *Tab) Inventory(call Call) (*Inventory, error) {
	t.awaitFetchesOfLastAction(call)
	var builder inventoryBuilder
	err := t.retryInFrame(call, Query{}, "read", func(call Call, l *resolvedLocator) error {
		builder = inventoryBuilder{Inventory: Inventory{Elements: []InventoryItem{}}}
		return builder.addDocument(call, l.executionContext)
	})
	return &builder.Inventory, err
}

type inventoryBuilder struct {
	Inventory
	framesRead int
}

func (b *inventoryBuilder) addDocument(call Call, ec *executionContext) error {
	if _, err := ec.findClosedShadowRoots(call); err != nil {
		return err
	}
	room := inventoryParams{
		MaxElements: maxInventoryItems - len(b.Elements),
		MaxChars:    max(0, maxInventoryChars-utf8.RuneCountInString(b.Text)-1),
	}
	document, err := run(call.withResponseTimeout(snapshotTimeout), ec, opInventory, room)
	if err != nil {
		return err
	}
	if ec.frame == ec.tab.main {
		b.Title = document.Title
		b.Text = document.Text
	} else if document.Text != "" {
		b.Text += "\n" + document.Text
	}
	for _, control := range document.Elements {
		b.Elements = append(b.Elements, InventoryItem{ec.refOf(control.Number), control.controlDescription})
	}
	if len(document.Elements) == room.MaxElements || utf8.RuneCountInString(document.Text) >= room.MaxChars {
		b.Truncated = true
	}

	for _, iframe := range document.Frames {
		f, err := ec.frameInside(call, iframe)
		b.framesRead++
		if err != nil || b.framesRead > maxFrames {
			b.Truncated = true
			return err
		}
		if f != nil && b.addIframe(call.withResponseTimeout(iframeTimeout), ec.tab, f) != nil {
			b.Truncated = true // a stuck frame does not cost the page around it
		}
	}
	return nil
}

func (b *inventoryBuilder) addIframe(call Call, t *Tab, f *frame) error {
	ec, err := t.isolatedContext(call, f)
	if err != nil {
		return err
	}
	return b.addDocument(call, ec)
}
