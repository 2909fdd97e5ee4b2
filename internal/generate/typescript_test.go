package main

import (
	"encoding/json"
	"reflect"
	"strings"
	"testing"

	"wheelhouse/internal/api"
	"wheelhouse/internal/browser/driver"
	"wheelhouse/internal/browser/injected"
)

type colour string

func (colour) Values() []string { return []string{"red", "green"} }

type embedded struct {
	ID int64 `json:"id"`
}

type extra struct {
	Note string `json:"note"`
}

type sample struct {
	embedded
	*extra
	Colour   colour          `json:"colour,omitempty"`
	Parent   *sample         `json:"parent"`
	Limit    *int            `json:"limit,omitzero"`
	Gaps     []*bool         `json:"gaps"`
	Pairs    [][2]float64    `json:"pairs"`
	Data     []byte          `json:"data"`
	Raw      json.RawMessage `json:"raw"`
	Anything map[string]any  `json:"any-thing"`
	Skipped  string          `json:"-"`
	Untagged bool
}

func TestGoTypesBecomeTypeScript(t *testing.T) {
	t.Parallel()
	got, err := typeScript([]export{typeOf[sample](), typeAs[colour]("Hue"), constant("MAX", 3)}, &docComments{})
	const want = `
export type Hue = "red" | "green";

export const MAX = 3 as const;

export interface Sample {
  id: number;
  note?: string;
  colour?: Hue;
  parent: Sample | null;
  limit?: number;
  gaps: Array<boolean | null>;
  pairs: [number, number][];
  data: string;
  raw: unknown;
  "any-thing": { [key: string]: unknown };
  Untagged: boolean;
}
`
	if err != nil || got != want {
		t.Errorf("got %v and\n%s\nwant\n%s", err, got, want)
	}
}

func TestOperationsBecomeTypeScript(t *testing.T) {
	t.Parallel()
	none, nodes := reflect.TypeFor[injected.None](), reflect.TypeFor[injected.Nodes]()
	got, err := typeScript([]export{operations([]injected.Declaration{
		{Name: "reset", Params: none, Result: none},
		{Name: "find", Params: reflect.TypeFor[driver.Point](), Result: nodes, IsElementOp: true},
	})}, &docComments{})
	if err != nil {
		t.Fatal(err)
	}
	for _, part := range []string{
		"  find: { args: Located & Point; result: Element[] };\n  reset: { args: object; result: void };\n",
		`NODE_OPERATIONS = ["find"]`,
		" */\nexport interface Point {",
		" */\n  revision?: string;",
	} {
		if !strings.Contains(got, part) {
			t.Errorf("the file lacks %q:\n%s", part, got)
		}
	}
}

func TestMistakesInExportsAreReported(t *testing.T) {
	t.Parallel()
	none := reflect.TypeFor[injected.None]()
	op := injected.Declaration{Name: "reset", Params: none, Result: none}
	for want, exports := range map[string][]export{
		"are both named Size": {typeOf[api.Size](), typeOf[driver.Size]()},
		"declared twice":      {operations([]injected.Declaration{op, op})},
		"needs a name":        {typeOf[[]int]()},
		"has no JSON form":    {typeAs[chan int]("Channel")},
	} {
		if _, err := typeScript(exports, &docComments{}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
