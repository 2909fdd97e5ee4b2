package browser

import (
	"context"
	"slices"

	"wheelhouse/internal/api"
)

// maxExtraPartitions bounds the Partitions that cells can add to a Context.
const maxExtraPartitions = 8

// A Partition is a group of a Context's tabs with their own cookies, storage and settings. Playwright
// calls it a browser context. Every Context has a default one, and a cell can add more.
//
// A Partition outlives a browser that crashes: it keeps its settings, and loses its tabs and cookies.
type Partition struct {
	// ID is that of the Context for the default Partition.
	ID string

	context *Context
	// life ends when the Partition is closed.
	life context.Context
	end  context.CancelFunc

	// context.mu guards the fields below.

	// connection is nil while the Partition has no browser.
	connection *connection
	// own has the options that it was made with or was given one by one, and emulated has those of
	// Emulate, which come first. options is the result.
	own, emulated OptionChanges
	options       ContextOptions
	// granted has the permissions from GrantPermissions, by origin.
	granted map[string][]string
	// startingState is loaded into the Partition each time that it gets a browser.
	startingState *StorageState
	// origins are those that its frames have loaded, oldest first.
	origins []string
	clock   *ClockState
}

func (c *Context) newPartition(id string) *Partition {
	p := &Partition{ID: id, context: c, own: OptionChanges{}, emulated: OptionChanges{}, granted: map[string][]string{}}
	p.life, p.end = context.WithCancel(c.life)
	return p
}

// DefaultPartition returns the Partition that has the session's own logins.
func (c *Context) DefaultPartition() *Partition { return c.defaultPartition }

func (p *Partition) isDefault() bool { return p == p.context.defaultPartition }

// Partitions returns the context's Partitions, the default one first.
func (c *Context) Partitions() []*Partition {
	return locked(c, func() []*Partition { return slices.Clone(c.partitions) })
}

var errPartitionClosed = api.Errorf(api.BackendUnavailable,
	"that context has been closed. browser.contexts() lists the open ones")

// Partition returns the Partition with that id, or the default one for "".
func (c *Context) Partition(id string) (*Partition, error) {
	for _, p := range c.Partitions() {
		if p.ID == id || id == "" {
			return p, nil
		}
	}
	return nil, errPartitionClosed
}

// NewPartition adds a Partition with no cookies but those of state, which may be nil.
func (c *Context) NewPartition(call Call, options OptionChanges, state *StorageState) (*Partition, error) {
	p := c.newPartition(c.set.NextID("context"))
	p.startingState = state
	var err error
	c.update(func() {
		if len(c.partitions) > maxExtraPartitions {
			err = api.Errorf(api.TabLimit, "this session has %d contexts besides its own, which is the limit. "+
				"Close one first: browser.contexts() lists them", maxExtraPartitions)
			return
		}
		if err = p.setOptionsLocked(options, OptionChanges{}); err == nil {
			c.partitions = append(c.partitions, p)
		}
	})
	if err == nil {
		_, err = p.connect(call)
	}
	if err != nil {
		c.update(p.removeLocked)
		return nil, err
	}
	return p, nil
}

// Close closes the Partition's tabs, and removes its handlers. The default Partition then has its first
// settings again, and keeps its cookies. Any other is gone.
func (p *Partition) Close(call Call) error {
	c := p.context
	for _, t := range p.Tabs() {
		if err := t.Close(call); err != nil {
			return err
		}
	}
	c.update(func() {
		c.removeHandlersLocked(func(h *handler) bool { return h.partition == p && !h.isFromFlag })
		p.clock = nil
		clear(p.granted)
		if p.isDefault() {
			_ = p.setOptionsLocked(
				c.options.Defaults.Options,
				OptionChanges{},
			) // they were checked when the session opened
		} else {
			p.removeLocked()
		}
	})
	if p.isDefault() {
		return p.sendPermissions(call)
	}
	return nil
}

func (p *Partition) removeLocked() {
	c := p.context
	c.partitions = slices.DeleteFunc(c.partitions, func(other *Partition) bool { return other == p })
	p.end()
}

// Tabs returns the Partition's tabs that the agent controls, oldest first.
func (p *Partition) Tabs() []*Tab {
	return slices.DeleteFunc(p.context.AgentTabs(), func(t *Tab) bool { return t.partition != p })
}

func (p *Partition) tabsLocked() []*Tab {
	return slices.DeleteFunc(slices.Clone(p.context.tabs), func(t *Tab) bool { return t.partition != p })
}

// Partition returns the Partition that the tab is in.
func (t *Tab) Partition() *Partition { return t.partition }

// PartitionInfo has what a cell's own code needs to know of a Partition.
type PartitionInfo struct {
	ID      string `json:"id"`
	BaseURL string `json:"baseURL,omitempty"`
}

// Info describes the Partition.
func (p *Partition) Info() PartitionInfo {
	return locked(p.context, func() PartitionInfo { return PartitionInfo{p.ID, p.options.BaseURL} })
}
