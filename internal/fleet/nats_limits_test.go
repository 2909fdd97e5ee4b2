package fleet

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats-server/v2/server"

	"wheelhouse/internal/api"
	"wheelhouse/internal/fleet/bus"
)

// natsWithConfig starts a NATS server with JetStream and more lines of configuration.
func natsWithConfig(t *testing.T, config string) bus.Options {
	path := filepath.Join(t.TempDir(), "nats.conf")
	config = fmt.Sprintf("listen: \"127.0.0.1:-1\"\njetstream {store_dir: %q}\n%s", t.TempDir(), config)
	must(t, os.WriteFile(path, []byte(config), 0o600))
	options, err := server.ProcessConfigFile(path)
	must(t, err)
	options.NoSigs, options.NoLog = true, true
	nats, err := server.NewServer(options)
	must(t, err)
	nats.Start()
	t.Cleanup(func() {
		nats.Shutdown()
		nats.WaitForShutdown()
	})
	if !nats.ReadyForConnections(time.Minute) {
		t.Fatal("NATS did not start")
	}
	return bus.Options{URL: nats.ClientURL()}
}

func TestAFleetWorksWithinTheLimitsOfASmallNATSAccount(t *testing.T) {
	t.Parallel()
	nats := natsWithConfig(t, `
		max_payload: 65536
		no_auth_user: fleet
		accounts {
			FLEET {
				users: [{user: fleet, password: unused}]
				jetstream {max_file: 64MB, max_mem: 1MB, max_bytes_required: true}
			}
		}`)
	f, err := Open(t.Context(), Options{NATS: nats, PublicURL: "http://fleet.invalid", MaxFileBytes: 1 << 20})
	must(t, err)
	t.Cleanup(f.Close)
	r := &testFleet{t: t, nats: nats, servers: []*Server{f, f}}
	r.addFakeRunner("one", 1)
	a := r.account(AdminRequest{Account: "north"})
	equal(t, a.send(api.Call{Session: api.SessionSpec{ID: "s"}, Code: strings.Repeat("x", 200<<10)}), "one")

	principal, data := r.principal(0, a.token), bytes.Repeat([]byte("berth"), 60<<10)
	file, err := principal.Upload(t.Context(), "berths.txt", data)
	must(t, err)
	downloaded, err := principal.Download(t.Context(), file.FileID)
	must(t, err)
	equal(t, bytes.Equal(downloaded.Data, data), true)
}

func TestTooSmallAMaxPayloadIsNamedAtTheStart(t *testing.T) {
	t.Parallel()
	_, err := Open(t.Context(), Options{NATS: natsWithConfig(t, "max_payload: 4096")})
	contains(t, fmt.Sprint(err), "4096 bytes", "Raise max_payload")
}
