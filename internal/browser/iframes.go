package browser

import (
	"errors"
	"slices"

	"wheelhouse/internal/api"
	"wheelhouse/internal/browser/driver"
)

// This file goes between an iframe element, in one document, and the frame that it holds.

// ownerOf returns the number of the iframe element that holds a child frame.
func (ec *executionContext) ownerOf(call Call, child *frame) (int, error) {
	c := ec.tab.context
	cached := locked(c, func() element { return child.owner })
	if cached.context == ec {
		return cached.number, nil
	}
	node, err := ec.world.FrameElement(ec.tab.waiter(call), child.id)
	if err != nil {
		return 0, err
	}
	number, err := ec.numberOfNode(call, node)
	if err != nil {
		return 0, err
	}
	c.update(func() { child.owner = element{ec, number} })
	return number, nil
}

// frameInside returns the frame that an iframe element holds, or nil if it has none.
func (ec *executionContext) frameInside(call Call, iframe int) (*frame, error) {
	children := locked(ec.tab.context, func() []*frame { return slices.Clone(ec.frame.children) })
	for _, child := range children {
		owner, err := ec.ownerOf(call, child)
		if errors.Is(err, driver.ErrNavigated) {
			continue
		}
		if err != nil {
			return nil, err
		}
		if owner == iframe {
			return child, nil
		}
	}
	return nil, nil
}

// contextInside returns the injected script's context in the frame that an iframe element holds.
func (ec *executionContext) contextInside(call Call, iframe int) (*executionContext, error) {
	f, err := ec.frameInside(call, iframe)
	if err != nil {
		return nil, err
	}
	if f == nil {
		return nil, driver.ErrNavigated
	}
	return ec.tab.isolatedContext(call, f)
}

// enclosingIframes returns the iframe elements that the document is inside, innermost first.
func (ec *executionContext) enclosingIframes(call Call) (iframes []element, err error) {
	t := ec.tab
	for f := ec.frame; f != t.main; {
		parent := locked(t.context, func() *frame { return f.parent })
		if parent == nil {
			return nil, driver.ErrNavigated
		}
		outer, err := t.isolatedContext(call, parent)
		if err != nil {
			return nil, err
		}
		number, err := outer.ownerOf(call, f)
		if err != nil {
			return nil, err
		}
		iframes = append(iframes, element{outer, number})
		f = parent
	}
	return iframes, nil
}

// FrameElement returns the ref of the iframe element that holds a frame.
func (t *Tab) FrameElement(call Call, frameID string) (ref string, err error) {
	err = t.retryInFrame(call, Query{Frame: frameID}, "find the element of", func(call Call, l *resolvedLocator) error {
		iframes, err := l.enclosingIframes(call)
		if err != nil {
			return err
		}
		if len(iframes) == 0 {
			return api.Errorf(api.ExecutionError, "the main frame is in no iframe")
		}
		ref = iframes[0].context.refOf(iframes[0].number)
		return nil
	})
	return ref, err
}

// FrameOf describes the frame that the query's element is in or, with isContent, the frame that the
// element holds. It returns nil for the content of an element that is no iframe.
func (t *Tab) FrameOf(call Call, q Query, isContent bool) (info *FrameInfo, err error) {
	err = t.retry(call, q, "find the frame of", func(call Call, l *resolvedLocator) error {
		number, err := runOn(call, l, opAwaitPresence, awaitPresenceParams{})
		f := l.frame
		if err == nil && isContent {
			f, err = l.frameInside(call, number)
		}
		if err == nil && f != nil {
			info = new(locked(t.context, f.info))
		}
		return err
	})
	return info, err
}
