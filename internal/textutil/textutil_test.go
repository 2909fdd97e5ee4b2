package textutil

import "testing"

func TestShortening(t *testing.T) {
	for _, c := range []struct {
		text                  string
		limit                 int
		truncated, ellipsized string
	}{
		{"", 0, "", ""},
		{"quay", 4, "quay", "quay"},
		{"harbour", 4, "harb", "harb…"},
		{"港港港", 4, "港港港", "港…"},
		{"港港港", 2, "港港", "…"},
	} {
		if got := Truncate(c.text, c.limit); got != c.truncated {
			t.Errorf("Truncate(%q, %d) = %q, want %q", c.text, c.limit, got, c.truncated)
		}
		if got := Ellipsize(c.text, c.limit); got != c.ellipsized {
			t.Errorf("Ellipsize(%q, %d) = %q, want %q", c.text, c.limit, got, c.ellipsized)
		}
	}
}
