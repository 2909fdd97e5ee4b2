package test

import (
	"bufio"
	"bytes"
	"encoding/json"
	"fmt"
	"image"
	_ "image/jpeg"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"
)

// A rawClient writes JSON-RPC itself, to see exactly what the server sends.
type rawClient struct {
	t      *testing.T
	server *exec.Cmd
	in     io.WriteCloser
	out    *bufio.Reader
}

func (u *user) raw(version string, flags ...string) *rawClient {
	c := &rawClient{t: u.t, server: u.command(append([]string{"mcp"}, flags...)...)}
	var err error
	c.in, err = c.server.StdinPipe()
	must(u.t, err)
	out, err := c.server.StdoutPipe()
	must(u.t, err)
	c.out = bufio.NewReader(out)
	must(u.t, c.server.Start())
	u.t.Cleanup(func() {
		c.in.Close()
		_ = c.server.Wait() // a test may have waited already
	})
	if version != "" {
		c.send(
			`"id":"init","method":"initialize","params":{"protocolVersion":%q,"capabilities":{},"clientInfo":{"name":"raw","version":"0"}}`,
			version,
		)
		contains(
			u.t,
			c.receive(),
			`"protocolVersion":"`+version+`"`,
			`"instructions":"wheelhouse is a web browser`,
		)
		c.send(`"method":"notifications/initialized"`)
	}
	return c
}

func (c *rawClient) send(format string, args ...any) {
	_, err := fmt.Fprintf(c.in, `{"jsonrpc":"2.0",`+format+"}\n", args...)
	must(c.t, err)
}

func (c *rawClient) js(id int, code string) {
	quoted, _ := json.Marshal(code)
	c.send(`"id":%d,"method":"tools/call","params":{"name":"js","arguments":{"code":%s}}`, id, quoted)
}

func (c *rawClient) receive() string {
	line, err := c.out.ReadString('\n')
	must(c.t, err)
	return line
}

func TestToolList(t *testing.T) {
	t.Parallel()
	c := newUser(t).raw("2025-06-18")
	c.send(`"id":1,"method":"tools/list"`)
	var pretty bytes.Buffer
	must(t, json.Indent(&pretty, []byte(c.receive()), "", "  "))
	const golden = "testdata/tools.json"
	if *update {
		must(t, os.WriteFile(golden, pretty.Bytes(), 0o644))
	}
	equal(t, pretty.String(), readFile(t, golden))
	if size := len(readFile(t, "../internal/mcpserver/description.txt")); size > 2000 {
		t.Errorf("the description is %d bytes; clients cut it at about 2,000", size)
	}
}

func TestProtocolVersions(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	for _, version := range []string{"2024-11-05", "2025-03-26", "2025-06-18", "2025-11-25"} {
		c := u.raw(version)
		c.js(1, "6 * 7")
		equal(
			t,
			c.receive(),
			`{"jsonrpc":"2.0","id":1,"result":{"content":[{"type":"text","text":"=\u003e 42"}]}}`+"\n",
		)
	}

	// 2026-07-28 has no handshake, and a call that was cancelled gets no answer.
	c := u.raw("")
	call := `"id":%d,"method":"tools/call","params":{"name":"js","arguments":{"code":%q},"_meta":{"io.modelcontextprotocol/protocolVersion":"2026-07-28",` +
		`"io.modelcontextprotocol/clientInfo":{"name":"raw","version":"0"},"io.modelcontextprotocol/clientCapabilities":{}}}`
	c.send(call, 1, "require('fs').writeFileSync('began', ''); for (;;);")
	eventually(t, "the cell to begin", func() bool { return exists(filepath.Join(u.workspace, "began")) })
	c.send(`"method":"notifications/cancelled","params":{"requestId":1}`)
	c.send(call, 2, "6 * 7")
	contains(t, c.receive(), `"id":2`, ` 42"`)
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

func TestBadArguments(t *testing.T) {
	t.Parallel()
	c := newUser(t).raw("2025-06-18")
	for arguments, wanted := range map[string]string{
		`{}`:                            `"text":"js: code is required`,
		`{"code":1}`:                    `"text":"js: code is required`,
		`{"code":"1","timeout_ms":1.5}`: `"text":"js: timeout_ms must be`,
		`{"code":"1","title":""}`:       `"text":"js: title must be`,
		`{"code":"1","extra":1}`:        `"text":"js: there is no argument \"extra\"`,
		`{"code":""}`:                   `"text":"js expects non-empty JavaScript source"`,
		`{"code":"` + strings.Repeat(" ", 1<<20) + `1"}`: `over the limit of 1 MiB`,
	} {
		c.send(`"id":1,"method":"tools/call","params":{"name":"js","arguments":%s}`, arguments)
		contains(t, c.receive(), wanted, `"isError":true`)
	}
	c.js(2, strings.Repeat(" ", 16<<20))
	contains(t, c.receive(), `"id":2`, "over the limit of 16 MiB", `"isError":true`)
	c.send(`"id":1,"method":"tools/call","params":{"name":"js_reset"}`)
	contains(t, c.receive(), `"code":-32602,"message":"Tool js_reset not found`)
}

func TestCallsRunInTheOrderOfArrival(t *testing.T) {
	t.Parallel()
	c := newUser(t).raw("2025-06-18")
	var wanted []string
	for id := range 60 {
		if id%10 == 5 { // one that never reaches a handler must not hold up the rest
			c.send(`"id":%d,"method":"tools/call","params":{"name":7}`, id)
			continue
		}
		c.js(id, fmt.Sprintf("void (store.seen ??= []).push(%d)", id))
		wanted = append(wanted, fmt.Sprint(id))
	}
	for range 60 {
		c.receive()
	}
	c.js(99, "store.seen.join()")
	contains(t, c.receive(), strings.Join(wanted, ","))
}

func TestLeavingStopsCellsAndExitsCleanly(t *testing.T) {
	t.Parallel()
	for name, leave := range map[string]func(*rawClient){
		"end of input": func(c *rawClient) { c.in.Close() },
		"SIGTERM":      func(c *rawClient) { must(c.t, c.server.Process.Signal(syscall.SIGTERM)) },
	} {
		t.Run(name, func(t *testing.T) {
			u := newUser(t)
			c := u.raw("2025-06-18")
			c.send(
				`"id":1,"method":"tools/call","params":{"name":"js","arguments":{"timeout_ms":120000,"code":"require('fs').writeFileSync('began', ''); for (;;);"}}`,
			)
			eventually(t, "the cell to begin", func() bool {
				return exists(filepath.Join(u.workspace, "began"))
			})
			leave(c)
			eventually(t, "the session to close", func() bool { return len(u.status().Sessions) == 0 })
			must(t, c.server.Wait())
		})
	}
}

func TestMeta(t *testing.T) {
	t.Parallel()
	a, site := newUser(t).connect(), demoSite(t)
	meta := func(code string, origin map[string]any) string {
		raw, _ := json.Marshal(a.call(map[string]any{"code": code, "title": "T"}, origin).Meta)
		varying := regexp.MustCompile(`cdp:\w+|"io.modelcontextprotocol/serverInfo":\{.*?\},?`)
		return varying.ReplaceAllString(string(raw), "")
	}
	equal(
		t,
		meta(
			`nodeRepl.setResponseMeta({ mine: nodeRepl.requestMeta, 'zcode/nodeReplBrowserUse': true, 'zcode/nodeReplCuaApp': {}, 'zcode.cua/app-associations-v1': 1 })`,
			map[string]any{"trace_id": "x", "extra": 1},
		),
		`{"mine":{"extra":1,"title":"T","trace_id":"x"}}`,
	)
	equal(
		t,
		meta(`nodeRepl.setResponseMeta({ mine: nodeRepl.requestMeta })`, map[string]any{"session_id": 7}),
		`{"mine":{"title":"T"}}`,
	)
	equal(
		t,
		meta(
			`await page.goto('`+site+`'); nodeRepl.emitImage({ base64: 'R0lGODlhAQABAAAAACwAAAAAAQABAAACADs=' }); nodeRepl.emitImage(await tab.screenshot())`,
			nil,
		),
		`{"browser_use":{"url":"`+site+`/"},"zcode/browserScreenshotContentIndices":[1],"zcode/browserTurnScreenshot":{"browserGeneration":1,"browserId":"","tabId":"t1"},`+
			`"zcode/browserUse":true,"zcode/nodeReplBrowserUse":true,"zcode/nodeReplEmittedImage":true,`+
			`"zcode/toolSurface":{"backend":"cdp","browserId":"","kind":"browserUse","openTabIds":["t1"]}}`,
	)
	contains(t, meta(`await browser.tabs.finalize({ keep: [] })`, nil), `"sessionEnded":true`)

	if plain := a.call(map[string]any{"code": "({ a: 1 })"}, nil); plain.StructuredContent != nil {
		t.Errorf("structuredContent that the cell did not emit: %v", plain.StructuredContent)
	}
	emitted := a.call(
		map[string]any{
			"code": "for (const n of [1, 2]) nodeRepl.emitStructuredResult({ content: [], structuredContent: { n } })",
		},
		nil,
	)
	equal(t, fmt.Sprint(emitted.StructuredContent), "map[n:2]")
}

func TestSubagents(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	origin := map[string]any{"runtime_scope": "subagent"}
	bootstrap := `await (await import(process.env.ZCODE_PLUGIN_ROOT + '/scripts/browser-client.mjs')).setupBrowserRuntime({ globals: globalThis }); `
	refusing, allowing := u.connect(), u.connect("--allow-subagents")
	for _, code := range []string{
		bootstrap,
		"page.url()",
		"await browser.tabs.new()",
		"await agent.browsers.list()",
	} {
		contains(
			t,
			shown(refusing.call(map[string]any{"code": code}, origin)),
			"ERROR Browser is not available in subagent",
		)
	}
	equal(t, shown(allowing.call(map[string]any{"code": bootstrap + "page.url()"}, origin)), "=> about:blank")
}

func TestLongOutputAndLargeImages(t *testing.T) {
	t.Parallel()
	a := newUser(t).connect("--max-output", "2000")
	text := a.js(
		`console.log('START'); nodeRepl.emitStructuredResult({ content: [{ type: 'text', text: '日'.repeat(9000) }] }); console.log('END')`,
	)
	if len(text) > 2000 || strings.ContainsRune(text, '\uFFFD') {
		t.Errorf("%d bytes, or a character was split:\n%s", len(text), text)
	}
	equal(
		t,
		readFile(t, regexp.MustCompile(`saved to (\S+\.txt)`).FindStringSubmatch(text)[1]),
		strings.Repeat("日", 9000)+"\nSTART\nEND",
	)
	contains(
		t,
		a.js(`for (;;) console.log('x'.repeat(1e6))`),
		"ERROR the cell was stopped for printing more than 32 MiB",
		"code: output_limit",
	)

	result := a.call(
		map[string]any{"code": `await page.setContent('<canvas width=1280 height=720>'); await page.evaluate(() => {
		const pen = document.querySelector('canvas').getContext('2d'), noise = pen.createImageData(1280, 720);
		noise.data.forEach((_, i) => (noise.data[i] = (i * i * 2654435761) % 251)); pen.putImageData(noise, 0, 0) }); await page.screenshot()`},
		nil,
	)
	shrunk := result.Content[0].(*mcp.ImageContent).Data
	_, format, err := image.DecodeConfig(bytes.NewReader(shrunk))
	must(t, err)
	original := readFile(t, regexp.MustCompile(`saved to (\S+)`).FindStringSubmatch(shown(result))[1])
	if format != "jpeg" || len(shrunk)*4/3 > 200<<10 || !strings.HasPrefix(original, "\x89PNG") {
		t.Errorf("got %d bytes of %s, from %d", len(shrunk), format, len(original))
	}
	equal(t, fmt.Sprint(result.Meta["zcode/browserScreenshotContentIndices"]), "[0]")
}

func TestContentThatIsSetInANewTabFinishesLoading(t *testing.T) {
	t.Parallel()
	a := newUser(t).connect()
	equal(t, a.js(`await page.setContent('<title>First</title>'); await page.title()`), "=> First")
	equal(t, a.js(`const other = await page.context().newPage(); await other.setContent('<title>Second</title>');
		await other.waitForLoadState(); await other.title()`), "=> Second")
}
