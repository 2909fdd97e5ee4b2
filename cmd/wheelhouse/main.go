// Command wheelhouse gives an AI agent a browser through one sandboxed MCP tool.
package main

import (
	"os"
	_ "time/tzdata" // a jailed worker cannot read the system's time zones

	"wheelhouse/internal/cli"
)

func main() {
	os.Exit(cli.Main(os.Args[1:]))
}
