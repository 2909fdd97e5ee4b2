//go:build long

package test

import (
	"fmt"
	"sync"
	"testing"
)

func TestThirtyTwoSessionsWorkBesideAStuckPageAndARunawayCell(t *testing.T) {
	u := newUser(t)
	site := watch(
		t,
		map[string]string{
			"/name":  `<label>Name <input></label><button onclick="document.title = document.querySelector('input').value">Save</button>`,
			"/began": "",
		},
	)
	a := u.connect()
	stuck := make(chan string, 2)
	const begin = `await page.goto('%s/name'); await page.evaluate(() => fetch('/began').then(() => {})); `
	go func() {
		stuck <- a.in(
			"page",
			begin+`await page.evaluate(() => { for (;;); }, undefined, { timeout: 120000 })`,
			site.url,
		)
	}()
	go func() { stuck <- a.in("cell", begin+`for (;;);`, site.url) }()
	eventually(t, "both to be stuck", func() bool { return site.count("/began") == 2 })

	for _, step := range [][2]string{
		{`await page.goto('` + site.url + `/name'); store.name = %q`, "=> %s"},
		{
			`await page.getByLabel('Name').fill(store.name, { timeout: 60000 }); await page.click('button', { timeout: 60000 }); await page.title() // %s`,
			"=> %s",
		},
	} {
		var working sync.WaitGroup
		for i := range 30 {
			name := fmt.Sprint("s", i)
			working.Go(func() { equal(t, a.in(name, step[0], name), fmt.Sprintf(step[1], name)) })
		}
		working.Wait()
	}
	equal(t, len(u.status().Sessions), 32)
	contains(t, a.in("one too many", "1"), "browser_capacity")
	equal(t, len(stuck), 0)
	for _, name := range []string{"page", "cell"} {
		u.cli("end", name)
		contains(t, <-stuck, "ERROR", "cancelled")
	}
}
