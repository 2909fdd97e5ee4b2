package fleet

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"wheelhouse/internal/fleet/protocol"
	"wheelhouse/internal/fleet/state"
)

func medianMs(times []time.Duration) float64 {
	slices.Sort(times)
	return times[len(times)/2].Seconds() * 1000
}

// BenchmarkSimulatedRunners has 200 runners with no browsers hold 10,000 sessions. All else is
// real, on loopback: the WebSockets of clients and runners, two servers, and a NATS that syncs each
// write. Every call goes from one server to the other.
func BenchmarkSimulatedRunners(b *testing.B) {
	const runners, accounts, sessions, sample = 200, 20, 10_000, 300
	r := newTestFleet(b)
	front := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		token := strings.TrimPrefix(req.Header.Get("Authorization"), "Bearer ")
		conn, err := protocol.Accept(w, req)
		must(b, err)
		if credential, err := r.servers[1].AdmitRunner(req.Context(), token, ""); err == nil {
			r.servers[1].AttachRunner(credential, conn)
		} else {
			r.principal(0, token).Serve(req.Context(), "bench", conn)
		}
	}))
	defer front.Close()
	var joining sync.WaitGroup
	ctx, stop := context.WithCancel(b.Context())
	defer joining.Wait()
	defer stop()
	for i := range runners {
		m := newFakeMachine(fmt.Sprint("runner-", i))
		m.testMember = r.newRunner(m.name, m, helloOf(64))
		dialer := &protocol.Dialer{Servers: []string{front.URL}, Token: m.token}
		joining.Go(func() {
			_ = m.Join(ctx,
				func(ctx context.Context) (io.ReadWriteCloser, error) {
					return dialer.Dial(ctx, protocol.RunnerPath)
				})
		})
		m.await(online)
	}
	var agents []agent
	for i := range accounts {
		token := r.admin(AddAccount,
			AdminRequest{
				Account: fmt.Sprint("account-", i),
				Quota:   state.Quota{Sessions: sessions, Rate: 100_000},
			})
		client := protocol.NewClient(&protocol.Dialer{Servers: []string{front.URL}, Token: token})
		defer client.Client.Close()
		agents = append(agents, agent{b, client, token})
	}
	call := func(session int) time.Duration {
		began := time.Now()
		if got := agents[session%accounts].where(fmt.Sprint(session)); !strings.HasPrefix(got, "runner-") {
			b.Fatal(got)
		}
		return time.Since(began)
	}
	var placing, calling []time.Duration
	for session := range sessions {
		placing = append(placing, call(session))
	}
	for b.Loop() {
		calling = append(calling, call(len(calling)*7919%sessions))
	}
	for _, runner := range r.servers[1].Runners() {
		equal(b, runner.Sessions, sessions/runners)
	}
	var memory runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&memory)
	b.ReportMetric(medianMs(calling), "ms/median-call")
	b.ReportMetric(calling[len(calling)*99/100].Seconds()*1000, "ms/p99-call")
	b.ReportMetric(medianMs(placing[sessions/10-sample:sessions/10]), "ms/placing-at-1000")
	b.ReportMetric(medianMs(placing[sessions-sample:]), "ms/placing-at-10000")
	b.ReportMetric(float64(memory.HeapAlloc>>20), "MiB/heap-of-all")
}

// BenchmarkSavingCookies has 16 profiles save 10 KiB of cookies without pause, through one server,
// to a NATS that syncs each write.
func BenchmarkSavingCookies(b *testing.B) {
	const profiles = 16
	r := newTestFleet(b)
	server, by := r.servers[0], poolMember{"runner", "quay"}
	r.admin(AddPool, AdminRequest{Name: by.pool})
	account, _ := server.state.AccountByID(r.principal(0, r.admin(AddAccount, AdminRequest{Account: "north"})).ID)
	var saving sync.WaitGroup
	b.ResetTimer()
	for i := range profiles {
		saving.Go(func() {
			item := profileItem(fmt.Sprint(i))
			pin := state.Pin{PinnedResource: resourceOf(item), Runner: by.name, Pool: by.pool}
			_, err := server.state.Pins.Put(b.Context(), account.ID, state.PinName(pin.PinnedResource), pin, 0)
			must(b, err)
			claim, err := server.copies.claim(b.Context(), by, account.Account, protocol.ClaimRequest{Item: item})
			must(b, err)
			request := protocol.SaveRequest{
				Item:     item,
				Position: claim.Position,
				Part:     protocol.LoginsPart,
				Version:  "v",
				Data:     make([]byte, 10<<10),
			}
			for range b.N / profiles {
				request.Serial++
				_, err := server.copies.save(b.Context(), by, account, request)
				must(b, err)
			}
		})
	}
	saving.Wait()
	b.ReportMetric(float64(b.N)/b.Elapsed().Seconds(), "saves/s")
}
