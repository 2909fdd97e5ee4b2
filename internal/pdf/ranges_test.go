package pdf

import "testing"

func TestRanges(t *testing.T) {
	for text, want := range map[string]string{
		"3":             "3",
		" 7, 1-3 ,2,4 ": "1-4,7",
		"8-":            "8-10",
		"8-99,9-":       "8-10",
	} {
		ranges, err := ParseRanges(text)
		if got := ranges.Within(10).String(); err != nil || got != want {
			t.Errorf("%q gave %q, %v", text, got, err)
		}
	}
	for _, text := range []string{
		"", "0", "-1", "1.5", "NaN", "3-2", "1,,2", "1-2-3", "1e+21", "99999999999",
	} {
		if ranges, err := ParseRanges(text); err == nil {
			t.Errorf("%q gave %v", text, ranges)
		}
	}
}
