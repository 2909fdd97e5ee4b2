package test

import (
	"encoding/json"
	"fmt"
	"log"
	"maps"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	natsserver "github.com/nats-io/nats-server/v2/server"

	"wheelhouse/internal/api"
)

// runNATSServer makes this process a NATS server, which a test can kill.
func runNATSServer(configFile string) {
	options, err := natsserver.ProcessConfigFile(configFile)
	if err != nil {
		log.Fatal(err)
	}
	server := natsserver.New(options)
	server.ConfigureLogger()
	server.Start()
	server.WaitForShutdown()
	os.Exit(0)
}

// A daemon is a command that runs until it is stopped.
type daemon struct {
	t       *testing.T
	command func() *exec.Cmd
	logFile string
	cmd     *exec.Cmd
	ended   chan struct{}
}

func startDaemon(t *testing.T, command func() *exec.Cmd) *daemon {
	d := &daemon{t: t, command: command, logFile: filepath.Join(t.TempDir(), "log")}
	d.start()
	t.Cleanup(func() {
		d.signal(os.Interrupt)
		lacks(t, d.log(), "panic")
		if t.Failed() {
			lines := slices.DeleteFunc(
				strings.Split(d.log(), "\n"),
				func(line string) bool { return strings.Contains(line, `"msg":"call"`) },
			)
			t.Logf(
				"the log of %s ends:\n%s",
				d.cmd.Args[1],
				strings.Join(lines[max(0, len(lines)-30):], "\n"),
			)
		}
	})
	return d
}

func (u *user) daemon(args ...string) *daemon {
	return startDaemon(u.t, func() *exec.Cmd { return u.command(args...) })
}

func (d *daemon) start() {
	file, err := os.OpenFile(d.logFile, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	must(d.t, err)
	defer file.Close()
	cmd, ended := d.command(), make(chan struct{})
	cmd.Stderr = file
	must(d.t, cmd.Start())
	go func() { _ = cmd.Wait(); close(ended) }()
	d.cmd, d.ended = cmd, ended
}

// signal sends a signal, waits for the daemon to exit, and returns its exit code.
func (d *daemon) signal(signal os.Signal) int {
	_ = d.cmd.Process.Signal(signal) // it may have ended
	<-d.ended
	return d.cmd.ProcessState.ExitCode()
}

func (d *daemon) log() string { return readFile(d.t, d.logFile) }

// freeAddress returns a free address on loopback. Its port is below the ephemeral range, so that no
// outgoing connection takes it meanwhile.
func freeAddress(t *testing.T) string {
	portMu.Lock()
	defer portMu.Unlock()
	for ; nextPort < 32000; nextPort++ {
		if listener, err := net.Listen("tcp", fmt.Sprint("127.0.0.1:", nextPort)); err == nil {
			listener.Close()
			nextPort++
			return listener.Addr().String()
		}
	}
	t.Fatal("no port is free")
	return ""
}

var (
	portMu   sync.Mutex // guards nextPort
	nextPort = 20000 + os.Getpid()%100*100
)

// A server is `wheelhouse serve`, and its admin.
type server struct {
	*user
	*daemon
	t   *testing.T
	url string
}

func (u *user) serve(flags ...string) *server {
	address := freeAddress(u.t)
	s := &server{
		u,
		u.daemon(append([]string{"serve", "--listen", address}, flags...)...),
		u.t,
		"http://" + address,
	}
	eventually(u.t, "the server", func() bool { return strings.Contains(s.log(), `"msg":"serving"`) })
	return s
}

func (s *server) admin(args ...string) string {
	s.t.Helper()
	return s.cli(append([]string{"admin"}, args...)...)
}

func (s *server) runners() (runners []api.FleetRunner) {
	output, _ := s.run("", "admin", "runner", "list", "--json")
	_ = json.Unmarshal([]byte(output), &runners) // a server that cannot answer lists none
	return runners
}

func (s *server) awaitOnline(count int) {
	s.t.Helper()
	eventually(s.t, "the runners", func() bool {
		return len(slices.DeleteFunc(s.runners(), func(r api.FleetRunner) bool { return !r.Online })) == count
	})
}

// An account is a server's account, with a user who has its token.
type account struct {
	*user
	server       *server
	token, login string
}

func (s *server) account(name string, flags ...string) *account {
	a := &account{
		newUser(s.t),
		s,
		s.admin(append([]string{"account", "add", name}, flags...)...),
		s.admin("account", "login", name),
	}
	a.env = []string{
		"WHEELHOUSE_TOKEN=" + a.token,
		"WHEELHOUSE_SERVER=" + strings.TrimPrefix(s.url, "http://"),
	}
	return a
}

func (a *account) person(session string) *person {
	return &person{t: a.t, URL: a.server.url, Token: a.login, session: session}
}

// http calls a route with the agent's token, and returns the status and the reply.
func (a *account) http(method, path, body string, headers ...string) string {
	a.t.Helper()
	response, text := fetch(
		a.t,
		method,
		a.server.url+path,
		body,
		append([]string{"Authorization", "Bearer " + a.token}, headers...)...)
	return response.Status[:4] + text
}

func (a *account) cell(session, code string, headers ...string) string {
	a.t.Helper()
	body, _ := json.Marshal(map[string]string{"code": code})
	name, query, _ := strings.Cut(session, "?")
	return a.http(http.MethodPost, "/api/app/agents/"+name+"/cells?"+query, string(body), headers...)
}

func sortedKeys[T any](of map[string]T) []string { return slices.Sorted(maps.Keys(of)) }

// awaitRestart waits until a server that has been restarted that many times has its own runner
// again.
func (s *server) awaitRestart(restarts int) {
	s.t.Helper()
	eventually(
		s.t,
		"the server's runner",
		func() bool { return strings.Count(s.log(), `"msg":"runner joined"`) > restarts },
	)
	s.awaitOnline(1)
}
