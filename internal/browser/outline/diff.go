package outline

import (
	"fmt"
	"slices"
	"sort"
	"strings"
)

// Diff returns what changed between two snapshots: lines marked + and -, under their unmarked
// ancestors. If little is the same, it returns Fit of the new snapshot.
func Diff(header string, before, after []Line, budget int) string {
	kept := common(before, after)
	if len(kept) == len(before) && len(kept) == len(after) {
		return header + "(nothing has changed since the last snapshot)"
	}
	if gone := len(before) - len(kept); gone > len(after) || gone > 4*len(kept) {
		return Fit(
			header+"(most of the page has changed, so this is a whole snapshot)\n", after, budget,
		)
	}

	var d diff
	i, j := 0, 0
	for _, pair := range append(kept, [2]int{len(before), len(after)}) {
		d.add(before[i:pair[0]], removed, -1)
		d.add(after[j:pair[1]], added, j)
		d.add(after[pair[1]:min(pair[1]+1, len(after))], stayed, pair[1])
		i, j = pair[0]+1, pair[1]+1
	}
	text, _ := d.render(header, budget, "Use snapshot({ find: 'text' }) or snapshot({ full: true }).")
	return text
}

// The prefixes of a diff's lines.
const (
	added   = "+ "
	removed = "- "
	stayed  = "  "
)

// A diff is the lines of two snapshots, merged.
type diff struct {
	lines    []Line
	prefixes []string
	// source has each line's index in the new snapshot, or -1.
	source []int
}

// add appends a run of lines. First is the index of the first in the new snapshot, or -1.
func (d *diff) add(lines []Line, prefix string, first int) {
	for i, line := range lines {
		source := -1
		if first >= 0 {
			source = first + i
		}
		d.lines = append(d.lines, line)
		d.prefixes = append(d.prefixes, prefix)
		d.source = append(d.source, source)
	}
}

// render lays out as many changed lines as fit, and marks those that it chose.
func (d *diff) render(header string, budget int, advice string) (text string, chosen []bool) {
	s := newSelection(header, d.lines, budget)
	s.prefixes = d.prefixes
	missed := 0
	for _, mark := range []string{added, removed} { // what is there now matters more than what was
		full := false
		for at, prefix := range d.prefixes {
			if prefix != mark {
				continue
			}
			full = full || !s.add(at)
			if full && !s.chosen[at] {
				missed++
			}
		}
	}
	// A control with no name, such as the checkbox of a row, is known by the text after it.
	for at, line := range d.lines[:max(len(d.lines)-1, 0)] {
		if d.prefixes[at] == added && s.chosen[at] && isNameless(line) &&
			d.lines[at+1].Depth == line.Depth {
			s.add(at + 1)
		}
	}
	text, _ = s.render(header)
	if missed > 0 {
		text += fmt.Sprintf("\n(%s not shown. %s)", plural(missed, "changed line"), advice)
	}
	return text, s.chosen
}

func isNameless(l Line) bool {
	return strings.Contains(l.Text, "[ref=") && !strings.Contains(l.Text, `"`) &&
		!strings.HasPrefix(l.Text, "row [ref=")
}

// A lineKey is what makes two lines the same. Gaining a first child adds a colon, which is no
// change.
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
			pairs = append(
				append(pairs, align(a[i:x], b[j:y], offsetA+i, offsetB+j, depth-1)...),
				[2]int{offsetA + x, offsetB + y},
			)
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
		previous = append(previous, -1)
		if size > 0 {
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
