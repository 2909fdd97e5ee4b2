package outline

import (
	"hash/maphash"
	"regexp"
	"slices"
	"strings"
)

const lookAdvice = "For more, scroll, or use look({ find: 'text' }), locator.look() or look({ full: true })."

const (
	// minFoldedLines is the least that folding a menu must save.
	minFoldedLines = 3
	// maxMenuLines bounds a Menus. When it is full it starts afresh, so that menus are shown again.
	maxMenuLines = 20_000
)

// A Page is a page as one look read it.
type Page struct {
	// Header has the page's URL and title. Note is shown even if nothing has changed.
	Header, Note string
	// Pages with the same Site can share menus. Looks with the same Document can be compared.
	Site, Document string
	Lines          []Line
	Budget         int
	// All asks for neither a diff nor folded menus, and NoDiff only for no diff.
	All, NoDiff bool
}

// LastLook is what the last look at a tab read. The zero value is that of a new tab.
type LastLook struct {
	header, document string
	lines            []Line
	// shown marks the lines that this or an earlier look showed.
	shown  []bool
	budget int
}

// Menus is the set of lines that looks have shown in menus, headers and footers. The zero value is
// empty.
type Menus struct{ shown map[uint64]bool }

var (
	menuSeed = maphash.MakeSeed()
	refMark  = regexp.MustCompile(` ?\[ref=\w+\]`)
)

// menuKey is the same for a line of a menu on every page of a site.
func menuKey(site string, menu, line Line) uint64 {
	head, _, _ := strings.Cut(menu.Text, " [ref=")
	text := strings.TrimSuffix(refMark.ReplaceAllString(line.Text, ""), ":")
	return maphash.Comparable(menuSeed, [3]string{
		site,
		head,
		strings.Replace(text, " [current]", "", 1),
	})
}

// end returns the index after the last line that is beneath line i.
func end(lines []Line, i int) int {
	j := i + 1
	for j < len(lines) && lines[j].Depth > lines[i].Depth {
		j++
	}
	return j
}

func (m *Menus) remember(site string, lines []Line, shown []bool) {
	if m.shown == nil || len(m.shown) > maxMenuLines {
		m.shown = map[uint64]bool{}
	}
	for i, menu := range lines {
		if menu.Flags&Menu == 0 {
			continue
		}
		for j, last := i+1, end(lines, i); j < last && len(m.shown) <= maxMenuLines; j++ {
			if shown[j] {
				m.shown[menuKey(site, menu, lines[j])] = true
			}
		}
	}
}

// A view is the lines to lay out for a page, in which some menus may be folded.
type view struct {
	lines []Line
	// source has the index in the page of each of lines.
	source []int
}

func (v *view) add(line Line, source int) {
	v.lines = append(v.lines, line)
	v.source = append(v.source, source)
}

// foldMenus replaces a menu with one line if at least two thirds of it can be omitted. The lines
// that cannot be omitted follow that line.
func foldMenus(lines []Line, how string, canOmit func(menu, line int) bool) view {
	v := view{lines: make([]Line, 0, len(lines)), source: make([]int, 0, len(lines))}
	for i := 0; i < len(lines); i++ {
		menu := lines[i]
		if menu.Flags&Menu == 0 || menu.Flags&InDialog != 0 {
			v.add(menu, i)
			continue
		}
		last := end(lines, i)
		var rest []int
		for j := i + 1; j < last; j++ {
			if !canOmit(i, j) {
				rest = append(rest, j)
			}
		}
		omitted := last - i - 1 - len(rest)
		if omitted < minFoldedLines || omitted < 2*len(rest) {
			v.add(menu, i)
			continue
		}
		menu.Text += " " + plural(omitted, "line") + " " + how
		if !strings.Contains(lines[i].Text, `"`) {
			menu.Text += firstNames(lines[i+1 : last])
		}
		if len(rest) > 0 {
			menu.Text += ", and:"
		}
		v.add(menu, i)
		for _, j := range rest {
			line := lines[j]
			line.Depth = menu.Depth + 1
			v.add(line, j)
		}
		i = last - 1
	}
	return v
}

var shortName = regexp.MustCompile(`^\w+ ("[^"\\]{1,30}")`)

// firstNames tells which menu a nameless one is, by the first two names in it.
func firstNames(lines []Line) string {
	var names []string
	for _, line := range lines {
		if match := shortName.FindStringSubmatch(line.Text); match != nil {
			names = append(names, match[1])
		}
		if len(names) == 2 {
			return " (" + strings.Join(names, ", ") + "…)"
		}
	}
	return ""
}

// Whole returns as much of a page as fits its budget.
func Whole(page Page) string {
	text, _ := fit(page.Header+page.Note, page.Lines, page.Budget, lookAdvice)
	return text
}

// Short is Whole with every menu folded.
func Short(page Page) string {
	folded := foldMenus(page.Lines, "not shown", func(int, int) bool { return true })
	text, _ := fit(page.Header, folded.lines, page.Budget, "page.look() shows more.")
	return text
}

// Look returns what is new in a page: its changes since the last look or, if that is no shorter,
// the whole page with the menus that were already shown folded. It updates last and menus.
func Look(page Page, last *LastLook, menus *Menus) string {
	var kept [][2]int
	sameDocument := last.document == page.Document && last.lines != nil
	if sameDocument {
		kept = common(last.lines, page.Lines)
	}
	// old marks the lines that were there at the last look, and shown those of them that a look has
	// shown.
	old, shown := make([]bool, len(page.Lines)), make([]bool, len(page.Lines))
	scrolledToUnseen := false
	for _, pair := range kept {
		old[pair[1]], shown[pair[1]] = true, last.shown[pair[0]]
		cameIntoView := page.Lines[pair[1]].Flags&^last.lines[pair[0]].Flags&InViewport != 0
		scrolledToUnseen = scrolledToUnseen || cameIntoView && !last.shown[pair[0]]
	}

	hasRoomForUnseen := page.Budget > last.budget && slices.Contains(last.shown, false)
	canDiff := sameDocument && !page.All && !page.NoDiff && !scrolledToUnseen && !hasRoomForUnseen
	var text string
	var nowShown []bool
	if canDiff {
		text, nowShown = changes(page, last, kept)
	}
	if !canDiff || len(text) > len(page.Header)+len(page.Note)+len(unchanged) {
		whole, wholeShown := withoutKnownMenus(page, func(menu, i int) bool {
			isNews := sameDocument && !old[i] || strings.Contains(page.Lines[i].Text, " [current]")
			return !page.All && !isNews &&
				menus.shown[menuKey(page.Site, page.Lines[menu], page.Lines[i])]
		})
		if !canDiff || len(whole) <= len(text) {
			text, nowShown = whole, wholeShown
		}
	}

	menus.remember(page.Site, page.Lines, nowShown)
	for i := range shown {
		shown[i] = shown[i] || nowShown[i]
	}
	*last = LastLook{
		header:   page.Header,
		document: page.Document,
		lines:    page.Lines,
		shown:    shown,
		budget:   page.Budget,
	}
	return text
}

// withoutKnownMenus lays out a page, and marks the lines that it showed or had no need to.
func withoutKnownMenus(page Page, isKnown func(menu, line int) bool) (text string, shown []bool) {
	folded := foldMenus(page.Lines, "as shown before", isKnown)
	text, chosen := fit(page.Header+page.Note, folded.lines, page.Budget, lookAdvice)
	shown = slices.Repeat([]bool{true}, len(page.Lines))
	for i, source := range folded.source {
		shown[source] = chosen[i]
	}
	return text, shown
}

const (
	unchanged = "(nothing has changed since the last look)"
	// maxGoneLines is how many lines in a row are listed as gone. The rest are counted.
	maxGoneLines = 3
)

// changes lays out a diff, and marks the page's lines that it showed. A line that has changed but
// kept its ref is shown only as it is now.
func changes(page Page, last *LastLook, kept [][2]int) (text string, shown []bool) {
	header := page.Note
	if page.Header != last.header {
		header = page.Header + page.Note
	}
	shown = make([]bool, len(page.Lines))
	if len(kept) == len(last.lines) && len(kept) == len(page.Lines) {
		if page.Header != last.header {
			return header + "(nothing else has changed since the last look)", shown
		}
		return header + unchanged, shown
	}

	var d diff
	i, j := 0, 0
	for _, pair := range append(kept, [2]int{len(last.lines), len(page.Lines)}) {
		d.add(goneLines(last.lines[i:pair[0]], page.Lines[j:pair[1]]), removed, -1)
		d.add(page.Lines[j:pair[1]], added, j)
		d.add(page.Lines[pair[1]:min(pair[1]+1, len(page.Lines))], stayed, pair[1])
		i, j = pair[0]+1, pair[1]+1
	}
	text, chosen := d.render(
		header+"(changes since the last look)\n",
		page.Budget,
		"Use look({ find: 'text' }) or look({ full: true }).",
	)
	for at, source := range d.source {
		if source >= 0 {
			shown[source] = chosen[at]
		}
	}
	return text, shown
}

// goneLines returns the lines to list as removed, from a run of lines that others have replaced.
func goneLines(before, after []Line) (gone []Line) {
	if len(before) == 0 {
		return nil
	}
	// A line has not gone if its ref is on a new one, or if it was only drawn again with new refs.
	refs, texts := map[string]bool{}, map[string]bool{}
	for _, line := range after {
		refs[refMark.FindString(line.Text)] = true
		texts[refMark.ReplaceAllString(line.Text, "")] = true
	}
	for _, line := range before {
		ref := refMark.FindString(line.Text)
		line.Text = refMark.ReplaceAllString(line.Text, "") // the old refs can no longer be used
		if ref == "" || !refs[ref] && !texts[line.Text] {
			gone = append(gone, line.shortened(200))
		}
	}
	if more := len(gone) - maxGoneLines; more > 1 {
		gone = append(
			gone[:maxGoneLines],
			Line{Text: "… and " + plural(more, "more line"), Depth: gone[maxGoneLines].Depth},
		)
	}
	return gone
}
