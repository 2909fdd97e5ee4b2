package browser

import (
	"context"
	"unicode/utf8"
)

const (
	maxInventoryItems = 500
	maxInventoryText  = 30_000
)

// An Inventory is a page as text and a flat list of controls, frames included.
type Inventory struct {
	Title    string `json:"title"`
	Text     string `json:"text"`
	Elements []Item `json:"elements"`
	// Truncated is set if the page may have more of either.
	Truncated bool `json:"truncated,omitzero"`
}

// An Item is one control.
type Item struct {
	Ref         string `json:"ref"`
	Tag         string `json:"tag"`
	Text        string `json:"text"`
	Label       string `json:"label"`
	Type        string `json:"type"`
	Placeholder string `json:"placeholder"`
	Disabled    bool   `json:"disabled"`
	// Name is the accessible name, where Text and Label do not give it.
	Name    string `json:"name,omitzero"`
	Value   string `json:"value,omitzero"`
	Href    string `json:"href,omitzero"`
	Checked any    `json:"checked,omitzero"`
	// Number is the page script's, until Ref replaces it.
	Number int `json:"number,omitzero"`
}

// Inventory reads the tab.
func (t *Tab) Inventory(ctx context.Context) (all *Inventory, err error) {
	t.awaitAftermath(ctx)
	err = t.inFrame(ctx, Query{}, "read", func(ctx context.Context, r *realm) error {
		all = &Inventory{Elements: []Item{}}
		return r.inventory(ctx, all, new(maxFrames))
	})
	return all, err
}

func (r *realm) inventory(ctx context.Context, all *Inventory, framesLeft *int) error {
	if _, err := r.findClosedRoots(ctx); err != nil {
		return err
	}
	var own struct {
		Inventory
		Frames []int `json:"frames"`
	}
	items, text := maxInventoryItems-len(all.Elements), max(0, maxInventoryText-utf8.RuneCountInString(all.Text)-1)
	err := r.run(
		withPatience(ctx, snapshotPatience),
		"inventory",
		map[string]int{"elements": items, "text": text},
		&own,
	)
	if err != nil {
		return err
	}
	if r.frame == r.tab.main {
		all.Title, all.Text = own.Title, own.Text
	} else if own.Text != "" {
		all.Text += "\n" + own.Text
	}
	for _, item := range own.Elements {
		item.Ref, item.Number = r.refOf(item.Number), 0
		all.Elements = append(all.Elements, item)
	}
	all.Truncated = all.Truncated || len(own.Elements) == items || utf8.RuneCountInString(own.Text) >= text
	for _, number := range own.Frames {
		f, err := r.childAt(ctx, number)
		*framesLeft--
		if err != nil || *framesLeft < 0 {
			all.Truncated = true
			return err
		}
		if f == nil {
			continue
		}
		brief := withPatience(ctx, framePatience)
		if world, err := r.tab.world(brief, f); err != nil || world.inventory(brief, all, framesLeft) != nil {
			all.Truncated = true // a stuck frame does not cost the page around it
		}
	}
	return nil
}
