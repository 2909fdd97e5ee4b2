package a11y

import (
	"fmt"
	"strings"
	"testing"

	"wheelhouse/internal/guest/link"
)

func TestACellHoldsWhatWasEntered(t *testing.T) {
	for _, c := range []struct {
		entered string
		cell    link.CellInput
		want    bool
	}{
		{"=sum(a1:a3; 4)", link.CellInput{Input: "=SUM(A1:A3, 4)"}, true},
		{"=Rates!A1", link.CellInput{Input: "=$Rates.A1"}, true},
		{"=A1*$B$1", link.CellInput{Input: "=A1*B1"}, false},
		{`="a b"`, link.CellInput{Input: `="AB"`}, false},
		{"=SUM(1,2", link.CellInput{Input: "=SUM(1,2)"}, false},
		{"1.50", link.CellInput{Input: "1.5", Number: 1.5}, true},
		{"7%", link.CellInput{Input: "7.00%", Number: 0.07}, true},
		{"7", link.CellInput{Input: "7.00%", Number: 0.07}, false},
		{"007", link.CellInput{Input: "7", Number: 7}, false},
		{"4111111111111111111", link.CellInput{Input: "4.11111111111111E+018", Number: 4111111111111111111}, false},
		{"'007", link.CellInput{Input: "'007", Shown: "007"}, true},
		{"0", link.CellInput{}, false},
		{"0.0", link.CellInput{Input: "Rent", Shown: "Rent"}, false},
		{"Ren", link.CellInput{Input: "Rental", Shown: "Rental"}, false},
	} {
		if got := holds(c.cell, c.entered); got != c.want {
			t.Errorf("%+v holds %q: %v, want %v", c.cell, c.entered, got, c.want)
		}
	}
}

// indexesOf observes a window with buttons, each given as ID:title, and returns their indexes.
func indexesOf(a *app, buttons ...string) string {
	tree := link.Tree{Elements: []link.Element{{ID: "frame", Role: "frame"}}}
	for _, button := range buttons {
		id, title, _ := strings.Cut(button, ":")
		tree.Elements = append(tree.Elements, link.Element{ID: id, Depth: 1, Role: "push button", Name: title})
	}
	var indexes []int
	for _, r := range a.buildRows(1, tree)[1:] {
		indexes = append(indexes, r.Index)
	}
	return fmt.Sprint(indexes)
}

func TestOnlyAnUnmistakableReplacementInheritsAnIndex(t *testing.T) {
	a := &app{}
	a.reset()
	for _, step := range []struct {
		buttons []string
		want    string
	}{
		{[]string{"a:Styles", "b:Delete", "c:Delete"}, "[1 2 3]"},
		{[]string{"d:Styles", "e:Delete", "f:Delete"}, "[1 4 5]"},
		{[]string{"g:Gallery", "h:Delete"}, "[6 7]"},
		{[]string{"g:Renamed", "i:Gallery"}, "[6 8]"},
		{[]string{"g:Old"}, "[6]"},
		{[]string{"j:Old", "k:Renamed"}, "[6 9]"},
	} {
		if got := indexesOf(a, step.buttons...); got != step.want {
			t.Errorf("%v got the indexes %s, want %s", step.buttons, got, step.want)
		}
	}
}

func TestACutTreeNamesTheLimit(t *testing.T) {
	got := reading{Tree: link.Tree{Cut: true, CutBy: "5000 elements"}}.remarks()
	if !strings.Contains(got, "the limit is 5000 elements") {
		t.Errorf("the remark is %q", got)
	}
}

func TestADiffIsShort(t *testing.T) {
	a := &app{}
	a.reset()
	observe := func(log string, menuItems int) []row {
		elements := []link.Element{{ID: "frame", Role: "frame"}, {ID: "log", Depth: 1, Role: "text", Value: &log}}
		for i := range menuItems {
			elements = append(
				elements,
				link.Element{ID: fmt.Sprint(i), Depth: 1, Role: "menu item", Name: fmt.Sprint(i)},
			)
		}
		return a.buildRows(1, link.Tree{Elements: elements})
	}
	long := strings.Repeat("x", 500)
	got := diff(observe(long, 9), observe(long+" new", 0), true)
	want := "elements (2), changes only:\n~ [1] text = …" + long[:contextChars] + " new\n- [2] [3] [4] [5] [6] [7] [8] [9] [10]"
	if got != want {
		t.Errorf("got:\n%s\nwant:\n%s", got, want)
	}
}
