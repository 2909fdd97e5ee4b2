package test

import (
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/nats-io/nats.go"
)

// A network joins named machines through relays on loopback. It can cut one off, silently, as a pulled cable does.
type network struct {
	t   *testing.T
	mu  sync.Mutex
	cut string
	// mended is closed when the cut ends.
	mended chan struct{}
}

// route returns an address by which one machine reaches the address of another.
func (n *network) route(from, to, address string) string {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(n.t, err)
	n.t.Cleanup(func() { listener.Close() })
	hold := func() {
		n.mu.Lock()
		cut, mended := n.cut, n.mended
		n.mu.Unlock()
		if cut == from || cut == to {
			<-mended
		}
	}
	carry := func(dst, src net.Conn) {
		defer dst.Close()
		for buffer := make([]byte, 32<<10); ; {
			size, err := src.Read(buffer)
			hold() // what was held arrives late, as TCP would have it
			if _, errWrite := dst.Write(buffer[:size]); err != nil || errWrite != nil {
				return
			}
		}
	}
	go func() {
		for {
			near, err := listener.Accept()
			if err != nil {
				return
			}
			go func() {
				if far, err := net.Dial("tcp", address); err != nil {
					near.Close()
				} else {
					go carry(far, near)
					carry(near, far)
				}
			}()
		}
	}()
	return listener.Addr().String()
}

func (n *network) cutOff(name string) (mend func()) {
	n.mu.Lock()
	defer n.mu.Unlock()
	mended := make(chan struct{})
	n.cut, n.mended = name, mended
	mend = sync.OnceFunc(func() { close(mended) })
	n.t.Cleanup(mend)
	return mend
}

// A ledger is a site that records each operation, with the copy of the session that did it.
type ledger struct {
	t       *testing.T
	mu      sync.Mutex
	done    map[string]int
	drivers map[string][]string
}

func (l *ledger) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("Cache-Control", "no-store")
	parts := strings.Split(r.URL.Path, "/") // session, driver, operation
	if len(parts) != 4 {
		return
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	l.done[parts[3]]++
	if l.done[parts[3]] > 1 {
		l.t.Errorf("operation %s was done twice", parts[3])
	}
	// A copy may be followed by a new one, but never act again after that.
	drivers := l.drivers[parts[1]]
	for i, driver := range drivers {
		if driver == parts[2] && i < len(drivers)-1 {
			l.t.Errorf("session %s has two drivers", parts[1])
		}
	}
	if len(drivers) == 0 || drivers[len(drivers)-1] != parts[2] {
		l.drivers[parts[1]] = append(drivers, parts[2])
	}
}

func TestAFleetWhoseMachinesAreKilledAndCutOffInTurn(t *testing.T) {
	t.Parallel()
	wires, machines := &network{t: t}, map[string]*daemon{}
	book := &ledger{t: t, done: map[string]int{}, drivers: map[string][]string{}}
	site := serve(t, book)

	natsNames, clientPorts, routePorts := []string{"nats1", "nats2", "nats3"}, map[string]string{}, map[string]string{}
	for _, name := range natsNames {
		clientPorts[name], routePorts[name] = freeAddress(t), freeAddress(t)
	}
	nowhere := freeAddress(t) // advertised, so that no route goes round the relays
	for _, name := range natsNames {
		var routes []string
		for _, other := range natsNames {
			if other != name {
				routes = append(routes, "nats://"+wires.route(name, other, routePorts[other]))
			}
		}
		dir := t.TempDir()
		must(
			t,
			os.WriteFile(
				filepath.Join(dir, "conf"),
				fmt.Appendf(nil, "server_name: %s\nlisten: %q\njetstream { store_dir: %q, sync_interval: always }\n"+
					"cluster { name: fleet, listen: %q, advertise: %q, no_advertise: true, ping_interval: 2s, routes: [%s] }\n",
					name, clientPorts[name], dir, routePorts[name], nowhere, strings.Join(routes, ", ")),
				0o600,
			),
		)
		machines[name] = startDaemon(
			t,
			func() *exec.Cmd { return exec.Command(os.Args[0], "nats", filepath.Join(dir, "conf")) },
		)
		eventually(t, name, func() bool { return strings.Contains(machines[name].log(), "Server is ready") })
	}
	serverNames, servers := []string{"server1", "server2"}, map[string]*server{}
	for _, name := range serverNames {
		var urls []string
		for _, other := range natsNames {
			urls = append(urls, wires.route(name, other, clientPorts[other]))
		}
		servers[name] = newUser(t).serve("--no-runner", "--nats", strings.Join(urls, ","))
		machines[name] = servers[name].daemon
	}
	runnerNames := []string{"runner1", "runner2"}
	for _, name := range runnerNames {
		args := []string{"runner", "--policy", "local", "--join", servers["server1"].admin("runner", "add", name)}
		for _, other := range serverNames {
			args = append(args, "--server", wires.route(name, other, strings.TrimPrefix(servers[other].url, "http://")))
		}
		machines[name] = newUser(t).daemon(args...)
	}
	token := servers["server2"].admin("account", "add", "north")
	servers["server1"].awaitOnline(2)

	// Each agent repeats an operation, at either server in turn, until it has an outcome. Clients reach a server that is cut off.
	// The first two keep one session each, on different runners. The others keep changing theirs, which needs the store.
	const sessions = 4
	var acknowledged [sessions]atomic.Int64
	var working sync.WaitGroup
	var unknown atomic.Int64
	ctx, stop := context.WithCancel(context.Background())
	defer working.Wait()
	defer stop()
	post := func(server int, path, operation, body string) string {
		request, _ := http.NewRequestWithContext(
			ctx,
			"POST",
			servers[serverNames[server]].url+"/api/app/agents/"+path,
			strings.NewReader(body),
		)
		request.Header.Set("Idempotency-Key", operation)
		response, err := (&http.Client{Transport: bearer(token), Timeout: time.Minute}).Do(request)
		if err != nil {
			return ""
		}
		defer response.Body.Close()
		if text, err := io.ReadAll(response.Body); err == nil {
			return string(text)
		}
		return ""
	}
	for _, session := range []string{"0-0", "1-0"} {
		contains(t, post(0, session+"/cells", "", `{"code": "6 * 7"}`), "42")
	}
	for i := range sessions {
		working.Go(func() {
			var last string
			for number, tries := 0, i; ctx.Err() == nil; tries++ {
				operation, session := fmt.Sprint(i, "-", number), fmt.Sprint(i, "-", i/2*number/2)
				if last != "" && last != session &&
					!strings.Contains(post(tries%2, last+"/end", "", `{"close": true}`), `"ok"`) {
					post(1-tries%2, last+"/end", "", `{"close": true}`)
				}
				last = session
				body := fmt.Sprintf(
					`{"code": "store.me ??= Math.random(); await page.goto('%s/%s/' + store.me + '/%s'); 'acknowledged'"}`,
					site,
					session,
					operation,
				)
				switch reply := post(tries%2, session+"/cells", operation, body); {
				case strings.Contains(reply, `"text":"=\u003e acknowledged"`):
					book.mu.Lock()
					if book.done[operation] != 1 {
						t.Errorf("operation %s was acknowledged, and done %d times", operation, book.done[operation])
					}
					book.mu.Unlock()
					if tries%3 == 0 { // its repeat must do nothing
						acknowledged[i].Add(1)
						number++
					}
				case strings.Contains(reply, `"isError":true`) || strings.Contains(reply, "tool_operation_uncertain"):
					unknown.Add(1)
					number++
				case reply != "" && !strings.Contains(reply, "runner_offline") && !strings.Contains(reply, "server_unavailable") && !strings.Contains(reply, "runner_command_uncertain"):
					t.Errorf("operation %s: %s", operation, reply)
					return
				}
				time.Sleep(100 * time.Millisecond)
			}
		})
	}
	progress := func(when string, wanted int) {
		var before [sessions]int64
		for i := range before {
			before[i] = acknowledged[i].Load()
		}
		began := time.Now()
		eventually(t, "work "+when, func() bool {
			moving := 0
			for i := range before {
				moving += map[bool]int{true: 1}[acknowledged[i].Load() > before[i]+1]
			}
			return moving >= wanted
		})
		t.Logf("%s: work went on after %.1f s", when, time.Since(began).Seconds())
	}
	// A fault lasts until the others have noticed it.
	noticed := func(name string) {
		if i := slices.Index(natsNames, name); i >= 0 {
			eventually(t, "the loss of "+name, func() bool { return replicas(clientPorts[natsNames[(i+1)%3]]) == 2 })
		} else if slices.Contains(runnerNames, name) {
			servers["server1"].awaitOnline(1)
		}
	}
	whole := func() {
		for _, name := range natsNames {
			eventually(t, name+" to catch up", func() bool { return replicas(clientPorts[name]) == 3 })
		}
		for _, s := range servers {
			s.awaitOnline(2)
		}
	}
	progress("at the start", sessions)
	victims := sortedKeys(machines)
	if testing.Short() { // one machine of each kind
		victims = []string{"nats1", "runner1", "server1"}
	}
	for _, name := range victims {
		meanwhile := sessions
		if slices.Contains(runnerNames, name) {
			meanwhile = 1
		}
		machines[name].signal(syscall.SIGKILL)
		noticed(name)
		progress("with "+name+" killed", meanwhile)
		machines[name].start()
		progress("with "+name+" back", sessions)
		whole()

		mend := wires.cutOff(name)
		noticed(name)
		if servers[name] != nil {
			eventually(t, name+" to say that it is not well", func() bool {
				response, _ := fetch(t, "GET", servers[name].url+"/healthz", "")
				return response.StatusCode == 503
			})
		}
		progress("with "+name+" cut off", meanwhile)
		mend()
		progress("with "+name+" mended", sessions)
		whole()
	}
	stop()
	working.Wait()
	book.mu.Lock()
	defer book.mu.Unlock()
	t.Logf(
		"%d operations were done, in %d sessions, and %d ended with no sure outcome",
		len(book.done),
		len(book.drivers),
		unknown.Load(),
	)
}

// replicas counts those of the store that are in step, as one NATS server sees it.
func replicas(address string) int {
	conn, err := nats.Connect(address)
	if err != nil {
		return 0
	}
	defer conn.Close()
	js, _ := conn.JetStream(nats.MaxWait(time.Second))
	info, err := js.StreamInfo("KV_wheelhouse")
	if err != nil || info.Cluster.Leader == "" {
		return 0
	}
	return 1 + len(
		slices.DeleteFunc(
			info.Cluster.Replicas,
			func(peer *nats.PeerInfo) bool { return !peer.Current || peer.Active > 3*time.Second },
		),
	)
}
