package browser

import (
	"context"
	"slices"

	"github.com/chromedp/cdproto/dom"
	"github.com/chromedp/cdproto/runtime"

	"wheelhouse/internal/cdp"
)

// maxRootHits bounds the work that a page full of shadow roots can cause.
const maxRootHits = 10_000

// findClosedRoots shows the page script the closed shadow roots of its document,
// which no script can reach by itself. It reports whether there were new ones.
//
// The protocol's search is the one cheap way in: a hit of ":host > :first-child"
// is inside a root. It also hits open roots, other frames and plain text, so
// hits are fetched only when the number that the script cannot explain changes.
func (r *realm) findClosedRoots(ctx context.Context) (bool, error) {
	t, s := r.tab, r.session
	if err := t.ready(ctx); err != nil {
		return false, err
	}
	// Node ids last only until the next search disables the DOM agent.
	ticket := t.searches.Join(s)
	defer ticket.Leave()
	if err := ticket.Wait(ctx); err != nil {
		return false, err
	}
	cdp.Send(s, dom.GetDocument, dom.GetDocumentParams{Depth: new(int64(0))}).Forget()
	defer func() { cdp.Send(s, dom.Disable, cdp.None{}).Forget() }()
	searching := cdp.Send(s, dom.PerformSearch, dom.PerformSearchParams{Query: ":host > :first-child"})

	// The census walks the whole document, so one that had no roots is first asked something quicker.
	var known rootCensus
	rooted := locked(t.context, func() bool { return r.rooted })
	if err := r.run(ctx, map[bool]string{true: "census", false: "glance"}[rooted], nil, &known); err != nil {
		return false, err
	}
	search, err := await(ctx, t, searching)
	if err != nil {
		return false, err
	}
	hits := int(search.ResultCount)
	t.context.update(func() { r.rooted = hits > 0 })
	if !rooted && hits > 0 {
		if err := r.run(ctx, "census", nil, &known); err != nil {
			return false, err
		}
	}
	changed := locked(t.context, func() bool { return r.unexplained != hits-known.Roots })
	if !changed && known.Suspects == 0 {
		return false, nil
	}

	const group = "wheelhouse-roots"
	defer func() {
		cdp.Send(s, runtime.ReleaseObjectGroup, runtime.ReleaseObjectGroupParams{ObjectGroup: group}).Forget()
	}()
	var wanted []dom.ResolveNodeParams
	if changed && hits > 0 {
		found, err := call(
			ctx,
			t,
			s,
			dom.GetSearchResults,
			dom.GetSearchResultsParams{SearchID: search.SearchID, ToIndex: int64(min(hits, maxRootHits))},
		)
		if err != nil {
			return false, errNavigated
		}
		for _, id := range found.NodeIDs {
			wanted = append(wanted, dom.ResolveNodeParams{NodeID: id})
		}
	}
	if known.Suspects > 0 {
		t.context.update(func() { r.rooted = true })
		roots, err := r.rootsOfSuspects(ctx)
		if err != nil {
			return false, err
		}
		wanted = append(wanted, roots...)
	}

	var resolving []*cdp.Reply[dom.ResolveNodeResult]
	for _, params := range wanted {
		params.ExecutionContextID, params.ObjectGroup = r.id, group
		resolving = append(resolving, cdp.Send(s, dom.ResolveNode, params))
	}
	var handles []runtime.RemoteObjectID
	for _, reply := range resolving {
		if resolved, err := await(ctx, t, reply); err == nil && resolved.Object.ObjectID != "" {
			handles = append(handles, resolved.Object.ObjectID)
		} else if !isClosed(reply.Done()) {
			return false, err
		}
	}
	now := known
	for batch := range slices.Chunk(handles, 1000) {
		if err := r.run(ctx, "learnRoots", nil, &now, batch...); err != nil {
			return false, err
		}
	}
	t.context.update(func() { r.unexplained = hits - now.Roots })
	return now.Closed > known.Closed, nil
}

// A rootCensus is what the page script knows of its document's shadow roots.
type rootCensus struct {
	// Roots counts those that hold an element, and Closed all closed ones.
	Roots  int `json:"roots"`
	Closed int `json:"closed"`
	// Suspects counts custom elements that may hide a root with only text, which the search misses.
	Suspects int `json:"suspects"`
}

func (r *realm) rootsOfSuspects(ctx context.Context) (roots []dom.ResolveNodeParams, err error) {
	hosts, err := r.nodes(ctx, "suspects", nil)
	if err != nil {
		return nil, err
	}
	var describing []*cdp.Reply[dom.DescribeNodeResult]
	for _, host := range hosts {
		describing = append(
			describing,
			cdp.Send(r.session, dom.DescribeNode, dom.DescribeNodeParams{BackendNodeID: host, Depth: new(int64(0))}),
		)
	}
	for _, reply := range describing {
		described, err := await(ctx, r.tab, reply)
		if !isClosed(reply.Done()) {
			return nil, err
		}
		if err == nil && len(described.Node.ShadowRoots) > 0 &&
			described.Node.ShadowRoots[0].ShadowRootType == "closed" {
			roots = append(roots, dom.ResolveNodeParams{BackendNodeID: described.Node.ShadowRoots[0].BackendNodeID})
		}
	}
	return roots, nil
}
