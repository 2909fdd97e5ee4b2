package test

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

func TestABundleStartsWhenUnpackedWithoutTheExecuteBit(t *testing.T) {
	t.Parallel()
	type command struct {
		Command string
		Args    []string
	}
	for _, platform := range []string{"darwin", "linux"} {
		folder := filepath.Join(t.TempDir(), "Claude Extensions")
		must(t, os.Mkdir(folder, 0o700))
		// A child writes the program, since a parallel test's fork could inherit our open file and
		// make the program busy.
		write := exec.Command("sh", "-c", `umask 077; printf '#!/bin/sh\necho "ran $*"' > wheelhouse`)
		write.Dir = folder
		must(t, write.Run())

		fill := strings.NewReplacer("${__dirname}", folder, "@PROGRAM@", "wheelhouse")
		manifest := decoded[struct {
			Server struct {
				Config struct {
					Overrides map[string]command `json:"platform_overrides"`
				} `json:"mcp_config"`
			}
		}](t, fill.Replace(readFile(t, "../deploy/mcpb.json")))
		start := manifest.Server.Config.Overrides[platform]
		output, err := exec.Command(start.Command, start.Args...).CombinedOutput()
		must(t, err)
		equal(t, string(output), "ran mcp\n")
	}
}

func TestTheDeploymentFilesAvoidKnownTraps(t *testing.T) {
	t.Parallel()
	// Kubernetes always pulls an image that has no tag, unless it is told otherwise.
	for _, role := range []string{"server", "runner"} {
		contains(t, readFile(t, "../deploy/kubernetes/"+role+".yaml"), "imagePullPolicy: IfNotPresent")
	}
	// Each pod would otherwise make a key of its own, and lose it.
	contains(t, readFile(t, "../deploy/kubernetes/server.yaml"), "--secret-key, /key/secret.key", "defaultMode: 288")
	unit := readFile(t, "../deploy/systemd/wheelhouse-server.service")
	contains(t, unit, "\nAmbientCapabilities=CAP_NET_BIND_SERVICE\n")
	// On Ubuntu, both of these names install the snap.
	lacks(t, readFile(t, "../deploy/debian.control"), "chromium-browser", "| chromium |")
}
