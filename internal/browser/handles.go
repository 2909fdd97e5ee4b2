package browser

import (
	"cmp"
	"encoding/json"

	"wheelhouse/internal/api"
	"wheelhouse/internal/browser/driver"
)

// maxHandles bounds the objects that pages keep for one cell.
const maxHandles = 10_000

// A Handle is a value that has stayed in its page.
type Handle struct {
	// ID is set for an object, and Value for a primitive, in the encoding of injected/codec.ts.
	ID      string          `json:"id,omitempty"`
	Value   json.RawMessage `json:"value,omitempty"`
	Preview string          `json:"preview,omitempty"`
	// Frame or Worker is where scripts on it run.
	Frame  string `json:"frame,omitempty"`
	Worker string `json:"worker,omitempty"`
	// Ref is set for a DOM node, which is in the frame RefFrame.
	Ref      string `json:"ref,omitempty"`
	RefFrame string `json:"refFrame,omitempty"`
}

// A keptObject is an object that a page keeps for a Handle.
type keptObject struct {
	world driver.World
	id    driver.ObjectID
	// isBorrowed is set if the object is an argument of a console message, which releases it.
	isBorrowed bool
}

func (o keptObject) release() {
	if !o.isBorrowed {
		o.world.ReleaseObject(o.id)
	}
}

// handleOf makes a Handle for a value in a world. It lasts until it is disposed of, or the cell ends.
func (t *Tab) handleOf(call Call, world driver.World, object driver.Object, isBorrowed bool) (Handle, error) {
	c := t.context
	handle := Handle{Value: object.Value, Preview: object.Preview}
	kept := keptObject{world, object.ID, isBorrowed}
	var f *frame
	var hasIframes, isFull bool
	c.update(func() {
		if ec := t.contexts[world]; ec != nil {
			f = ec.frame
			handle.Frame = string(f.id)
		} else if w := t.workers[world.Target()]; w != nil {
			handle.Worker = w.ID
		}
		hasIframes, isFull = len(t.frames) > 1, len(c.handles) >= maxHandles
		if object.ID != "" && !isFull {
			handle.ID = c.set.NextID("h")
			c.handles[handle.ID] = kept
		}
	})
	if object.ID != "" && isFull {
		kept.release()
		return handle, api.Errorf(api.ExecutionError,
			"this cell has %d handles, which is the limit. Call dispose() on those that it no longer needs", maxHandles)
	}
	if !object.IsNode || f == nil {
		return handle, nil
	}

	node, ownFrame, err := world.NodeOf(t.waiter(call), object.ID, hasIframes)
	if err != nil {
		return handle, err
	}
	f = locked(c, func() *frame { return cmp.Or(t.frames[ownFrame], f) })
	ec, err := t.isolatedContext(call, f)
	if err != nil {
		return handle, err
	}
	number, err := ec.numberOfNode(call, node)
	handle.Ref, handle.RefFrame = ec.refOf(number), string(f.id)
	return handle, err
}

// objectOf returns the object of a handle, which must be in the world that a script will run in.
func (t *Tab) objectOf(id string, world driver.World) (driver.ObjectID, error) {
	c := t.context
	c.mu.Lock()
	defer c.mu.Unlock()
	kept, isKnown := c.handles[id]
	switch {
	case !isKnown:
		return "", api.Errorf(
			api.ExecutionError,
			"JSHandle is disposed! A handle lasts until dispose(), or the end of its cell",
		)
	case kept.world == world:
		return kept.id, nil
	case t.contexts[kept.world] == nil && kept.world.Target() == world.Target():
		return "", api.Errorf(api.ExecutionError,
			"Execution context was destroyed: the handle's page has navigated. Get the value again")
	}
	return "", api.Errorf(
		api.ExecutionError,
		"JSHandles can be evaluated only in the context they were created! This one is of another frame, worker or page",
	)
}

// DisposeHandle lets the page discard a handle's object.
func (c *Context) DisposeHandle(id string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if kept, isKnown := c.handles[id]; isKnown {
		delete(c.handles, id)
		kept.release()
	}
}

func (c *Context) releaseHandlesLocked() {
	for _, kept := range c.handles {
		kept.release()
	}
	clear(c.handles)
}
