package browser

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/cdproto/network"
	"github.com/chromedp/cdproto/page"
	"github.com/chromedp/cdproto/runtime"
	"github.com/chromedp/cdproto/target"

	"wheelhouse/internal/cdp"
	"wheelhouse/internal/chromium"
	"wheelhouse/internal/egress"
)

// BenchmarkProxy loads a page of 200 requests in two contexts of one browser, by turns: one direct, and one through the proxy.
func BenchmarkProxy(b *testing.B) {
	must := func(err error) {
		if err != nil {
			b.Fatal(err)
		}
	}
	ctx := b.Context()
	site := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Cache-Control", "no-store")
		if r.URL.Path != "/" {
			fmt.Fprint(w, "//"+strings.Repeat("x", 4000))
			return
		}
		for i := range 199 {
			fmt.Fprintf(w, "<script async src=/%d.js></script>", i)
		}
	}))
	defer site.Close()
	proxy, err := egress.Start(egress.Options{Ports: &egress.Ports{}})
	must(err)
	defer proxy.Close()
	proxy.SetNetworkWanted(b, true)
	process, err := chromium.Launch(ctx, chromium.Options{TempDir: os.TempDir()})
	must(err)
	defer process.Close()
	browser, err := Attach(ctx, process.Conn, Setup{})
	must(err)

	open := func(server string) (load func() time.Duration) {
		created, err := ask(
			ctx,
			browser,
			target.CreateBrowserContext,
			target.CreateBrowserContextParams{ProxyServer: server, ProxyBypassList: "<-loopback>"},
		)
		must(err)
		var s *cdp.Session
		must(
			browser.newPage(
				ctx,
				created.BrowserContextID,
				false,
				func(session *cdp.Session, _ *target.Info) { s = session },
			),
		)
		loaded := make(chan struct{}, 1)
		cdp.Send(s, network.Enable, network.EnableParams{})
		cdp.Send(s, runtime.RunIfWaitingForDebugger, cdp.None{})
		if server == proxy.Address() {
			must(greet(ctx, s, proxy))
		}
		_, err = cdp.Send(s, page.Enable, page.EnableParams{}).Wait(ctx)
		must(err)
		cdp.On(s, page.LoadEventFired, func(*page.EventLoadEventFired) { loaded <- struct{}{} })
		return func() time.Duration {
			time.Sleep(200 * time.Millisecond) // for the last load's work to end
			select {
			case <-loaded:
			default:
			}
			began := time.Now()
			result, err := cdp.Send(s, page.Navigate, page.NavigateParams{URL: site.URL}).Wait(ctx)
			if err != nil || result.ErrorText != "" {
				b.Fatal(result, err)
			}
			<-loaded
			return time.Since(began)
		}
	}
	loadDirect, loadProxied := open("direct://"), open(proxy.Address())
	var direct, proxied []time.Duration
	for b.Loop() {
		direct, proxied = append(direct, loadDirect()), append(proxied, loadProxied())
	}
	median := func(times []time.Duration) float64 {
		return slices.Sorted(slices.Values(times))[len(times)/2].Seconds() * 1000
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(median(direct), "direct-ms")
	b.ReportMetric(median(proxied), "proxied-ms")
	b.ReportMetric(100*(median(proxied)/median(direct)-1), "%cost")
}
