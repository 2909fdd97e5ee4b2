//go:build soak

package test

import (
	"flag"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"
)

var soakCells = flag.Int("cells", 10_000, "how many cells the soak runs")

const (
	soakClients = 4
	// In each round, every client connects, opens two sessions, runs its cells, and leaves.
	cellsInVisit = 25
	cellsInRound = soakClients * cellsInVisit
)

var soakPages = map[string]string{
	"/form": `<title>Form</title><form action="/done"><label>Name <input name="name"></label><button>Send</button></form><iframe src="/done"></iframe>` +
		`<label>Password <input type="password" oninput="document.title = this.value"></label>` +
		`<a href="/done" target="_blank">Popup</a><a href="/done?attachment=a.txt">File</a><button type="button" onclick="alert('Hi')">Alert</button>` +
		`<iframe id="far"></iframe><script>far.src = '//localhost:' + location.port + '/nest'; console.log('loaded', { big: Array(9999).fill(1) }); new Worker('/worker.js')</script>`,
	"/nest":      `<iframe id="far"></iframe><script>far.src = '//127.0.0.1:' + location.port + '/done'</script>`,
	"/worker.js": `setInterval(() => {}, 1000)`,
	"/done":      `<title>Done</title><h1>Thank you</h1>` + strings.Repeat(`<p><a href="/form">Again</a>`, 100),
}

// soakWork pairs a cell, which runs after the form is opened, with a text that its result must
// contain.
var soakWork = [][2]string{
	{`await page.getByLabel('Name').fill('Tern'); await page.click('text=Send'); await page.snapshot()`, "Thank you"},
	{`await page.snapshot({ full: true })`, `button "Send"`},
	{
		`const popup = page.waitForEvent('popup'); await page.click('text=Popup'); await (await popup).close(); 'closed'`,
		"closed",
	},
	{`const file = page.waitForEvent('download'); await page.click('text=File'); await (await file).path()`, ".txt"},
	{`page.on('dialog', (d) => d.accept()); await page.click('text=Alert'); await page.title()`, "Form"},
	{`await page.screenshot()`, "<image/png>"},
	{`store.count = (store.count ?? 0) + 1; 'x'.repeat(41000)`, "saved to"},
	{`await page.click('#never', { timeout: 20 })`, "no element matches"},
	{
		// The route is left in place, so that the end of the session has to remove it.
		`await page.route('**/berths', (route) => route.fulfill({ json: { free: 7 } }));
		await page.evaluate(() => fetch('/berths').then((response) => response.text()))`,
		`"free":7`,
	},
	{
		`await page.route('**/done?once', (route) => route.continue(), { times: 1 });
		await page.evaluate(() => fetch('/done?once').then((response) => response.status))`,
		"200",
	},
	{
		`const context = await browser.newContext(), other = await context.newPage();
		await other.goto(page.url()); const title = await other.title(); await context.close(); title`,
		"Form",
	},
	{`await page.getByLabel('Password').fill(secret('soak')); await page.title()`, "[secret:soak]"},
}

// TestSoak checks that the runner's resource use does not grow. After a warm-up of two fifths of
// the rounds, it compares the third fifth with the last.
func TestSoak(t *testing.T) {
	u, site := newUser(t), watch(t, soakPages)
	// The record is on, and its limit is low enough to be reached during the warm-up.
	u.write(filepath.Join(u.home, "config.json"), `{"recordMaxMiB": 4}`)
	u.setSecret("soak", "kittiwake-at-berth-12", "--origin", site.url)
	anchor := u.connect() // keeps the runner up, and has no session
	anchor.js("1")
	pid, panel := u.status().Runner.PID, u.person("")
	u.cli("end", "--close", u.status().Sessions[0].ID)
	samples, rounds, kills := map[string][]int{}, *soakCells/cellsInRound, 0
	for round := 0; round < rounds && !t.Failed(); round++ {
		killAt := -1
		if random := rand.New(rand.NewPCG(1, uint64(round))); random.IntN(4) == 0 {
			killAt = 2 + random.IntN(cellsInVisit-2)
			kills++
		}
		var visits sync.WaitGroup
		for client := range soakClients {
			visits.Go(func() { visit(u, site, *panel, round, client, killAt) })
		}
		visits.Wait()
		eventually(t, "the sessions and their processes to end", func() bool {
			return len(u.status().Sessions) == 0 &&
				len(u.processes("cell-worker"))+len(u.processes("chrom")) == 0
		})
		time.Sleep(time.Second) // a runner returns its unused memory once it has been idle for a moment
		measured := measure(u, pid)
		for name, value := range measured {
			samples[name] = append(samples[name], value)
		}
		if round%10 == 9 {
			t.Log((round+1)*cellsInRound, measured)
		}
	}
	median := func(values []int) int { return slices.Sorted(slices.Values(values))[len(values)/2] }
	for _, name := range sortedKeys(samples) {
		all := samples[name]
		early, late := median(all[2*len(all)/5:3*len(all)/5+1]), median(all[4*len(all)/5:])
		t.Logf("%s: %d, then %d", name, early, late)
		if late*10 > early*11 {
			t.Errorf("%s grew by more than 10%%", name)
		}
	}
	t.Logf(
		"%d sessions, %d takeovers and %d kills of Chromium",
		rounds*soakClients*2,
		rounds*soakClients,
		kills,
	)
	equal(t, u.status().Runner.PID, pid)
	must(t, anchor.Close())
	eventually(t, "every process to exit", func() bool { return len(u.processes("")) == 0 })
}

// visit runs one client's round. In a round with a kill any error is allowed, but not twice in a
// row in one session.
func visit(u *user, site *watched, p person, round, client, killAt int) {
	random := rand.New(rand.NewPCG(uint64(round), uint64(client)))
	flags := []string{"--secrets", "soak"}
	if client == 0 {
		flags = append(flags, "--profile", "kept")
	}
	a := u.connect(flags...)
	defer a.Close()
	failed := map[string]bool{}
	for i := range cellsInVisit {
		session, work := fmt.Sprintf("r%d-c%d-%d", round, client, i%2), soakWork[random.IntN(len(soakWork))]
		if client == 1 && i == killAt {
			for _, pid := range u.processes("chrom") {
				_ = syscall.Kill(pid, syscall.SIGKILL) // it may have gone with an earlier one
			}
		}
		got := a.in(session, "await page.goto('%s/form'); %s", site.url, work[0])
		wrong := !strings.Contains(got, work[1])
		if wrong && (killAt < 0 || failed[session]) {
			u.t.Errorf("%s: %s\n%s", session, work[0], got)
		}
		failed[session] = wrong
		if i == cellsInVisit/2 {
			p.session = session
			p.take()
			if killAt < 0 {
				contains(u.t, p.input(`{"kind":"click","x":5,"y":5}`), "200 ")
			} else {
				p.send("/computer/frame", nil) // of a browser that may have gone
			}
			p.giveBack("Done")
		}
	}
}

func measure(u *user, pid int) map[string]int {
	number := regexp.MustCompile(`RssAnon:\s+(\d+)`).FindStringSubmatch(readFile(
		u.t, fmt.Sprintf("/proc/%d/status", pid),
	))[1]
	memory, _ := strconv.Atoi(number)
	descriptors, _ := os.ReadDir(fmt.Sprintf("/proc/%d/fd", pid))
	disk := 0
	for _, root := range []string{u.dir, u.scratch()} {
		_ = filepath.WalkDir(root, func(_ string, entry fs.DirEntry, err error) error {
			if err == nil {
				if info, err := entry.Info(); err == nil {
					disk += int(info.Size())
				}
			}
			return nil
		})
	}
	return map[string]int{
		"memory (KiB)": memory,
		"goroutines":   u.status().Runner.Goroutines,
		"descriptors":  len(descriptors),
		"disk (KiB)":   disk >> 10,
	}
}
