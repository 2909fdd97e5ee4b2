// Package version names the running build.
package version

import (
	"runtime/debug"
	"sync"
)

// stamp is set by the Makefile, through the linker.
var stamp string

// String returns the release or commit that the binary was built from.
func String() string { return once() }

var once = sync.OnceValue(find)

func find() string {
	if stamp != "" {
		return stamp
	}
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" &&
		info.Main.Version != "(devel)" {
		return info.Main.Version
	}
	return "dev"
}
