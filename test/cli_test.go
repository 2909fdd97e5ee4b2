package test

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"wheelhouse/internal/demo"
)

func TestDemo(t *testing.T) {
	t.Parallel()
	contains(t, newUser(t).cli("demo"), `textbox "Boat name"`, demo.Receipt, "[image/png,")
}

func TestCommandLineSession(t *testing.T) {
	t.Parallel()
	u, site := newUser(t), demoSite(t)
	equal(t, u.cli("status", "--json"), `{"runner":null,"sessions":[]}`)
	equal(t, exists(u.home), false)

	u.cli("js", fmt.Sprintf("await page.goto(%q); await page.snapshot()", site))
	output, code := u.run("\ufeffawait page.ref('e1').fill('Tern');\r\nawait page.screenshot()", "js", "-")
	equal(t, code, 0)
	equal(t, readFile(t, strings.TrimPrefix(output, "image saved to "))[:4], "\x89PNG")
	eventually(t, "the session to be parked", func() bool { return u.status().Sessions[0].Mode == "idle" })
	equal(t, readFile(t, u.status().Sessions[0].Screenshot)[:2], "\xff\xd8")
	contains(t, u.cli("status"), "default  idle  local   -        1")
	contains(t, u.cli("__complete", "end", ""), "default")

	output, code = u.run("", "js", "--temporary", "1")
	contains(t, output, `session "default" is already open with other settings`)
	equal(t, code, 1)
	equal(t, u.cli("js", "await page.ref('e1').inputValue()"), "=> Tern")
	u.cli("end", "--close", "default")
	equal(t, u.cli("js", "page.url()"), "=> about:blank")
	equal(t, u.cli("stop"), "The runner has stopped.")
	equal(t, u.cli("stop"), "No runner is running.")

	for args, wanted := range map[string]int{
		"js throw(1)":    1,
		"end nobody":     1,
		"js":             2,
		"mcp --colour":   2,
		"frobnicate":     2,
		"docs nothing":   1,
		"completion zsh": 0,
		"version":        0,
	} {
		if output, code := u.run("", strings.Fields(args)...); code != wanted || output == "" {
			t.Errorf("wheelhouse %s: exit %d, %q", args, code, output)
		}
	}
}

func TestEndStopsTheRunningCell(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	a := u.connect("--session", "船 one/..")
	var ending sync.WaitGroup
	ending.Go(func() {
		eventually(t, "the cell to begin", func() bool { return exists(filepath.Join(u.workspace, "began")) })
		u.run("", "end", "船 one/..")
	})
	contains(
		t,
		a.js("store.n = 1; require('fs').writeFileSync('began', ''); await new Promise(() => {})"),
		"ERROR the cell was stopped, because the user ended its turn",
	)
	ending.Wait()
	equal(t, a.js("store.n"), "=> 1")
	u.cli("end", "--close", "船 one/..")
	contains(t, a.js("typeof store.n"), "=> undefined", "This session was closed because the user closed it")
}

func TestTurnsHandTabsToTheUser(t *testing.T) {
	t.Parallel()
	a, site := newUser(t).connect(), demoSite(t)
	turn := func(id, code string) string {
		return shown(
			a.call(
				map[string]any{
					"code": code + "; [await browser.tabs.list(), await browser.user.openTabs()].map((tabs) => tabs.map((t) => t.id)).join(' / ')",
				},
				map[string]any{"turn_id": id},
			),
		)
	}
	equal(t, turn("1", fmt.Sprintf(`for (const status of ['deliverable', 'deliverable', 'handoff', undefined]) {
		const opened = await agent.browsers.open(%q, { reuseTab: false });
		if (status) await browser.tabs.finalize({ keep: [{ tab: opened, status }] }) }`, site)), "=> t1,t2,t3,t4 / ")
	equal(
		t,
		turn("2", "console.log(await browser.tabs.get('t1').catch((error) => error.code))"),
		"backend_unavailable\n=> t3,t4 / t1,t2",
	)
	equal(
		t,
		turn("2", "await browser.user.claimTab('t1'); await (await browser.user.claimTab({ id: 't2' })).markHandoff()"),
		"=> t1,t2,t3,t4 / ",
	)
	equal(t, turn("3", "0"), "=> t2,t3,t4 / t1")
}

func TestFaultsOfSetUpReachTheModel(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	config := filepath.Join(u.home, "config.json")
	u.write(config, `{"maxOutptu": 1}`)
	a := u.connect()
	contains(t, a.js("1"), "ERROR "+config, `unknown key "maxOutptu"`, "maxOutput")
	output, _ := u.run("", "doctor")
	contains(t, output, "FAIL  settings", "maxOutptu")
	u.write(config, "\ufeff// mine\r\n{ \"maxOutput\": 1000, }\r\n")
	contains(t, a.js("'x'.repeat(1001)"), "cut here")

	contains(t, u.connect("--workspace", "nowhere").js("1"), "ERROR the workspace nowhere is not a folder")
	contains(
		t,
		u.connect("--browser-executable", "/no/such/browser").js("page.url()"),
		"ERROR the browser /no/such/browser is not a program",
		"--browser-executable",
	)
	broken := filepath.Join(u.dir, "broken browser")
	u.write(broken, "#!/bin/sh\necho 'libnss3.so: cannot open shared object file' >&2\nexit 127\n")
	output, _ = u.run("", "js", "--browser-executable", broken, "page.url()")
	contains(t, output, "the browser did not start", "libnss3.so", "Install")
	equal(t, u.cli("js", "page.url()"), "=> about:blank") // the same session, with the setting corrected
}

func TestAHomeWithALongPath(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	long := filepath.Join(u.dir, strings.Repeat("很长的 name ", 12))
	must(t, os.Mkdir(long, 0o755))
	u.home, u.env = filepath.Join(long, "home"), []string{"TMPDIR=" + long}
	browsers := browsersByKind(t)
	equal(t, u.cli("js", "--browser-executable", browsers[len(browsers)-1], "page.url()"), "=> about:blank")
}

func TestWorkspaces(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	u.write(filepath.Join(u.dir, ".profile"), "theirs")
	profile, log := filepath.Join(u.dir, ".profile"), filepath.Join(u.home, "runner.log")
	read := `[nodeRepl.cwd === nodeRepl.tmpDir, ...['` + profile + `', '` + log + `'].map(require('fs').existsSync)].join()`
	u.workspace = u.dir // which is also $HOME
	equal(t, u.cli("js", read), "=> true,false,false")
	equal(t, u.cli("js", "--workspace", "~", read), "=> false,true,false")
	u.workspace = filepath.Dir(u.dir)
	equal(t, u.cli("js", read), "=> true,false,false")
}

func TestSkillsInstall(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	skill := filepath.Join(u.dir, ".agents", "skills", "control-browser", "SKILL.md")
	contains(t, u.cli("skills", "install"), skill, "web-gui-tester")
	u.write(skill, "edited")
	output, _ := u.run("", "skills", "install")
	contains(t, output, "add --force")
	equal(t, readFile(t, skill), "edited")
	u.cli("skills", "install", "--force")
	contains(t, readFile(t, skill), "---\nname: control-browser\ndescription: ")
}

func TestSetupGivesAClientAServerThatRuns(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	path, target := filepath.Join(u.dir, ".cursor", "mcp.json"), filepath.Join(u.dir, "dot files", "mcp.json")
	contains(t, u.cli("setup", "cursor"), "Set up wheelhouse in "+path)
	u.write(target, `{"mcpServers": {"other": {"command": "x"}}}`)
	must(t, errors.Join(os.Remove(path), os.Symlink(target, path)))
	contains(
		t,
		u.cli("setup", "cursor", "--", "--session", "my 港", "--workspace", "."),
		"only these flags now, whatever it had before: --session",
	)
	contains(t, u.cli("setup", "cursor"), "already")
	u.write(filepath.Join(u.workspace, "init.js"), "")
	u.write(filepath.Join(u.workspace, "state.json"), "{}")
	u.cli("setup", "cursor", "--config", "own.json", "--", "--init-script", "init.js", "--storage-state=state.json")
	contains(t, readFile(t, filepath.Join(u.workspace, "own.json")),
		filepath.Join(u.workspace, "init.js"), "--storage-state="+filepath.Join(u.workspace, "state.json"))
	u.cli("setup", "codex")
	contains(t, readFile(t, filepath.Join(u.dir, ".codex", "config.toml")), "env_vars = [",
		`"https_proxy"`, `"DISPLAY"`, `"WHEELHOUSE_HOME"`, `"XDG_DATA_HOME"`, `"WHEELHOUSE_MAX_OUTPUT"`)
	for want, args := range map[string][]string{
		"name one client":       {},
		"The clients are":       {"emacs"},
		"go after --":           {"cursor", "--profile", "a"},
		"unknown flag":          {"cursor", "--", "--nope"},
		`"local" or "managed"`:  {"cursor", "--", "--policy", "x"},
		"/gone is not a folder": {"cursor", "--", "--workspace=gone"},
		"10.0.0.0/99":           {"cursor", "--", "--allow", "10.0.0.0/99"},
	} {
		output, code := u.run("", append([]string{"setup"}, args...)...)
		contains(t, fmt.Sprint(code != 0, output), "true", want)
	}
	servers := decoded[struct {
		MCPServers map[string]struct {
			Command string
			Args    []string
		}
	}](t, readFile(t, target)).MCPServers
	equal(
		t,
		fmt.Sprint(servers),
		fmt.Sprintf(
			"map[other:{x []} wheelhouse:{%s [mcp --session my 港 --workspace %s]}]",
			binary,
			u.workspace,
		),
	)
	equal(t, u.connect(servers["wheelhouse"].Args[1:]...).js("6 * 7"), "=> 42")
}
