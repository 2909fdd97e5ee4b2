package outline

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"
)

const (
	// footerRoom is kept for the last line, and gapCost for each mark of a gap, beside its indent.
	footerRoom = 240
	gapCost    = len("- … 1234567 lines not shown\n")
)

// A selection is the lines that have been chosen so far, each with its ancestors.
type selection struct {
	lines  []Line
	parent []int
	chosen []bool
	room   int
	// gaps is set if a run of lines that were left out gets a mark.
	gaps bool
	// prefixes go before the lines, if there are any.
	prefixes []string
}

func newSelection(header string, lines []Line, budget int) *selection {
	s := &selection{
		lines:  slices.Clone(lines),
		parent: parents(lines),
		chosen: make([]bool, len(lines)),
		room:   math.MaxInt / 2,
	}
	if budget > 0 {
		s.room = budget - length(header) - footerRoom
		for i, line := range lines { // no single line may take the whole budget
			s.lines[i] = line.shortened(s.room / 4)
		}
	}
	return s
}

// add chooses a line if it fits, and reports whether it is now chosen.
func (s *selection) add(i int) bool {
	var needed []int
	cost := 0
	for at := i; at >= 0 && !s.chosen[at]; at = s.parent[at] {
		needed = append(needed, at)
		cost += s.lines[at].cost()
		if s.prefixes != nil {
			cost += len(s.prefixes[at])
		}
		// A line with no chosen neighbour splits a gap in two.
		if s.gaps && (at == 0 || !s.chosen[at-1]) && (at+1 == len(s.lines) || !s.chosen[at+1]) {
			cost += gapCost + 2*s.lines[at].Depth + 2
		}
	}
	if cost > s.room {
		return false
	}
	s.room -= cost
	for _, at := range needed {
		s.chosen[at] = true
	}
	return true
}

// render returns the chosen lines, and counts the rest.
func (s *selection) render(header string) (text string, omitted int) {
	var out strings.Builder
	out.WriteString(header)
	run := 0
	for i := 0; i <= len(s.lines); i++ {
		if i < len(s.lines) && !s.chosen[i] {
			run++
			continue
		}
		if run > 0 && s.gaps {
			depth := 0
			if i < len(s.lines) {
				depth = s.lines[i].Depth
			}
			Line{Text: "… " + plural(run, "line") + " not shown", Depth: depth}.write(&out, "")
		}
		omitted, run = omitted+run, 0
		if i < len(s.lines) {
			prefix := ""
			if s.prefixes != nil {
				prefix = s.prefixes[i]
			}
			s.lines[i].write(&out, prefix)
		}
	}
	return strings.TrimSuffix(out.String(), "\n"), omitted
}

// Fit returns the header and as many lines as fit the budget, or all if that is zero.
// An open dialog comes first, then the viewport, then what is nearest to it.
func Fit(header string, lines []Line, budget int) string {
	text, _ := fit(
		header,
		lines,
		budget,
		"For more, scroll, or use snapshot({ find: 'text' }), locator.snapshot() or snapshot({ full: true }).",
	)
	return text
}

// fit is Fit with the advice to give if something is left out. It also marks the lines that it
// chose.
func fit(header string, lines []Line, budget int, advice string) (text string, chosen []bool) {
	if len(lines) == 0 {
		return header + "(the page is empty)", nil
	}
	total := length(header)
	for i := 0; i < len(lines) && total <= budget; i++ {
		total += lines[i].cost()
	}
	if budget == 0 || total <= budget {
		return header + Render(lines), slices.Repeat([]bool{true}, len(lines))
	}
	s := newSelection(header, lines, budget)
	s.gaps = true
	s.room -= gapCost
	for _, i := range byImportance(lines) {
		if !s.add(i) {
			break
		}
	}
	text, omitted := s.render(header)
	if omitted == 0 {
		return text + fmt.Sprintf("\n(The ends of long lines are not shown. %s)", advice), s.chosen
	}
	return text + fmt.Sprintf("\n(%d of %d lines not shown. %s)", omitted, len(lines), advice), s.chosen
}

func byImportance(lines []Line) []int {
	// The distance from the viewport, in lines. Readers go down, so up counts as further.
	const up = 4
	distance := make([]int, len(lines))
	anchors := func(i int) bool {
		leaf := i+1 == len(lines) || lines[i+1].Depth <= lines[i].Depth
		return leaf && lines[i].Flags&(InViewport|Pinned) == InViewport
	}
	last := -1 // with nothing in the viewport, the top of the page is nearest
	for i := range lines {
		if anchors(i) {
			last = -up * len(lines)
		}
	}
	for i := range lines {
		if anchors(i) {
			last = i
		}
		distance[i] = i - last
	}
	next := 2 * up * len(lines)
	for i := len(lines) - 1; i >= 0; i-- {
		if anchors(i) {
			next = i
		}
		distance[i] = min(distance[i], up*(next-i))
		switch {
		case lines[i].Flags&InDialog != 0 && lines[i].Flags&InViewport != 0:
			distance[i] = -2
		case lines[i].Flags&InDialog != 0:
			distance[i] = -1
		case lines[i].Flags&InViewport != 0:
			distance[i] = 0
		}
	}
	order := make([]int, len(lines))
	for i := range order {
		order[i] = i
	}
	slices.SortStableFunc(order, func(a, b int) int { return cmp.Compare(distance[a], distance[b]) })
	return order
}

// contextLines is the size of a group, such as a card or a row, that is shown whole when a line in
// it matches.
const contextLines = 12

// Found returns the lines that a search matched, with their ancestors and their neighbours.
func Found(header string, lines []Line, budget int) string {
	s := newSelection(header, lines, budget)
	var matches []int
	for i, line := range lines {
		if line.Flags&Matched != 0 {
			matches = append(matches, i)
		}
	}
	if len(matches) == 0 {
		return header + "(no line matches. The text may be hidden, not loaded yet, or worded otherwise.)"
	}
	shown := 0
	for shown < len(matches) && s.add(matches[shown]) {
		shown++
	}
	end := func(i int) int {
		j := i + 1
		for j < len(lines) && j <= i+contextLines && lines[j].Depth > lines[i].Depth {
			j++
		}
		return j
	}
	for _, i := range matches[:shown] {
		from, to := i, end(i)
		if p := s.parent[i]; p >= 0 && end(p)-p <= contextLines {
			from, to = p, end(p)
			// A heading's section follows it.
		} else if strings.HasPrefix(lines[i].Text, "heading") {
			for to < len(lines) && to <= i+contextLines && lines[to].Depth >= lines[i].Depth &&
				!strings.HasPrefix(lines[to].Text, "heading") {
				to++
			}
		} else if to == i+1 && !strings.Contains(lines[i].Text, "[ref=") { // a label's control is often its neighbour
			from, to = max(i-1, 0), min(i+2, len(lines))
		}
		for at := from; at < to; at++ {
			s.add(at)
		}
	}
	text, _ := s.render(header)
	if shown < len(matches) {
		return text + fmt.Sprintf(
			"\n(%s; %d not shown. Search for more exact text, or raise maxChars.)",
			plural(len(matches), "match"),
			len(matches)-shown,
		)
	}
	return text + fmt.Sprintf("\n(%s; the rest of the page is not shown.)", plural(len(matches), "match"))
}
