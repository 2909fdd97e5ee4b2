package outline

import (
	"fmt"
	"slices"
	"sort"
	"strings"
)

// Diff returns what changed between two snapshots: lines marked + and -, beneath
// the unmarked ones that they are inside. If little is the same, it returns Fit of the new one.
func Diff(header string, before, after []Line, budget int) string {
	kept := common(before, after)
	if len(kept) == len(before) && len(kept) == len(after) {
		return header + "(nothing has changed since the last snapshot)"
	}
	if removed := len(before) - len(kept); removed > len(after) || removed > 4*len(kept) {
		return Fit(header+"(most of the page has changed, so this is a whole snapshot)\n", after, budget)
	}

	var merged []Line
	var prefixes []string
	add := func(lines []Line, prefix string) {
		for _, line := range lines {
			merged, prefixes = append(merged, line), append(prefixes, prefix)
		}
	}
	i, j := 0, 0
	for _, pair := range append(kept, [2]int{len(before), len(after)}) {
		add(before[i:pair[0]], "- ")
		add(after[j:pair[1]], "+ ")
		add(after[pair[1]:min(pair[1]+1, len(after))], "  ")
		i, j = pair[0]+1, pair[1]+1
	}

	s := newSelection(header, merged, budget)
	s.prefixes = prefixes
	missed := 0
	for _, mark := range []string{"+ ", "- "} { // what is there now matters more than what was
		full := false
		for at, prefix := range prefixes {
			if prefix != mark {
				continue
			}
			if full = full || !s.add(at); full && !s.chosen[at] {
				missed++
			}
		}
	}
	// A control with no name, such as the checkbox of a row, is known by the text after it.
	for at, prefix := range prefixes {
		if next := at + 1; prefix == "+ " && s.chosen[at] && next < len(merged) && isNameless(merged[at]) && merged[next].Depth == merged[at].Depth {
			s.add(next)
		}
	}
	text, _ := s.render(header)
	if missed > 0 {
		text += fmt.Sprintf("\n(%s not shown. Use snapshot({ find: 'text' }) or snapshot({ full: true }).)", plural(missed, "changed line"))
	}
	return text
}

func isNameless(l Line) bool {
	return strings.Contains(l.Text, "[ref=") && !strings.Contains(l.Text, `"`)
}

// A lineKey is what makes two lines the same. Gaining a first child adds a colon, which is no change.
type lineKey struct {
	text  string
	depth int
}

func keysOf(lines []Line) []lineKey {
	keys := make([]lineKey, len(lines))
	for i, line := range lines {
		keys[i] = lineKey{strings.TrimSuffix(line.Text, ":"), line.Depth}
	}
	return keys
}

// common returns pairs of indexes of the lines that stayed, in order.
func common(before, after []Line) [][2]int {
	return align(keysOf(before), keysOf(after), 0, 0, 16)
}

// align is a patience diff: lines that occur once on each side, as any with a ref
// does, anchor the rest. It takes near-linear time, which a page cannot spoil.
func align(a, b []lineKey, offsetA, offsetB, depth int) (pairs [][2]int) {
	start := 0
	for ; start < len(a) && start < len(b) && a[start] == b[start]; start++ {
		pairs = append(pairs, [2]int{offsetA + start, offsetB + start})
	}
	endA, endB := len(a), len(b)
	for endA > start && endB > start && a[endA-1] == b[endB-1] {
		endA, endB = endA-1, endB-1
	}
	if depth > 0 && endA > start && endB > start {
		i, j := start, start
		anchors := uniqueInOrder(a[start:endA], b[start:endB])
		for _, anchor := range anchors {
			x, y := start+anchor[0], start+anchor[1]
			pairs = append(append(pairs, align(a[i:x], b[j:y], offsetA+i, offsetB+j, depth-1)...), [2]int{offsetA + x, offsetB + y})
			i, j = x+1, y+1
		}
		if len(anchors) > 0 {
			pairs = append(pairs, align(a[i:endA], b[j:endB], offsetA+i, offsetB+j, depth-1)...)
		}
	}
	for ; endA < len(a); endA, endB = endA+1, endB+1 {
		pairs = append(pairs, [2]int{offsetA + endA, offsetB + endB})
	}
	return pairs
}

// uniqueInOrder returns the longest run, in order on both sides, of lines that each side has once.
func uniqueInOrder(a, b []lineKey) [][2]int {
	once := func(keys []lineKey) map[lineKey]int {
		at := make(map[lineKey]int, len(keys))
		for i, key := range keys {
			if _, seen := at[key]; seen {
				i = -1
			}
			at[key] = i
		}
		return at
	}
	inA, inB := once(a), once(b)
	var pairs [][2]int
	var previous, tails []int // the pair before each in its run; the last pair of the best run of each length
	for i, key := range a {
		j, found := inB[key]
		if !found || j < 0 || inA[key] < 0 {
			continue
		}
		size := sort.Search(len(tails), func(n int) bool { return pairs[tails[n]][1] > j })
		if previous = append(previous, -1); size > 0 {
			previous[len(pairs)] = tails[size-1]
		}
		if size == len(tails) {
			tails = append(tails, 0)
		}
		tails[size], pairs = len(pairs), append(pairs, [2]int{i, j})
	}
	var run [][2]int
	if len(tails) > 0 {
		for at := tails[len(tails)-1]; at >= 0; at = previous[at] {
			run = append(run, pairs[at])
		}
	}
	slices.Reverse(run)
	return run
}
