package test

import (
	"archive/zip"
	"cmp"
	"encoding/base64"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
)

func TestNeitherALongAddressNorAParkedSessionsStateShowsASecret(t *testing.T) {
	t.Parallel()
	site := newShop(
		t,
		map[string]string{
			"/": `<form><input id=name name=n><input id=pw name=p type=password><button>Go</button></form>`,
		},
	)
	u := newUser(t)
	u.setSecret("shop", "kittiwake77", "--origin", site.url)
	a := u.connect("--session", "bot", "--secrets", "shop", "--tools", "js,managed", "--policy", "local")
	lacks(
		t,
		a.js(
			`await page.goto(%q); await page.fill('#name', 'x'.repeat(285 - page.url().length)); await page.fill('#pw', secret('shop'));
		await page.click('button'); await page.snapshot()`,
			site.url,
		),
		"kitti",
		"ERROR",
	)
	u.cli("end", "bot")
	state := a.tool("managed_browser_state", "{}")
	contains(t, state, "[secret:shop]")
	lacks(t, state, "kitti")
}

func TestNoReaderAndNoExportHasASecret(t *testing.T) {
	t.Parallel()
	seeds, _ := strconv.Atoi(cmp.Or(os.Getenv("SEEDS"), "3"))
	site, u := newShop(t, map[string]string{"/": revealingPage}), newUser(t)
	alphabet := []rune(`abcXYZ019 &<>"'/\%+=?#;:$*[]{}|` + "`" + `é港😀`)
	var marks []string
	for seed := range seeds {
		random := rand.New(rand.NewPCG(uint64(seed), 18))
		// No encoding but base64 changes the mark, so it is in whatever gets out.
		mark := fmt.Sprintf("Mark%08x", random.Uint32())
		value := []rune(mark)
		for range 4 + random.IntN(12) {
			at := random.IntN(2) * len(value)
			value = slices.Insert(value, at, alphabet[random.IntN(len(alphabet))])
		}
		marks = append(marks, mark)
		secret, session := "x"+string(value)+"x", fmt.Sprint("bot", seed)
		u.setSecret("shop", secret, "--origin", site.url)
		a := u.connect(
			"--session",
			session,
			"--secrets",
			"shop",
			"--tools",
			"js,managed",
			"--policy",
			"local",
			"--max-output",
			"0",
		)
		a.js(`store.url = %q`, site.url)
		result := a.js("%s", readEverything)
		unreversed := []rune(result)
		slices.Reverse(unreversed)
		contains(t, string(unreversed), "Got [secret:shop]")
		contains(t, site.got(), url.QueryEscape(mark))

		outputs := []string{
			result,
			string(unreversed),
			a.tool("managed_browser_action", `{"action":{"kind":"snapshot"}}`, "receipt"),
			a.tool("managed_browser_state", `{}`),
			u.cli("status", "--json"),
			u.cli("trace", session, "--json"),
			u.person(session).send("", nil),
			readFile(t, filepath.Join(u.workspace, "requests.har")),
			readFile(
				t,
				filepath.Join(u.workspace, "state.json"),
			),
			unzipped(t, readFile(t, filepath.Join(u.workspace, "trace.zip"))),
		}
		for _, format := range []string{"script", "test", "html"} {
			outputs = append(outputs, u.cli("trace", "export", session, "--format", format))
		}
		contains(t, outputs[len(outputs)-3], "fill(secret('shop'))", "--secrets shop")
		contains(t, outputs[len(outputs)-2], "fill(secret('shop'))", "function secret(")
		u.cli("trace", "export", session, "--format", "zip", "-o", "all.zip")
		outputs = append(outputs, unzipped(t, readFile(t, filepath.Join(u.workspace, "all.zip"))))
		for i, output := range outputs {
			for _, form := range []string{mark, base64.RawStdEncoding.EncodeToString([]byte(secret))[:16]} {
				if at := strings.Index(output, form); at >= 0 {
					t.Errorf("seed %d, output %d has %q:\n%.400s", seed, i, secret, output[max(0, at-150):])
				}
			}
		}
		u.cli("end", "--close", session)
		for _, name := range []string{"requests.har", "state.json", "trace.zip"} {
			must(t, os.Remove(filepath.Join(u.workspace, name)))
		}
	}
	u.cli("stop")
	for _, mark := range marks {
		equal(t, strings.Join(filesWith(t, u.home, mark), " "), "")
	}
}

func unzipped(t *testing.T, archive string) (contents string) {
	reader, err := zip.NewReader(strings.NewReader(archive), int64(len(archive)))
	must(t, err)
	for _, file := range reader.File {
		content, err := fs.ReadFile(reader, file.Name)
		must(t, err)
		contents += string(content)
	}
	return contents
}
