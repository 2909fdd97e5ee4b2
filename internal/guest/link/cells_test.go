package link

import "testing"

func TestRangesAreReadAsPeopleWriteThem(t *testing.T) {
	for text, want := range map[string]string{
		"B2":           "B2:B2",
		" a1 : c9 ":    "A1:C9",
		"$Z$1:AA2":     "Z1:AA2",
		"C1:A9":        "A1:C9",
		"XFD1048576":   "XFD1048576:XFD1048576",
		"A0":           "",
		"A:C":          "",
		"Sheet2.A1":    "",
		"A1:B2:C3":     "",
		"A99999999999": "",
	} {
		area, err := ParseRange(text)
		if (err != nil) != (want == "") || err == nil && area.String() != want {
			t.Errorf("%q gave %v and %v, want %q", text, area, err, want)
		}
	}
}
