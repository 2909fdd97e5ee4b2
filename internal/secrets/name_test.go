package secrets

import (
	"strings"
	"testing"
)

func TestANameHasAtMost64Characters(t *testing.T) {
	for name, isValid := range map[string]bool{
		"":                      false,
		"-a":                    false,
		"a b":                   false,
		strings.Repeat("密", 64): true,
		strings.Repeat("a", 65): false,
	} {
		if err := CheckName(name); (err == nil) != isValid {
			t.Errorf("CheckName(%q) gave %v", name, err)
		}
	}
}
