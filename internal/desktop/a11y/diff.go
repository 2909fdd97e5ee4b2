package a11y

import (
	"fmt"
	"slices"
	"strings"
)

const (
	// maxRemovedListed is how many removed rows are described. More are given by their indexes alone.
	maxRemovedListed = 8
	// A changed text loses its unchanged start if that has minSkippedText characters.
	minSkippedText = 200
	contextChars   = 40
)

// diff lists the rows that were added, changed and removed.
func diff(before, after []row, acted bool) string {
	old := map[int]row{}
	for _, r := range printedRows(before) {
		old[r.Index] = r
	}
	isOld := func(r row) bool {
		_, was := old[r.Index]
		return was
	}

	printed := printedRows(after)
	var lines []string
	for rest := printed; len(rest) > 0; {
		count := 1
		if r := rest[0]; !isOld(r) {
			added := slices.IndexFunc(rest, isOld)
			if added < 0 {
				added = len(rest)
			}
			var line string
			line, count = nextLine(rest[:added])
			lines = append(lines, "+ "+line)
		} else if old[r.Index].line != r.line {
			lines = append(lines, "~ "+changedLine(old[r.Index], r))
		}
		rest = rest[count:]
	}
	for _, r := range printed {
		delete(old, r.Index)
	}
	lines = append(
		lines,
		removedLines(slices.DeleteFunc(printedRows(before), func(r row) bool { return !isOld(r) }))...)

	switch {
	case len(lines) > maxRows:
		return render(after)
	case len(lines) == 0 && acted:
		lines = []string{"[effect_evidence unchanged]"}
	case len(lines) == 0:
		lines = []string{"no changes"}
	}
	return fmt.Sprintf("elements (%d), changes only:\n%s", len(printed), strings.Join(lines, "\n"))
}

// changedLine returns a row's line, without the start of a long text if that is as it was.
func changedLine(before, after row) string {
	if before.Value == nil || after.Value == nil || after.cell != nil {
		return after.line
	}
	was, now := []rune(*before.Value), []rune(*after.Value)
	same := 0
	for same < min(len(was), len(now)) && was[same] == now[same] {
		same++
	}
	if same < minSkippedText {
		return after.line
	}
	after.Value = new("…" + string(now[same-contextChars:]))
	return after.format()
}

func removedLines(removed []row) (lines []string) {
	var names []string
	for _, r := range removed {
		lines = append(lines, "- "+sanitize(r.line, 80))
		if r.cell != nil {
			names = append(names, r.cell.String())
		} else {
			names = append(names, fmt.Sprintf("[%d]", r.Index))
		}
	}
	if len(removed) > maxRemovedListed {
		return []string{"- " + strings.Join(names, " ")}
	}
	return lines
}
