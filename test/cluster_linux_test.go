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

	"wheelhouse/internal/secrets"
)

// A faultyNetwork connects named machines through relays on loopback. It can cut a machine off
// silently, like a pulled cable.
type faultyNetwork struct {
	t  *testing.T
	mu sync.Mutex // guards restored
	// restored has, for each machine that has been cut off, a channel that is closed when the cut ends.
	restored map[string]chan struct{}
}

// route returns an address by which one machine reaches the address of another.
func (n *faultyNetwork) route(from, to, address string) string {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(n.t, err)
	n.t.Cleanup(func() { listener.Close() })
	waitWhileCut := func() {
		for _, name := range []string{from, to} {
			n.mu.Lock()
			restored := n.restored[name]
			n.mu.Unlock()
			if restored != nil {
				<-restored
			}
		}
	}
	relay := func(dst, src net.Conn) {
		defer dst.Close()
		for buffer := make([]byte, 32<<10); ; {
			size, err := src.Read(buffer)
			waitWhileCut() // delayed data still arrives, as it does with TCP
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
					go relay(far, near)
					relay(near, far)
				}
			}()
		}
	}()
	return listener.Addr().String()
}

func (n *faultyNetwork) cutOff(name string) (restore func()) {
	n.mu.Lock()
	defer n.mu.Unlock()
	restored := make(chan struct{})
	n.restored[name] = restored
	restore = sync.OnceFunc(func() { close(restored) })
	n.t.Cleanup(restore)
	return restore
}

// An operationLog is a site that records each operation, and which instance of a session did it.
type operationLog struct {
	t       *testing.T
	mu      sync.Mutex // guards done and drivers
	done    map[string]int
	drivers map[string][]string
}

func (l *operationLog) ServeHTTP(w http.ResponseWriter, r *http.Request) {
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
	// A new instance of a session may replace an old one, but the old one must never act again.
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

var (
	natsNames   = []string{"nats1", "nats2", "nats3"}
	serverNames = []string{"server1", "server2"}
)

// A cluster is two servers on three NATS servers, with a faultyNetwork between all its machines.
type cluster struct {
	t        *testing.T
	network  *faultyNetwork
	machines map[string]*daemon
	servers  map[string]*server
	// clientPorts has the address of each NATS server.
	clientPorts map[string]string
}

func (u *user) writeKey(text string) {
	must(u.t, os.MkdirAll(u.home, 0o700))
	must(u.t, os.WriteFile(filepath.Join(u.home, "secret.key"), []byte(text+"\n"), 0o600))
}

func newCluster(t *testing.T) *cluster {
	network, machines := &faultyNetwork{t: t, restored: map[string]chan struct{}{}}, map[string]*daemon{}
	clientPorts, routePorts := map[string]string{}, map[string]string{}
	for _, name := range natsNames {
		clientPorts[name], routePorts[name] = freeAddress(t), freeAddress(t)
	}
	unreachable := freeAddress(t) // advertised, so that no route bypasses the relays
	for _, name := range natsNames {
		var routes []string
		for _, other := range natsNames {
			if other != name {
				routes = append(routes, "nats://"+network.route(name, other, routePorts[other]))
			}
		}
		dir := t.TempDir()
		must(
			t,
			os.WriteFile(
				filepath.Join(dir, "conf"),
				fmt.Appendf(nil, "server_name: %s\nlisten: %q\njetstream { store_dir: %q, sync_interval: always }\n"+
					"cluster { name: fleet, listen: %q, advertise: %q, no_advertise: true, ping_interval: 2s, routes: [%s] }\n",
					name, clientPorts[name], dir, routePorts[name], unreachable, strings.Join(routes, ", ")),
				0o600,
			),
		)
		machines[name] = startDaemon(
			t,
			func() *exec.Cmd { return exec.Command(os.Args[0], "nats", filepath.Join(dir, "conf")) },
		)
		eventually(t, name, func() bool { return strings.Contains(machines[name].log(), "Server is ready") })
	}
	servers, key := map[string]*server{}, secrets.NewKeyText()
	for _, name := range serverNames {
		var urls []string
		for _, other := range natsNames {
			urls = append(urls, network.route(name, other, clientPorts[other]))
		}
		u := newUser(t)
		u.writeKey(key)
		servers[name] = u.serve("--no-runner", "--nats", strings.Join(urls, ","))
		machines[name] = servers[name].daemon
	}
	return &cluster{t, network, machines, servers, clientPorts}
}

// addRunner starts a runner that can reach either server.
func (c *cluster) addRunner(name, join string) *user {
	args := []string{"runner", "--policy", "local", "--join", join}
	for _, other := range serverNames {
		args = append(
			args,
			"--server",
			c.network.route(name, other, strings.TrimPrefix(c.servers[other].url, "http://")),
		)
	}
	u := newUser(c.t)
	c.machines[name] = u.daemon(args...)
	return u
}

// awaitRecovered returns once every NATS server has caught up, and both servers list that many runners as online.
func (c *cluster) awaitRecovered(runners int) {
	for _, name := range natsNames {
		eventually(c.t, name+" to catch up", func() bool { return replicas(c.clientPorts[name]) == 3 })
	}
	for _, s := range c.servers {
		s.awaitOnline(runners)
	}
}

func TestAFleetWhoseMachinesAreKilledAndCutOffInTurn(t *testing.T) {
	t.Parallel()
	operations := &operationLog{t: t, done: map[string]int{}, drivers: map[string][]string{}}
	site := serve(t, operations)
	c := newCluster(t)
	network, machines, servers := c.network, c.machines, c.servers
	runnerNames := []string{"runner1", "runner2"}
	for _, name := range runnerNames {
		c.addRunner(name, servers["server1"].admin("runner", "add", name))
	}
	token := servers["server2"].admin("account", "add", "north")
	servers["server1"].awaitOnline(2)

	// Each agent repeats an operation, alternating between the servers, until it has an outcome.
	// Clients can still reach a server that is cut off. The first two agents keep one session each,
	// on different runners. The others keep opening new sessions, which needs the store.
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
					operations.mu.Lock()
					if operations.done[operation] != 1 {
						t.Errorf(
							"operation %s was acknowledged, and done %d times",
							operation,
							operations.done[operation],
						)
					}
					operations.mu.Unlock()
					if tries%3 == 0 { // its repeat must do nothing
						acknowledged[i].Add(1)
						number++
					}
				case strings.Contains(reply, `"isError":true`) ||
					strings.Contains(reply, "tool_operation_uncertain"):
					unknown.Add(1)
					number++
				case reply != "" && !strings.Contains(reply, "runner_offline") &&
					!strings.Contains(reply, "server_unavailable") &&
					!strings.Contains(reply, "runner_command_uncertain"):
					t.Errorf("operation %s: %s", operation, reply)
					return
				}
				time.Sleep(100 * time.Millisecond)
			}
		})
	}
	awaitProgress := func(when string, wanted int) {
		var before [sessions]int64
		for i := range before {
			before[i] = acknowledged[i].Load()
		}
		began := time.Now()
		eventually(t, "work "+when, func() bool {
			moving := 0
			for i := range before {
				if acknowledged[i].Load() > before[i]+1 {
					moving++
				}
			}
			return moving >= wanted
		})
		t.Logf("%s: work went on after %.1f s", when, time.Since(began).Seconds())
	}
	// A fault lasts until the others have noticed it.
	awaitNoticed := func(name string) {
		if i := slices.Index(natsNames, name); i >= 0 {
			eventually(t, "the loss of "+name, func() bool {
				return replicas(c.clientPorts[natsNames[(i+1)%3]]) == 2
			})
		} else if slices.Contains(runnerNames, name) {
			servers["server1"].awaitOnline(1)
		}
	}
	awaitProgress("at the start", sessions)
	victims := sortedKeys(machines)
	if testing.Short() {
		victims = []string{"runner1"}
	}
	for _, name := range victims {
		meanwhile := sessions
		if slices.Contains(runnerNames, name) {
			meanwhile = 1
		}
		machines[name].signal(syscall.SIGKILL)
		awaitNoticed(name)
		awaitProgress("with "+name+" killed", meanwhile)
		machines[name].start()
		awaitProgress("with "+name+" back", sessions)
		c.awaitRecovered(2)

		restore := network.cutOff(name)
		awaitNoticed(name)
		if servers[name] != nil {
			eventually(t, name+" to say that it is not well", func() bool {
				response, _ := fetch(t, "GET", servers[name].url+"/healthz", "")
				return response.StatusCode == 503
			})
		}
		awaitProgress("with "+name+" cut off", meanwhile)
		restore()
		awaitProgress("with "+name+" mended", sessions)
		c.awaitRecovered(2)
	}
	stop()
	working.Wait()
	operations.mu.Lock()
	defer operations.mu.Unlock()
	t.Logf(
		"%d operations were done, in %d sessions, and %d ended with no sure outcome",
		len(operations.done),
		len(operations.drivers),
		unknown.Load(),
	)
}

// replicas counts the store's up-to-date replicas, as one NATS server sees them.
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
