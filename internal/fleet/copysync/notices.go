package copysync

import (
	"maps"
	"slices"
	"sync"

	"wheelhouse/internal/fleet/protocol"
)

// The topics of notices. The name of a part that was left out is a topic too. Notices are sorted by
// topic, so the digits put these two first.
const (
	aboutMove   = "1 move"
	aboutSaving = "2 saving"
)

// maxNoticedItems bounds the items whose notices wait for an agent.
const maxNoticedItems = 10_000

// notices holds, for each item, the newest notice on each topic. The zero value is empty.
type notices struct {
	mu     sync.Mutex // guards the fields below
	untold map[protocol.Item]map[string]string
	// told has the texts that setOnce has been given.
	told map[string]bool
}

func (n *notices) set(item protocol.Item, topic, text string) {
	n.mu.Lock()
	defer n.mu.Unlock()
	if n.untold == nil || len(n.untold) >= maxNoticedItems {
		n.untold = map[protocol.Item]map[string]string{}
	}
	if n.untold[item] == nil {
		n.untold[item] = map[string]string{}
	}
	n.untold[item][topic] = text
}

// setOnce is like set, but ignores a text that it has been given before. It is for a notice that would
// otherwise be repeated at each save.
func (n *notices) setOnce(item protocol.Item, topic, text string) {
	n.mu.Lock()
	if n.told == nil || len(n.told) >= maxNoticedItems {
		n.told = map[string]bool{}
	}
	isNew := !n.told[text]
	n.told[text] = true
	n.mu.Unlock()
	if isNew {
		n.set(item, topic, text)
	}
}

// take removes an item's notices, and returns them in the order of their topics.
func (n *notices) take(item protocol.Item) (texts []string) {
	n.mu.Lock()
	defer n.mu.Unlock()
	for _, topic := range slices.Sorted(maps.Keys(n.untold[item])) {
		texts = append(texts, n.untold[item][topic])
	}
	delete(n.untold, item)
	return texts
}
