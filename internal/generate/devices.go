package main

import (
	"fmt"
	"os/exec"
)

// readDevices returns the JSON of Playwright's device list, with one device on each line.
func readDevices() (string, error) {
	const script = `JSON.stringify(require('playwright-core').devices).replaceAll('},"', '},\n"').replace(/\n(?="[a-z]\w+":)/g, '')`
	output, err := exec.Command("node", "--print", script).Output()
	if err != nil {
		return "", fmt.Errorf("reading the devices with Node and the packages of npm ci: %w", err)
	}
	return string(output), nil
}
