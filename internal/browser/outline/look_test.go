package outline

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
)

func TestALookKeepsToItsBudget(t *testing.T) {
	seeds := uint64(100)
	if testing.Short() {
		seeds = 20
	}
	for seed := range seeds {
		r := rand.New(rand.NewPCG(seed, 3))
		var last LastLook
		var menus Menus
		lines := randomLines(r)
		for range 4 {
			lines = slices.Concat(lines[:r.IntN(len(lines))+1], randomLines(r))
			lines[r.IntN(len(lines))].Flags |= Menu
			page := Page{
				Header:   "url: x\n",
				Document: fmt.Sprint(r.IntN(2)),
				Lines:    lines,
				Budget:   MinBudget + r.IntN(DefaultBudget),
			}
			for _, text := range []string{Look(page, &last, &menus), Short(page)} {
				if length(text) > page.Budget {
					t.Errorf("seed %d: %d characters for a budget of %d", seed, length(text), page.Budget)
				}
			}
		}
	}
}

// Each line is a word that is on no other. A line of a menu may have been shown on any page, and
// any other line must have been shown in its own document.
func TestEveryLineIsShownByThisLookOrAnEarlierOne(t *testing.T) {
	for seed := range uint64(200) {
		r := rand.New(rand.NewPCG(seed, 4))
		var last LastLook
		var menus Menus
		var inSite, inDocument string
		document := 0
		for range 8 {
			if r.IntN(3) == 0 {
				document++
				inDocument = ""
			}
			lines := []Line{{Text: fmt.Sprintf("navigation [ref=e%d]:", document), Flags: Menu}}
			for i := range 40 {
				if r.IntN(8) > 0 {
					lines = append(lines, Line{Text: fmt.Sprintf("text: <%d>", i), Depth: 1 - i/20})
				}
			}
			text := Look(Page{Document: fmt.Sprint(document), Lines: lines}, &last, &menus)
			inSite += text
			inDocument += text
			for _, line := range lines[1:] {
				if !strings.Contains(inDocument, line.Text) &&
					(line.Depth == 0 || !strings.Contains(inSite, line.Text)) {
					t.Fatalf("seed %d: %q was never shown:\n%s", seed, line.Text, text)
				}
			}
		}
	}
}
