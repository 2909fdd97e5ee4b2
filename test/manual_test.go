package test

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"wheelhouse/internal/jsapi/manifest"
)

var (
	example    = regexp.MustCompile("(?s)```js\n(.*?)```")
	madeUpHost = regexp.MustCompile(`example\.com|\w+\.example\b`)
)

// TestExamples runs every example that a model or a person is shown, with the demo's site for each
// made-up host.
func TestExamples(t *testing.T) {
	t.Parallel()
	u, site := newUser(t), demoSite(t)
	u.sharePDFCache()
	pages, _ := filepath.Glob("../internal/jsapi/manual/pages/*.md")
	skills, _ := filepath.Glob("../internal/jsapi/manual/skills/*/SKILL.md")
	ran := 0
	for _, path := range slices.Concat(pages, skills, []string{"../README.md", "../docs/cells.md"}) {
		var flags []string
		if strings.Contains(path, "computer-use") || strings.Contains(path, "control-desktop") {
			flags = []string{"--computer", "sandbox"}
		}
		a := u.connect(flags...)
		for _, found := range example.FindAllStringSubmatch(readFile(t, path), -1) {
			if strings.Contains(found[1], "LibreOffice") { // TestTheManualsSheet runs it
				continue
			}
			ran++
			got := a.js("%s", madeUpHost.ReplaceAllLiteralString(found[1], site))
			if strings.HasPrefix(got, "ERROR") || strings.Contains(got, "not awaited") {
				t.Errorf("%s:\n%s\n%s", path, found[1], got)
			}
		}
	}
	if ran < 15 {
		t.Errorf("only %d examples were found", ran)
	}

	a := u.connect()
	for _, path := range pages {
		got := a.js("await agent.documentation.get(%q)", filepath.Base(path))
		switch filepath.Base(path) {
		case "computer-use.md": // its API follows it
			contains(t, got, strings.TrimSpace(readFile(t, path)), "getAXState(", "copyIn(")
		case "developer-api.md":
			contains(t, got, strings.TrimSpace(readFile(t, path)), "fulfill(", "fastForward(")
		default:
			equal(t, got, "=> "+strings.TrimSpace(readFile(t, path)))
		}
	}
	whole := a.js("await browser.documentation()")
	contains(t, whole, "# Selected Browser", "## API manifest", "[async] domSnapshot(): string", "## Safety")
	equal(t, strings.Contains(whole, "cut here") || strings.Contains(whole, "elementInfo"), false)
	contains(
		t,
		a.js("await agent.documentation.get('nothing')"),
		"ERROR Browser documentation not found: nothing",
	)
	equal(t, u.cli("docs", "wheelhouse.d.ts"), strings.TrimSpace(manifest.Source))
}

// TestObjectsMatchTheManifest finds methods that are declared but missing, or present but
// undeclared.
func TestObjectsMatchTheManifest(t *testing.T) {
	t.Parallel()
	declared := map[string][]string{}
	for _, object := range manifest.Get().Objects {
		for base := range strings.SplitSeq(object.Extends, ",") {
			declared[object.Name] = append(declared[object.Name], declared[strings.TrimSpace(base)]...)
		}
		for _, member := range object.Members {
			declared[object.Name] = append(declared[object.Name], member.Name)
		}
	}
	names, _ := json.Marshal(declared)
	equal(t, newUser(t).connect().js(`
		const response = await page.goto(%q);
		const objects = { Agent: agent, Human: agent.human, Pdf: agent.pdf, Documentation: agent.documentation, Browsers: agent.browsers, Browser: browser, Capabilities: tab.capabilities,
			BrowserUser: browser.user, Tabs: browser.tabs, Tab: tab, FrameLocator: page.frameLocator('x'), Locator: page.locator('x'), Page: page, Frame: page.mainFrame(),
			Keyboard: page.keyboard, Mouse: page.mouse, BrowserContext: page.context(), Request: response.request(), Response: response, Cua: tab.cua, DomCua: tab.dom_cua, Recorder: tab.recording };
		const declared = %s;
		const members = (object) => object === Object.prototype ? [] : [...members(Object.getPrototypeOf(object)),
			...Object.entries(Object.getOwnPropertyDescriptors(object)).filter(([name, { get }]) => !get && !['constructor', 'toJSON', 'toString'].includes(name)).map(([name]) => name)];
		Object.entries(objects).flatMap(([name, object]) => [...members(object).filter((member) => !declared[name].includes(member)).map((member) => 'undeclared ' + name + '.' + member),
			...declared[name].filter((member) => object[member] === undefined).map((member) => 'missing ' + name + '.' + member)]).join()`, demoSite(t), names), "=> missing BrowserUser.history") // which only the extension has
}

// TestWithNode runs the tests that need libraries from npm: the official MCP clients, and the
// oracles.
func TestWithNode(t *testing.T) {
	t.Parallel()
	scripts, _ := filepath.Glob("node/*.test.mjs")
	browsers := browsersByKind(t)
	onlyInLongRuns := []string{
		"playwright.test.mjs", "differential.test.mjs", "panel-desktop.test.mjs", "panel-admin.test.mjs",
		"chat-card.test.mjs",
	}
	for _, script := range scripts {
		if testing.Short() && slices.Contains(onlyInLongRuns, filepath.Base(script)) {
			continue
		}
		t.Run(filepath.Base(script), func(t *testing.T) {
			t.Parallel()
			u := newUser(t)
			cmd := exec.Command("node", "--test", script)
			cmd.Env = append(
				u.variables(),
				"BINARY="+binary,
				"SITE="+demoSite(t),
				"CHROMIUM="+browsers[len(browsers)-1],
				fmt.Sprint("SHORT=", testing.Short()),
			)
			if seeds := os.Getenv("SEEDS"); seeds != "" {
				cmd.Env = append(cmd.Env, "SEEDS="+seeds)
			}
			output, err := cmd.CombinedOutput()
			if err != nil {
				t.Fatal(fmt.Errorf("%w (make test installs what this needs)\n%s", err, output))
			}
		})
	}
}
