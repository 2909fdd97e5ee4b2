package test

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/jsonschema-go/jsonschema"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"wheelhouse/internal/jsapi/manifest"
)

// TestNothingPublicDisappears checks the product against testdata/surface.txt. With -update it adds
// what is new, but never removes a line.
func TestNothingPublicDisappears(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	now := slices.Concat(
		toolSurface(u),
		scriptSurface(),
		commandSurface(u),
		configSurface(newUser(t)),
		codeSurface(t),
	)
	// Another test checks this file against the server.
	for route := range strings.Lines(readFile(t, "testdata/routes.txt")) {
		words := strings.Fields(route)
		now = append(now, "route "+words[0]+" "+words[1], "operation "+words[len(words)-1])
	}
	const golden = "testdata/surface.txt"
	promised := strings.FieldsFunc(readFile(t, golden), func(r rune) bool { return r == '\n' })
	for _, line := range promised {
		if !slices.Contains(now, line) {
			t.Errorf("gone, though programs may use it: %s", line)
		}
	}
	added := slices.DeleteFunc(now, func(line string) bool { return slices.Contains(promised, line) })
	if *update {
		all := slices.Compact(slices.Sorted(slices.Values(append(promised, added...))))
		must(t, os.WriteFile(golden, []byte(strings.Join(all, "\n")+"\n"), 0o644))
	} else if len(added) > 0 {
		t.Errorf("new, and not yet promised with -update:\n%s", strings.Join(added, "\n"))
	}
}

func toolSurface(u *user) (lines []string) {
	var add func(path string, schema *jsonschema.Schema)
	add = func(path string, schema *jsonschema.Schema) {
		lines = append(lines, path)
		for _, value := range schema.Enum {
			lines = append(lines, fmt.Sprint(path, " = ", value))
		}
		for _, choice := range slices.Concat(schema.OneOf, schema.AnyOf) {
			add(path, choice)
		}
		for name, inner := range schema.Properties {
			add(path+" "+name, inner)
		}
	}
	// Only a client that can show MCP Apps is offered the card's tools.
	options := &mcp.ClientOptions{Capabilities: &mcp.ClientCapabilities{}}
	options.Capabilities.AddExtension("io.modelcontextprotocol/ui", nil)
	a := u.connectWith(options, "--tools", "js,managed,computer", "--computer", "sandbox")
	listed, err := a.ListTools(u.t.Context(), nil)
	must(u.t, err)
	for _, tool := range listed.Tools {
		raw, err := json.Marshal(tool.InputSchema)
		must(u.t, err)
		add("tool "+tool.Name, decoded[*jsonschema.Schema](u.t, string(raw)))
	}
	return lines
}

// scriptSurface reads the manifest, which TestObjectsMatchTheManifest checks against the objects.
func scriptSurface() (lines []string) {
	for _, object := range manifest.Get().Objects {
		for parent := range strings.FieldsSeq(strings.ReplaceAll(object.Extends, ",", "")) {
			lines = append(lines, "js "+object.Name+" extends "+parent)
		}
		for _, member := range object.Members {
			name := "js " + object.Name + "." + member.Name
			lines = append(lines, name)
			for _, option := range member.Options {
				lines = append(lines, name+" "+option)
			}
		}
	}
	return lines
}

func commandSurface(u *user, command ...string) []string {
	name := strings.Join(append([]string{"command wheelhouse"}, command...), " ")
	lines, help := []string{name}, u.cli(append(command, "--help")...)
	for _, flag := range regexp.MustCompile(`(?m)^  (?:-\w,|   ) (--[\w-]+)`).FindAllStringSubmatch(help, -1) {
		if flag[1] != "--help" {
			lines = append(lines, name+" "+flag[1])
		}
	}
	_, inner, _ := strings.Cut(help, "Available Commands:\n")
	inner, _, _ = strings.Cut(inner, "\n\n")
	for line := range strings.Lines(inner) {
		lines = append(lines, commandSurface(u, append(slices.Clone(command), strings.Fields(line)[0])...)...)
	}
	return lines
}

func configSurface(u *user) (lines []string) {
	u.write(filepath.Join(u.home, "config.json"), `{"?": 1}`)
	refusal, _ := u.run("", "js", "1")
	for key := range strings.SplitSeq(regexp.MustCompile(`the keys are ((?:[\w.]+, )+[\w.]*\w)`).FindStringSubmatch(refusal)[1], ", ") {
		lines = append(lines, "config "+key)
	}
	return lines
}

func codeSurface(t *testing.T) (lines []string) {
	for _, code := range regexp.MustCompile(`Code = "(\w+)"`).FindAllStringSubmatch(readFile(t, "../internal/api/errors.go"), -1) {
		lines = append(lines, "error "+code[1])
	}
	return lines
}
