package selector

import (
	"encoding/json"
	"strings"
	"testing"
)

var parsed = map[string]string{
	`text=it's >> nth=-1`:                               `[{kind:text,match:{mode:contains,text:it's,flags:i}},{kind:nth,index:-1}]`,
	`[title=">>, "] >> "a\"b"`:                          `[{kind:css,css:[[{native:[title=\>>, \]}]]},{kind:text,match:{mode:ownText,text:a\b}}]`,
	`> li:has-text('x').a, #\31 a`:                      `[{kind:css,css:[[{native:*,tests:[{name:scope}]},{combinator:>,native:li.a,tests:[{name:hasText,match:{mode:contains,text:x,flags:i}}]}],[{native:#\\31 a}]]}]`,
	`li:nth-child(2n + 1)~b`:                            `[{kind:css,css:[[{native:li:nth-child(2n + 1)},{combinator:~,native:b}]]}]`,
	`role=Button[name*="a" i][level=2][include-hidden]`: `[{kind:role,value:button,match:{mode:contains,text:a,flags:i},states:{includeHidden:true,level:2}}]`,
	`(//a)[1] >> [ref=e12]`:                             `[{kind:xpath,value:(//a)[1]},{kind:ref,value:e12}]`,
	`*id=a >> text=/b/i`:                                `[{kind:attr,value:id,match:{mode:equals,text:a}},{kind:has,steps:[{kind:text,match:{mode:regex,text:b,flags:i}}]}]`,
}

var refused = map[string]string{
	``:               "empty",
	`a >>`:           "empty",
	`a >`:            "missing after a combinator",
	`a,`:             "missing",
	`a)`:             "closes nothing",
	`a:not(b`:        "closing )",
	`:text(x)`:       "in quotes",
	`nth=x`:          "whole number",
	`role=a[colour]`: "no attribute",
	strings.Repeat(":is(", 40) + "a" + strings.Repeat(")", 40): "nested",
}

func TestParse(t *testing.T) {
	brief := strings.NewReplacer(`,"index":0`, "", `"`, "", `\u003e`, ">")
	for selector, want := range parsed {
		steps, err := Parse(selector)
		if got, _ := json.Marshal(steps); err != nil || brief.Replace(string(got)) != want {
			t.Errorf("%s\n got %s, %v\nwant %s", selector, brief.Replace(string(got)), err, want)
		}
	}
	for selector, want := range refused {
		if _, err := Parse(selector); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: %v", selector, err)
		}
	}
}

// FuzzParse checks that any text gives an error, or steps that the injected script can follow.
func FuzzParse(f *testing.F) {
	for _, table := range []map[string]string{parsed, refused} {
		for selector := range table {
			f.Add(selector)
		}
	}
	f.Fuzz(func(t *testing.T, selector string) {
		steps, err := Parse(selector)
		if (err == nil) != (len(steps) > 0) {
			t.Fatalf("%d steps, and %v", len(steps), err)
		}
		for _, step := range steps {
			if step.Kind == CSS {
				checkCSS(t, step.CSS)
			} else if step.Kind == "" ||
				(step.Kind == Text || step.Kind == Attribute) && step.Match.Mode == "" {
				t.Fatalf("incomplete: %+v", step)
			}
		}
	})
}

func checkCSS(t *testing.T, list []Complex) {
	if len(list) == 0 {
		t.Fatal("an empty list")
	}
	for _, chain := range list {
		for i, compound := range chain {
			if compound.Native == "" || (i == 0) != (compound.Combinator == "") {
				t.Fatalf("malformed: %+v", chain)
			}
			for _, test := range compound.Tests {
				if test.Match == nil && test.Name != "scope" && test.Name != "visible" {
					checkCSS(t, test.Inner)
				}
			}
		}
	}
}
