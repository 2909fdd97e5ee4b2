package browser

import (
	"cmp"

	"wheelhouse/internal/browser/injected"
)

// An AriaNode is an element in the tree of Playwright's ARIA snapshots or, with the role "text", a run of text.
type AriaNode struct {
	Role string `json:"role"`
	Name string `json:"name"`
	// States has those that are set, such as checked or level.
	States map[string]any `json:"states,omitzero"`
	// Properties has a link's url and a field's placeholder.
	Properties map[string]string `json:"properties,omitzero"`
	Box        *Box              `json:"box,omitzero"`
	Children   []AriaNode        `json:"children,omitzero"`
	// Number is the injected script's, for an element that is to get a Ref.
	Number int    `json:"number,omitzero"`
	Ref    string `json:"ref,omitzero"`
}

// AriaOptions say what an ARIA tree has besides roles, names and states.
type AriaOptions struct {
	// ForAI adds refs, the content of iframes, and whatever is visible but has no role.
	ForAI bool `json:"forAI"`
	Boxes bool `json:"boxes"`
}

var opAriaTree = injected.NewElementOp[AriaOptions, []AriaNode]("ariaTree")

// AriaTree returns the tree of the query's element or, if the query has no steps, of its document.
func (t *Tab) AriaTree(call Call, q Query, options AriaOptions) (nodes []AriaNode, err error) {
	q.Label = cmp.Or(q.Label, "the page")
	err = t.retry(call, q, "read", func(call Call, l *resolvedLocator) (err error) {
		nodes, err = l.ariaTree(call, options, 0)
		return err
	})
	return nodes, err
}

func (l *resolvedLocator) ariaTree(call Call, options AriaOptions, frameDepth int) ([]AriaNode, error) {
	if _, err := l.findClosedShadowRoots(call); err != nil {
		return nil, err
	}
	nodes, err := runOn(call.withResponseTimeoutAtLeast(snapshotTimeout), l, opAriaTree, options)
	l.completeAriaNodes(call, nodes, options, frameDepth)
	return append([]AriaNode{}, nodes...), err
}

// completeAriaNodes adds refs, and the content of each iframe that answers.
func (ec *executionContext) completeAriaNodes(call Call, nodes []AriaNode, options AriaOptions, frameDepth int) {
	for i := range nodes {
		node := &nodes[i]
		ec.completeAriaNodes(call, node.Children, options, frameDepth)
		if node.Number == 0 {
			continue
		}
		node.Ref = ec.refOf(node.Number)
		if node.Role != "iframe" || frameDepth == maxFrameDepth {
			continue
		}
		if inner, err := ec.contextInside(call.withResponseTimeout(iframeTimeout), node.Number); err == nil {
			node.Children, _ = (&resolvedLocator{executionContext: inner}).ariaTree(call, options, frameDepth+1)
		}
	}
}
