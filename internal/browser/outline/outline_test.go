package outline

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"
)

func randomLines(r *rand.Rand) []Line {
	lines := make([]Line, 1+r.IntN(400))
	for i := range lines {
		lines[i].Text = "text: " + strings.Repeat([]string{"a", "日", "😀"}[r.IntN(3)], 1<<r.IntN(11))
		if r.IntN(2) == 0 {
			lines[i].Text += fmt.Sprintf(" [ref=e%d]", r.Int())
		}
		if r.IntN(8) == 0 {
			lines[i].Flags = Flags(r.IntN(16))
		}
		if i > 0 {
			lines[i].Depth = max(0, lines[i-1].Depth+1-r.IntN(3))
		}
	}
	return lines
}

func TestEveryViewKeepsToItsBudgetAndSaysWhatItLeftOut(t *testing.T) {
	const header = "url: x\n"
	for seed := range uint64(300) {
		r := rand.New(rand.NewPCG(seed, 1))
		lines, budget := randomLines(r), MinBudget+r.IntN(DefaultBudget)
		before := slices.Concat(lines[:len(lines)/2], randomLines(r)[:1])
		for name, text := range map[string]string{
			"Fit":   Fit(header, lines, budget),
			"Found": Found(header, lines, budget),
			"Diff":  Diff(header, before, lines, budget),
		} {
			if length(text) > budget || !utf8.ValidString(text) {
				t.Errorf(
					"seed %d: %s gave %d characters for a budget of %d",
					seed,
					name,
					length(text),
					budget,
				)
			}
		}
		if text := Fit(header, lines, budget); text != header+Render(lines) &&
			!strings.Contains(text, "not shown") {
			t.Errorf("seed %d: lines were left out in silence", seed)
		}
	}
}

func TestLinesThatStayAreEqualAndInOrder(t *testing.T) {
	for seed := range uint64(300) {
		r := rand.New(rand.NewPCG(seed, 2))
		before := randomLines(r)
		after, edits := slices.Clone(before), r.IntN(4)
		for range edits {
			after = slices.Insert(after, r.IntN(len(after)), Line{Text: fmt.Sprint("new ", r.Int())})
		}
		last := [2]int{-1, -1}
		pairs := common(before, after)
		for _, pair := range pairs {
			if pair[0] <= last[0] || pair[1] <= last[1] || before[pair[0]] != after[pair[1]] {
				t.Fatalf("seed %d: %v after %v", seed, pair, last)
			}
			last = pair
		}
		if lost := len(before) - len(pairs); lost > 4*edits {
			t.Errorf("seed %d: %d insertions made %d lines look changed", seed, edits, lost)
		}
	}
}
