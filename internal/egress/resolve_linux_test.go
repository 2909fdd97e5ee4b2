package egress

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"
)

func TestMulticastDNSNamesAreAskedOfTheCLibrary(t *testing.T) {
	const fakeGetent = `#!/bin/sh
[ "$*" = "ahosts -- printer.local" ] || exit 2
printf '192.168.1.7     STREAM printer.local\n192.168.1.7     DGRAM\nfe80::1%%2       STREAM\n'
`
	bin := t.TempDir()
	if err := os.WriteFile(filepath.Join(bin, "getent"), []byte(fakeGetent), 0o755); err != nil {
		t.Fatal(err)
	}
	t.Setenv("PATH", bin)
	addresses, err := resolve(t.Context(), "printer.local")
	if err != nil || fmt.Sprint(addresses) != "[192.168.1.7 fe80::1%2]" {
		t.Errorf("got %v, %v", addresses, err)
	}
}
