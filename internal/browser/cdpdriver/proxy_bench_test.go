package cdpdriver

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
	cdppage "github.com/chromedp/cdproto/page"
	"github.com/chromedp/cdproto/runtime"
	cdptarget "github.com/chromedp/cdproto/target"

	"wheelhouse/internal/browser/driver"
	"wheelhouse/internal/cdp"
	"wheelhouse/internal/chromium"
	"wheelhouse/internal/egress"
)

// BenchmarkProxy loads a page of 200 requests in two contexts of one browser, by turns: one direct,
// and one through the proxy.
func BenchmarkProxy(b *testing.B) {
	site := httptest.NewServer(http.HandlerFunc(servePageOfScripts))
	defer site.Close()
	proxy, err := egress.Start(egress.Options{Ports: &egress.Ports{}})
	must(b, err)
	defer proxy.Close()
	proxy.SetNetworkWanted(b, true)
	process, err := chromium.Launch(b.Context(), chromium.Options{TempDir: os.TempDir()})
	must(b, err)
	defer process.Close()
	browser, err := Connect(b.Context(), process.Conn, Options{Kind: driver.Headless})
	must(b, err)

	directPage, proxiedPage := openTimedPage(b, browser, nil), openTimedPage(b, browser, proxy)
	var direct, proxied []time.Duration
	for b.Loop() {
		direct = append(direct, directPage.load(b, site.URL))
		proxied = append(proxied, proxiedPage.load(b, site.URL))
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(medianMilliseconds(direct), "direct-ms")
	b.ReportMetric(medianMilliseconds(proxied), "proxied-ms")
	b.ReportMetric(100*(medianMilliseconds(proxied)/medianMilliseconds(direct)-1), "%cost")
}

func must(b *testing.B, err error) {
	b.Helper()
	if err != nil {
		b.Fatal(err)
	}
}

func servePageOfScripts(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("Cache-Control", "no-store")
	if r.URL.Path != "/" {
		fmt.Fprint(w, "//"+strings.Repeat("x", 4000))
		return
	}
	for i := range 199 {
		fmt.Fprintf(w, "<script async src=/%d.js></script>", i)
	}
}

func medianMilliseconds(times []time.Duration) float64 {
	return slices.Sorted(slices.Values(times))[len(times)/2].Seconds() * 1000
}

// A timedPage is a bare CDP session, so that the driver's own work is no part of the measurement.
type timedPage struct {
	session *cdp.Session
	loaded  chan struct{}
}

// openTimedPage opens a page in a new CDP browser context. If proxy is nil, its traffic is direct.
func openTimedPage(b *testing.B, browser *Browser, proxy *egress.Proxy) timedPage {
	ctx := b.Context()
	params := cdptarget.CreateBrowserContextParams{ProxyServer: "direct://", ProxyBypassList: "<-loopback>"}
	if proxy != nil {
		params.ProxyServer = proxy.Address()
	}
	created, err := callBrowser(ctx, browser, cdptarget.CreateBrowserContext, params)
	must(b, err)
	session, _, err := browser.createTarget(ctx, created.BrowserContextID, false)
	must(b, err)

	cdp.Send(session, network.Enable, network.EnableParams{})
	cdp.Send(session, runtime.RunIfWaitingForDebugger, cdp.None{})
	if proxy != nil {
		c := &browserContext{browser: browser, options: driver.ContextOptions{Proxy: proxy}}
		must(b, c.authenticateProxy(ctx, newInterceptor(session, nil)))
	}
	_, err = cdp.Send(session, cdppage.Enable, cdppage.EnableParams{}).Wait(ctx)
	must(b, err)
	p := timedPage{session: session, loaded: make(chan struct{}, 1)}
	cdp.On(session, cdppage.LoadEventFired, func(*cdppage.EventLoadEventFired) { p.loaded <- struct{}{} })
	return p
}

// load returns the time from the start of a navigation to its load event.
func (p timedPage) load(b *testing.B, url string) time.Duration {
	time.Sleep(200 * time.Millisecond) // for the last load's work to end
	select {
	case <-p.loaded:
	default:
	}
	began := time.Now()
	result, err := cdp.Send(p.session, cdppage.Navigate, cdppage.NavigateParams{URL: url}).Wait(b.Context())
	if err != nil || result.ErrorText != "" {
		b.Fatal(result, err)
	}
	<-p.loaded
	return time.Since(began)
}
