package cdpdriver

// No script can reach a closed shadow root, but CDP's DOM.performSearch looks inside them. Every hit
// of the query ":host > :first-child" is inside a shadow root, and the injected script can climb from
// the hit to that root.
//
// The search also hits open roots, other frames and plain text. Fetching hits is slow, so they are
// fetched only when the number that the script cannot explain has changed.

import (
	"slices"

	protocol "github.com/chromedp/cdproto/cdp"
	"github.com/chromedp/cdproto/dom"
	"github.com/chromedp/cdproto/runtime"

	"wheelhouse/internal/browser/driver"
	"wheelhouse/internal/browser/injected"
	"wheelhouse/internal/cdp"
)

const (
	// maxRootHits bounds the work that a page full of shadow roots can cause.
	maxRootHits = 10_000
	// hitsPerCall bounds the arguments of one call of the injected script.
	hitsPerCall = 1000
	// rootsObjectGroup holds the objects of one search.
	rootsObjectGroup = "wheelhouse-roots"
)

// rootCounts is what the injected script knows of its document's shadow roots.
type rootCounts struct {
	// Roots counts the roots that hold an element, and Closed counts all closed roots.
	Roots  int `json:"roots"`
	Closed int `json:"closed"`
	// Suspects counts custom elements that may have a closed root with only text, which the search misses.
	Suspects int `json:"suspects"`
}

var (
	// opCountRoots walks the whole document. opCountSuspects is quicker, and assumes that it has no roots.
	opCountRoots    = injected.NewOp[injected.None, rootCounts]("countRoots")
	opCountSuspects = injected.NewOp[injected.None, rootCounts]("countSuspects")
	// opLearnRoots takes nodes, and remembers the roots that they are in.
	opLearnRoots   = injected.NewOp[injected.None, rootCounts]("learnRoots")
	opFindSuspects = injected.NewOp[injected.None, injected.Nodes]("findSuspects")
)

func (w *world) HasShadowRoots() bool { return w.hasShadowRoots.Load() }

func (w *world) countRoots(
	waiter driver.Waiter, op injected.Op[injected.None, rootCounts], nodes ...runtime.RemoteObjectID,
) (rootCounts, error) {
	envelope, err := w.callWithObjects(waiter, op.Request(injected.None{}), nodes...)
	if err != nil {
		return rootCounts{}, err
	}
	return injected.Decode[rootCounts](envelope)
}

// FindClosedShadowRoots implements driver.World.
func (w *world) FindClosedShadowRoots(waiter driver.Waiter) (foundNew bool, err error) {
	t := w.target
	if err := waiter.Ready(); err != nil {
		return false, err
	}
	// A search ends by disabling the DOM domain, which would void the node ids of another search.
	unlock, err := t.searching.Lock(waiter.Context())
	if err != nil {
		return false, err
	}
	defer unlock()
	cdp.Send(t.session, dom.GetDocument, dom.GetDocumentParams{Depth: new(int64(0))}).Forget()
	defer func() { cdp.Send(t.session, dom.Disable, cdp.None{}).Forget() }()

	search, before, err := w.searchAndCount(waiter)
	if err != nil {
		return false, err
	}
	hits := int(search.ResultCount)
	hasChanged := w.unexplainedHits != hits-before.Roots
	if !hasChanged && before.Suspects == 0 {
		return false, nil
	}

	var nodes []dom.ResolveNodeParams
	if hasChanged && hits > 0 {
		params := dom.GetSearchResultsParams{SearchID: search.SearchID, ToIndex: int64(min(hits, maxRootHits))}
		results, err := call(waiter, t, dom.GetSearchResults, params)
		if err != nil {
			return false, driver.ErrNavigated
		}
		for _, id := range results.NodeIDs {
			nodes = append(nodes, dom.ResolveNodeParams{NodeID: id})
		}
	}
	if before.Suspects > 0 {
		w.hasShadowRoots.Store(true)
		roots, err := w.closedRootsOfSuspects(waiter)
		if err != nil {
			return false, err
		}
		nodes = append(nodes, roots...)
	}
	after, err := w.showNodesToScript(waiter, nodes, before)
	if err != nil {
		return false, err
	}
	w.unexplainedHits = hits - after.Roots
	return after.Closed > before.Closed, nil
}

// searchAndCount runs the search, and in the same round trip asks the script what it knows.
func (w *world) searchAndCount(waiter driver.Waiter) (search dom.PerformSearchResult, known rootCounts, err error) {
	searching := send(w.target, dom.PerformSearch, dom.PerformSearchParams{Query: ":host > :first-child"})
	hadRoots := w.hasShadowRoots.Load()
	op := opCountSuspects
	if hadRoots {
		op = opCountRoots
	}
	known, err = w.countRoots(waiter, op)
	if err != nil {
		return search, known, err
	}
	search, err = driver.Await(waiter, searching)
	if err != nil {
		return search, known, err
	}
	w.hasShadowRoots.Store(search.ResultCount > 0)
	if !hadRoots && search.ResultCount > 0 {
		known, err = w.countRoots(waiter, opCountRoots)
	}
	return search, known, err
}

func (w *world) closedRootsOfSuspects(waiter driver.Waiter) (roots []dom.ResolveNodeParams, err error) {
	hosts, _, err := w.FindNodes(waiter, opFindSuspects.Request(injected.None{}))
	if err != nil {
		return nil, err
	}
	var replies []driver.Reply[dom.DescribeNodeResult]
	for _, host := range hosts {
		params := dom.DescribeNodeParams{BackendNodeID: protocol.BackendNodeID(host), Depth: new(int64(0))}
		replies = append(replies, send(w.target, dom.DescribeNode, params))
	}
	for _, reply := range replies {
		described, err := driver.Await(waiter, reply)
		if !isClosed(reply.Done()) {
			return nil, err
		}
		if err != nil || len(described.Node.ShadowRoots) == 0 { // the element may have been removed
			continue
		}
		if root := described.Node.ShadowRoots[0]; root.ShadowRootType == "closed" {
			roots = append(roots, dom.ResolveNodeParams{BackendNodeID: root.BackendNodeID})
		}
	}
	return roots, nil
}

// showNodesToScript passes nodes to opLearnRoots, and returns the counts afterwards.
func (w *world) showNodesToScript(
	waiter driver.Waiter, nodes []dom.ResolveNodeParams, counts rootCounts,
) (_ rootCounts, err error) {
	defer w.target.releaseObjectGroup(rootsObjectGroup)
	var replies []driver.Reply[dom.ResolveNodeResult]
	for _, params := range nodes {
		params.ExecutionContextID = w.id
		params.ObjectGroup = rootsObjectGroup
		replies = append(replies, send(w.target, dom.ResolveNode, params))
	}
	var objects []runtime.RemoteObjectID
	for _, reply := range replies {
		resolved, err := driver.Await(waiter, reply)
		if !isClosed(reply.Done()) {
			return counts, err
		}
		if err == nil && resolved.Object.ObjectID != "" { // a hit in another frame does not resolve here
			objects = append(objects, resolved.Object.ObjectID)
		}
	}
	for batch := range slices.Chunk(objects, hitsPerCall) {
		counts, err = w.countRoots(waiter, opLearnRoots, batch...)
		if err != nil {
			return counts, err
		}
	}
	return counts, nil
}
