package main

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/evanw/esbuild/pkg/api"

	"wheelhouse/internal/jsapi/manifest"
	"wheelhouse/internal/policy"
)

// readManifest reads a declaration file with the TypeScript compiler, by running reader/main.ts in
// Node. It returns the manifest both decoded and as JSON.
func readManifest(path string) (*manifest.Manifest, []byte, error) {
	path, err := filepath.Abs(path)
	if err != nil {
		return nil, nil, err
	}
	// Node 20 cannot run TypeScript, so esbuild strips the types first.
	reader := api.Build(api.BuildOptions{
		EntryPoints: []string{"reader/main.ts"},
		Format:      api.FormatESModule,
		Target:      api.ES2023,
		LogLevel:    api.LogLevelWarning,
	})
	if len(reader.Errors) > 0 {
		return nil, nil, errors.New("cannot compile reader/main.ts")
	}

	var stderr bytes.Buffer
	node := exec.Command("node", "--input-type=module")
	node.Env = append(os.Environ(), "DECLARATION_FILE="+path)
	node.Stdin = bytes.NewReader(reader.OutputFiles[0].Contents)
	node.Stderr = &stderr
	encoded, err := node.Output()
	if err != nil {
		return nil, nil, fmt.Errorf("reading the API with Node and the packages of npm ci: %w\n%s", err, &stderr)
	}

	m := &manifest.Manifest{}
	decoder := json.NewDecoder(bytes.NewReader(encoded))
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(m); err != nil {
		return nil, nil, err
	}
	return m, encoded, checkFeatures(m)
}

// checkFeatures rejects a misspelt @needs tag, which would remove its member from every browser.
func checkFeatures(m *manifest.Manifest) error {
	for _, object := range m.Objects {
		for _, member := range object.Members {
			if !policy.All.Has(member.Needs) {
				return fmt.Errorf("%s.%s needs %q, which is not a feature", object.Name, member.Name, member.Needs)
			}
		}
	}
	return nil
}

// A memberEntry is the JSON form of Member in members.gen.ts. Every cell builds most of the table
// when it starts, so lists are single strings, which are split only when the method is called.
type memberEntry struct {
	Async     bool              `json:"async,omitempty"`
	Needs     string            `json:"needs,omitempty"`
	OptionsAt *int              `json:"optionsAt,omitempty"`
	Options   string            `json:"options,omitempty"`
	Command   string            `json:"command,omitempty"`
	Fixed     map[string]string `json:"fixed,omitempty"`
	Params    string            `json:"params,omitempty"`
}

func newMemberEntry(member manifest.Member) memberEntry {
	entry := memberEntry{Async: member.Async, Needs: member.Needs}
	if member.OptionsAt >= 0 {
		entry.OptionsAt = &member.OptionsAt
		entry.Options = strings.Join(member.Options, " ")
	}
	if member.Command == nil {
		return entry
	}
	entry.Command = member.Command.Name
	entry.Fixed = member.Command.Fixed
	var params []string
	for _, param := range member.Command.Params {
		text := param.Name
		if param.Optional {
			text += "?"
		}
		if param.Type == "string" || param.Type == "number" || param.Type == "boolean" {
			text += ":" + param.Type
		}
		params = append(params, text)
	}
	entry.Params = strings.Join(params, " ")
	return entry
}

// memberTable returns members.gen.ts. It holds what a cell needs of the manifest at run time, and
// for each object a type that lists its @command methods.
func memberTable(m *manifest.Manifest) (string, error) {
	var types, table strings.Builder
	for _, object := range m.Objects {
		var commands []string
		fmt.Fprintf(&table, "export const %s = { name: '%[1]s', members: {\n", object.Name)
		for _, member := range object.Members {
			entry, err := json.Marshal(newMemberEntry(member))
			if err != nil {
				return "", err
			}
			if string(entry) != "{}" {
				fmt.Fprintf(&table, "  %s: %s,\n", member.Name, entry)
			}
			if member.Command != nil {
				commands = append(commands, "'"+member.Name+"'")
			}
		}
		table.WriteString("} };\n")

		picked := "Record<never, never>"
		if len(commands) > 0 {
			picked = fmt.Sprintf("Pick<API.%s, %s>", object.Name, strings.Join(commands, " | "))
		}
		fmt.Fprintf(&types, "export type %sCommands = %s;\n", object.Name, picked)
	}
	const imports = "import type * as API from '../../manifest/api.d.ts';\n"
	return fmt.Sprintf("%s\n%s\n%s", imports, &types, &table), nil
}
