package runner

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"fmt"
	mathrand "math/rand/v2"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"wheelhouse/internal/api"
)

// A witness is a site whose page tells it of each input before the browser acknowledges that input.
type witness struct {
	url  string
	mu   sync.Mutex
	seen []string
}

func newWitness(t *testing.T) *witness {
	w := &witness{}
	server := httptest.NewServer(http.HandlerFunc(func(out http.ResponseWriter, r *http.Request) {
		w.mu.Lock()
		defer w.mu.Unlock()
		if r.URL.Path == "/saw" {
			w.seen = append(w.seen, r.URL.RawQuery)
		}
		fmt.Fprint(out, `<!doctype html><input autofocus><script>
			const tell = (what) => { const x = new XMLHttpRequest(); x.open('GET', '/saw?' + what, false); x.send() };
			addEventListener('input', (e) => tell(e.data));
			for (const type of ['mousedown', 'mouseup', 'click', 'keydown', 'keyup']) addEventListener(type, (e) => tell(type + (e.key ?? '')));
			</script>`)
	}))
	t.Cleanup(server.Close)
	w.url = server.URL
	return w
}

// drain returns, once, what the page has had.
func (w *witness) drain() (seen []string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	seen, w.seen = w.seen, nil
	return seen
}

func (w *witness) await(t *testing.T, want string) {
	t.Helper()
	var seen []string
	for deadline := time.Now().Add(time.Minute); len(seen) < len(strings.Fields(want)) && time.Now().Before(deadline); time.Sleep(5 * time.Millisecond) {
		seen = append(seen, w.drain()...)
	}
	if got := strings.Join(seen, " "); got != want {
		t.Fatalf("the page had %q, not %q", got, want)
	}
}

// A person has, or had, control of the session "s".
type person struct {
	n api.Service
	api.Hold
}

func sendControl(n api.Service, op api.Op, request api.Request, into any) error {
	answer, err := n.Control(context.Background(), api.Control{Op: op, Session: "s", Request: request})
	if err != nil || into == nil {
		return err
	}
	return json.Unmarshal(answer.Body, into)
}

func takeOver(n api.Service) (*person, error) {
	p := &person{n: n}
	return p, sendControl(n, api.OpTake, api.Request{RequestID: rand.Text()}, &p.Hold)
}

func (p *person) request(action string) api.Request {
	var frame api.Frame
	_ = sendControl(p.n, api.OpFrame, api.Request{}, &frame) // without one, the input is refused
	return api.Request{
		Credential: api.Credential{ControlID: p.ControlID, Token: p.Token},
		RequestID:  rand.Text(),
		Generation: p.Generation,
		FrameID:    frame.ID,
		Action:     []byte(action),
	}
}

func (p *person) input(action string) error {
	return sendControl(p.n, api.OpInput, p.request(action), nil)
}
func (p *person) giveBack() error { return sendControl(p.n, api.OpGiveBack, p.request("{}"), nil) }

func code(t *testing.T, err error, want api.Code) {
	t.Helper()
	if want == "" && err != nil || want != "" && !api.HasCode(err, want) {
		t.Fatalf("got %v, not %q", err, want)
	}
}

var kept = api.SessionSpec{ID: "s", Keep: true}

func TestALiveDragIsAlwaysReleased(t *testing.T) {
	t.Parallel()
	r, w := newRig(t), newWitness(t)
	n := r.Connect()
	r.run(n, kept, fmt.Sprintf(`await page.goto(%q); await page.keyboard.down('Shift');
		await page.mouse.move(300, 300); await page.mouse.down()`, w.url))
	w.await(t, "keydownShift mousedown")
	p, err := takeOver(n)
	code(t, err, "")
	w.await(t, "mouseup keyupShift") // what the agent held, and with no click

	pointer := func(id, phase string) string {
		return fmt.Sprintf(`{"kind":"pointer","gestureId":%q,"phase":%q,"x":300,"y":300}`, id, phase)
	}
	const cancelled = "keydownEscape keyupEscape mouseup"
	start := p.request(pointer("a", "start"))
	code(t, sendControl(n, api.OpInput, start, nil), "")
	code(t, sendControl(n, api.OpInput, start, nil), "") // a repeat presses nothing
	code(t, p.input(pointer("b", "move")), api.GestureExpired)
	start.RequestID, start.Action = "same frame", []byte(pointer("a", "end"))
	code(t, sendControl(n, api.OpInput, start, nil), "")
	w.await(t, "mousedown mouseup click")
	start.Action = []byte(pointer("a", "move"))
	code(t, sendControl(n, api.OpInput, start, nil), api.IdempotencyConflict)

	for _, end := range []func(){
		func() { code(t, p.input(pointer("a", "cancel")), "") },
		func() { code(t, p.input(`{"kind":"move","x":1,"y":1}`), "") },
		func() {
			code(t, p.input(`{"kind":"pointer","gestureId":"a","phase":"move","x":9999,"y":1}`), api.InvalidArgument)
		},
		func() { r.seconds.Add(5); r.Expire() },
		func() { code(t, p.giveBack(), "") },
	} {
		code(t, p.input(pointer("a", "start")), "")
		end()
		w.await(t, "mousedown "+cancelled)
		err := p.input(pointer("a", "move"))
		if !api.HasCode(err, api.GestureExpired) && !api.HasCode(err, api.ControlExpired) {
			t.Fatal("the drag went on:", err)
		}
	}
}

func TestWatchingDoesNotPutOffTheIdleTimeout(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	n := r.Connect()
	r.run(n, kept, "page.url()")
	code(t, n.End(t.Context(), api.End{Session: "s"}), "")
	r.wait(29)
	for _, op := range []api.Op{api.OpMode, api.OpScene, api.OpFrame, api.OpPicture, api.OpDescribe, api.OpBrowser, api.OpWatch, api.OpList} {
		code(t, sendControl(n, op, api.Request{}, nil), "")
	}
	r.wait(1)
	r.expect("")
	var record api.Record
	code(t, sendControl(n, api.OpDescribe, api.Request{}, &record), "")
	if record.Card.Status != "closed" || len(record.Activity) != 3 {
		t.Errorf("%+v", record)
	}
	_, err := takeOver(n)
	code(t, err, api.Closed)
}

func TestAPersonCarriesOnWhenTheAgentLeaves(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	agent, n := r.Connect(), r.Connect()
	r.run(agent, api.SessionSpec{ID: "s"}, "page.url()")
	p, err := takeOver(n)
	code(t, err, "")
	code(t, sendControl(n, api.OpClose, p.request("{}"), nil), api.Busy)
	agent.Close()
	r.wait(0)
	r.expect("s:human")
	code(t, p.giveBack(), "")
	r.wait(0)
	r.expect("")
}

func TestACallThatWaitedOutItsTimeBehindAnotherNeverRuns(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	n := r.Connect()
	r.run(n, kept, "page.url()")
	p, err := takeOver(n)
	code(t, err, "")
	r.seconds.Add(10)
	code(t, p.giveBack(), "")
	for timeout, want := range map[time.Duration]string{9 * time.Second: "a person has control", 11 * time.Second: "=> 42"} {
		result, err := n.Run(t.Context(), api.Call{Session: kept, Code: "42", Timeout: timeout, Queued: time.Minute})
		if err != nil || !strings.Contains(result.Content[0].Text, want) {
			t.Error(timeout, result, err)
		}
	}
}

// Each cell types its own name for as long as it can. The page is the judge of who drove.
func TestNothingOfAnOldGenerationReachesThePage(t *testing.T) {
	t.Parallel()
	typed := map[byte]int{}
	seeds := uint64(8)
	if testing.Short() {
		seeds = 2
	}
	for seed := range seeds {
		r, w, random := newRig(t), newWitness(t), mathrand.New(mathrand.NewPCG(seed, 1))
		n := r.Connect()
		var cells sync.WaitGroup
		stop := func() {}
		// lockedOut is set from a takeover until a handback or the user's end of the turn; stale holds the cells that drove before one.
		lockedOut, drove, stale := false, map[string]bool{}, map[string]bool{}
		var holder *person
		var former []*person
		judge := func(step int) {
			for _, text := range w.drain() {
				typed[text[0]]++
				if text[0] == 'x' || text[0] == 'c' && (lockedOut || stale[text]) || text[0] == 'p' && holder == nil {
					t.Fatalf("seed %d, step %d: the page had %s", seed, step, text)
				}
				drove[text] = true
			}
		}
		retire := func() {
			if holder != nil {
				former, holder = append(former, holder), nil
			}
		}
		for step := range 45 {
			switch random.IntN(10) {
			case 0, 1, 2:
				stop()
				ctx, cancel := context.WithCancel(t.Context())
				stop = cancel
				cells.Go(func() {
					_, _ = n.Run(ctx, api.Call{Session: kept, Code: fmt.Sprintf(
						"await page.goto(%q); for (;;) await page.keyboard.insertText('c%d').catch(() => new Promise((go) => setTimeout(go, 5)))",
						w.url,
						step,
					)})
				})
				for deadline := time.Now().Add(time.Minute); !lockedOut && !drove[fmt.Sprint("c", step)]; time.Sleep(5 * time.Millisecond) {
					judge(step)
					if time.Now().After(deadline) {
						t.Fatalf("seed %d, step %d: a new cell cannot drive", seed, step)
					}
				}
			case 3, 4:
				if p, err := takeOver(n); err == nil {
					// What was sent before the takeover has been dealt with once the person's own input has.
					_ = p.input(`{"kind":"move","x":1,"y":1}`)
					judge(step)
					for cell := range drove {
						stale[cell] = true
					}
					lockedOut, holder = true, p
				}
			case 5:
				if holder != nil {
					lockedOut = false
					code(t, holder.giveBack(), "")
					retire()
				}
			case 6: // a lapse, which parks a session that has no turn
				var mode api.Mode
				r.seconds.Add(31)
				_ = sendControl(n, api.OpMode, api.Request{}, &mode)
				lockedOut = lockedOut && mode.Mode == "pausing"
				retire()
			case 7:
				stop()
				cells.Wait()
				_ = n.End(t.Context(), api.End{Session: "s"})
				lockedOut = holder != nil
			case 8:
				if random.IntN(2) == 0 {
					r.crashBrowser()
				}
			}
			if holder != nil {
				_ = holder.input(`{"kind":"text","text":"p"}`)
				old := holder.request(`{"kind":"text","text":"x"}`)
				old.Generation--
				code(t, sendControl(n, api.OpInput, old, nil), api.StaleGeneration)
			}
			if len(former) > 0 {
				code(t, former[random.IntN(len(former))].input(`{"kind":"text","text":"x"}`), api.ControlExpired)
			}
			judge(step)
		}
		stop()
		cells.Wait()
	}
	if typed['c'] < 10 || typed['p'] < 5 {
		t.Errorf("too little was typed for this to show anything: %v", typed)
	}
}

// crashBrowser kills every process of the rig's browsers, which have its scratch folder in their arguments.
func (r *rig) crashBrowser() {
	processes, err := os.ReadDir("/proc")
	code(r.t, err, "")
	for _, entry := range processes {
		arguments, _ := os.ReadFile(filepath.Join("/proc", entry.Name(), "cmdline"))
		if !strings.Contains(string(arguments), "--user-data-dir="+r.scratch+"/") {
			continue
		}
		pid, _ := strconv.Atoi(entry.Name())
		if process, err := os.FindProcess(pid); err == nil {
			_ = process.Kill() // it may have ended with its parent
		}
	}
	for deadline := time.Now().Add(time.Minute); len(r.status().Runner.Browsers) > 0; time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			r.t.Fatal("the runner did not notice that its browser had ended")
		}
	}
}

func TestAViewerFollowsATakeoverByTheScenesCursor(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	n := r.Connect()
	r.run(n, kept, "page.url()")
	operator, session := api.OperatorOf(n), api.Ref{Session: "s"}
	first, err := operator.NextScene(t.Context(), session, 0)
	code(t, err, "")
	if first.Mode.Mode != "agent" || first.Cursor == 0 {
		t.Fatalf("the first scene is %+v", first)
	}

	sawTakeover := make(chan error)
	go func() {
		scene, err := first, error(nil)
		for err == nil && scene.Mode.Mode != "human" {
			scene, err = operator.NextScene(t.Context(), session, scene.Cursor)
		}
		if scene.Cursor == first.Cursor {
			t.Error("the scene changed, and its cursor did not")
		}
		sawTakeover <- err
	}()
	_, err = takeOver(n)
	code(t, err, "")
	code(t, <-sawTakeover, "")
}
