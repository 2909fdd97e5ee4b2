//go:build long

package test

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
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

	"github.com/nats-io/nats.go"

	"wheelhouse/internal/api"
	"wheelhouse/internal/fleet/protocol"
	"wheelhouse/internal/fleet/state"
)

func TestAllSiteStorageOutlastsARunnerThatIsKilledAsTheTurnEnds(t *testing.T) {
	t.Parallel()
	p := newPoolOfTwo(t)
	p.cli("end", "bot")
	p.runner[0].signal(syscall.SIGKILL)
	var reply string
	eventually(t, "the other runner", func() bool {
		time.Sleep(time.Second)
		reply = p.visit("/me")
		return !strings.Contains(reply, "runner_offline")
	})
	contains(t, reply, everythingStored, "its runner was lost", "has moved here")
}

// A bank is a site on which each profile signs in and out by turns. Step n signs in if n is odd.
type bank struct {
	t  *testing.T
	mu sync.Mutex // guards the fields below
	// steps has, for each profile, when each of its steps was taken. Step 0 is the start.
	steps map[string][]time.Time
	// lastFault is when a runner was last killed or cut off.
	lastFault time.Time
	// oldestLost is the age, at that time, of the oldest step that a profile has come back without.
	oldestLost time.Duration
}

func (b *bank) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	profile, isStep := strings.CutPrefix(r.URL.Path, "/step/")
	if !isStep {
		return
	}
	var shown int
	if cookie, err := r.Cookie("step"); err == nil {
		shown, _ = strconv.Atoi(cookie.Value)
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	if _, err := r.Cookie("sid"); (err == nil) != (shown%2 == 1) {
		b.t.Errorf("profile %s is at step %d, and its login is not", profile, shown)
	}
	steps := b.steps[profile]
	if shown+1 < len(steps) {
		age := b.lastFault.Sub(steps[shown+1])
		b.oldestLost = max(b.oldestLost, age)
		if age > 5*time.Second {
			b.t.Errorf("profile %s has lost step %d, which was %s old when its runner failed", profile, shown+1, age)
		}
	}
	b.steps[profile] = append(steps[:shown+1], time.Now())
	w.Header().Set("Cache-Control", "no-store")
	http.SetCookie(w, &http.Cookie{Name: "step", Value: fmt.Sprint(shown + 1), Path: "/"})
	login := &http.Cookie{Name: "sid", Value: loginToken, Path: "/", HttpOnly: true}
	if shown%2 == 1 {
		login.MaxAge = -1
	}
	http.SetCookie(w, login)
}

func (b *bank) noteFault() {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.lastFault = time.Now()
}

// awaitSteps returns once every profile has taken some steps from now on.
func (b *bank) awaitSteps(when string) {
	began := time.Now()
	for isGoingOn := false; !isGoingOn; time.Sleep(100 * time.Millisecond) {
		if time.Since(began) > 3*time.Minute {
			b.t.Fatal("work did not go on", when)
		}
		b.mu.Lock()
		isGoingOn = true
		for _, steps := range b.steps {
			isGoingOn = isGoingOn && len(steps) > 3 && steps[len(steps)-3].After(began)
		}
		b.mu.Unlock()
	}
	b.t.Logf("%s: work went on after %.1f s", when, time.Since(began).Seconds())
}

var profileFlag = regexp.MustCompile(`--user-data-dir=([^\x00 ]*/profiles/([^/]+)/chromium)`)

// watchBrowsers fails the test if two browsers ever have the same profile of that account.
func watchBrowsers(ctx context.Context, t *testing.T, accountID string) {
	for ; ctx.Err() == nil; time.Sleep(200 * time.Millisecond) {
		dirs := map[string]string{}
		commandLines, _ := filepath.Glob("/proc/[0-9]*/cmdline")
		for _, path := range commandLines {
			text, _ := os.ReadFile(path)
			match := profileFlag.FindStringSubmatch(string(text))
			if match == nil || !strings.Contains(match[1], accountID) {
				continue
			}
			if other := dirs[match[2]]; other != "" && other != match[1] {
				t.Errorf("a profile is open in %s and in %s", other, match[1])
				return
			}
			dirs[match[2]] = match[1]
		}
	}
}

// profilesSavedSince counts the profiles whose logins were saved after a time, as one NATS server sees them.
func profilesSavedSince(address string, since time.Time) (count int) {
	conn, err := nats.Connect(address)
	if err != nil {
		return 0
	}
	defer conn.Close()
	ctx, cancel := context.WithTimeout(context.Background(), time.Second)
	defer cancel()
	js, _ := conn.JetStream(nats.Context(ctx))
	bucket, err := js.KeyValue("wheelhouse")
	if err != nil {
		return 0
	}
	watcher, err := bucket.WatchAll(nats.Context(ctx))
	if err != nil {
		return 0
	}
	for entry := range watcher.Updates() {
		if entry == nil { // that was the last record
			break
		}
		var saved state.Copy
		_ = json.Unmarshal(entry.Value(), &saved) // other kinds of record have no parts
		isNew := func(object state.Object) bool { return object.SavedAt.After(since) }
		if slices.ContainsFunc(saved.Parts[protocol.LoginsPart].Objects, isNew) {
			count++
		}
	}
	return count
}

// This test is not parallel, because the 5 s that it checks are promised of a machine that is not
// overloaded. POOL_SEED chooses other faults.
func TestLoginsOutlastMachinesThatAreKilledAndCutOff(t *testing.T) {
	seed, err := strconv.ParseUint(cmp.Or(os.Getenv("POOL_SEED"), "1"), 10, 64)
	must(t, err)
	random := rand.New(rand.NewPCG(seed, 0))
	profiles := []string{"ada", "bo"}
	b := &bank{t: t, steps: map[string][]time.Time{"ada": {{}}, "bo": {{}}}}
	site, c := serve(t, b), newCluster(t)
	admin := c.servers["server1"]
	for _, name := range []string{"runner1", "runner2", "runner3"} {
		c.addRunner(name, admin.admin("runner", "add", name, "--pool", "quay"))
	}
	token := admin.admin("account", "add", "north")
	c.awaitRecovered(3)

	ctx, stop := context.WithCancel(t.Context())
	var working sync.WaitGroup
	defer working.Wait()
	defer stop()
	accountID := decoded[[]api.Account](t, admin.admin("account", "list", "--json"))[0].ID
	working.Go(func() { watchBrowsers(ctx, t, accountID) })
	for _, profile := range profiles {
		working.Go(func() {
			// After each failure the agent tries the other server, and now and then another session.
			for failures := 0; ctx.Err() == nil; time.Sleep(700 * time.Millisecond) {
				address := fmt.Sprintf("%s/api/app/agents/%s-%d/cells?profile=%[2]s",
					c.servers[serverNames[failures%2]].url, profile, failures/2%2)
				body := fmt.Sprintf(`{"code": "await page.goto('%s/step/%s'); 'taken'"}`, site, profile)
				request, _ := http.NewRequestWithContext(ctx, "POST", address, strings.NewReader(body))
				var reply []byte
				if response, err := (&http.Client{Transport: bearer(token)}).Do(request); err == nil {
					reply, _ = io.ReadAll(response.Body)
					response.Body.Close()
				}
				if !strings.Contains(string(reply), "taken") {
					failures++
				}
			}
		})
	}
	b.awaitSteps("at the start")

	fail := func(name string, isKill bool) (what string, mend func()) {
		if !isKill {
			return name + " cut off", c.network.cutOff(name)
		}
		c.machines[name].signal(syscall.SIGKILL)
		return name + " killed", c.machines[name].start
	}
	// In each round a server or a NATS server fails. While it is away, so does a runner that has a profile.
	for _, round := range random.Perm(4) {
		placed := decoded[[]struct{ Runner string }](t, admin.admin("profile", "list", "--json"))
		runner := placed[random.IntN(len(placed))].Runner
		others := [][]string{serverNames, natsNames}[round%2]
		failing := random.IntN(len(others))
		first, mendFirst := fail(others[failing], round < 2)
		b.awaitSteps("with " + first)
		if round%2 == 1 {
			// Calls go on while NATS chooses new leaders, and nothing can be saved until it has.
			survivor, began := c.clientPorts[natsNames[(failing+1)%len(natsNames)]], time.Now()
			eventually(t, "saving to go on", func() bool {
				return profilesSavedSince(survivor, began) == len(profiles)
			})
			t.Logf("with %s: saving went on %.1f s later", first, time.Since(began).Seconds())
		}
		time.Sleep(time.Duration(random.IntN(5000)) * time.Millisecond)

		b.noteFault()
		second, mendSecond := fail(runner, round%3 == 0)
		b.awaitSteps("with " + first + " and " + second)
		mendFirst()
		mendSecond()
		c.awaitRecovered(3)
		b.awaitSteps("with both mended")
	}
	stop()
	working.Wait()
	t.Logf("seed %d: the oldest step that was lost was %.1f s old", seed, b.oldestLost.Seconds())
}

func TestAnAccountsBrowsersShareItsLimitOnMemory(t *testing.T) {
	t.Parallel()
	if os.Geteuid() != 0 {
		t.Fatal("this test makes cgroups, and so needs root")
	}
	s := newUser(t).serve("--policy", "local")
	small, other := s.account("small", "--max-memory-mib", "500", "--max-cpus", "1"), s.account("other")
	const fill = "await page.evaluate(() => { globalThis.kept = new Uint8Array(300 << 20).fill(1) }); 'filled'"
	contains(t, small.cell("one?profile=one", fill), "filled")
	contains(t, other.cell("one?profile=one", fill)+other.cell("two?profile=two", fill), "filled")
	contains(t, small.cell("two?profile=two", fill), "reached their limit of 500 MiB", "--max-memory-mib")
	contains(t, other.cell("one?profile=one", "await page.evaluate(() => kept.length)"), fmt.Sprint(300<<20))

	s.admin("account", "set", "small", "--max-memory-mib", "2000")
	lacks(t, small.cell("one?profile=one", "await (await context.newPage()).close()")+
		small.cell("three?profile=three", fill)+small.cell("four?profile=four", fill), "reached their limit")
}
