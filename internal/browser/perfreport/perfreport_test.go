package perfreport

import (
	"slices"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"wheelhouse/internal/browser/driver"
)

func unmapped(place Place) Place { return place }

func TestAWholeReport(t *testing.T) {
	const ms, script = time.Millisecond, "https://example.test/app.js?v=1"
	click := &driver.StackFrame{URL: script, Line: 1}
	outer := &driver.StackFrame{Function: "a", URL: script, Line: 4, Caller: click}
	inner := &driver.StackFrame{Function: "a", URL: script, Line: 4, Caller: outer}
	idle := driver.Sample{Duration: 100 * ms, IsIdle: true}
	measurement := Measurement{
		Duration: time.Second,
		Vitals: Vitals{
			LCP: &Vital{4001, "img.hero"}, INP: &Vital{200, "click on button"}, CLS: Vital{0.2, "div.ad"},
			FirstByteMs: 30,
		},
		Samples: []driver.Sample{
			{Duration: 49 * ms, Frame: click}, idle,
			{Duration: 60 * ms}, idle,
			{Duration: 100 * ms, Frame: outer}, {Duration: 150 * ms, Frame: inner}, {Duration: 5 * ms},
		},
		Requests: []Request{
			{"GET", script, 20 * ms, 3000, ""},
			{"POST", "https://example.test/rows", 700 * ms, 0, "500"},
		},
	}
	got := Write(measurement, func(place Place) Place {
		if place.Function == "a" {
			return Place{"sumRows", "https://example.test/report.ts", 10, 1}
		}
		return place
	})
	const want = `LCP 4001 ms (poor), first byte at 30 ms: img.hero
CLS 0.20 (needs improvement): div.ad
INP 200 ms (good): click on button
Main thread: busy for 364 ms of 1000 ms. Tasks of over 50 ms: 2
- 255 ms: 250 ms in sumRows (/report.ts:10) < (anonymous) (/app.js:2)
- 60 ms: 60 ms in the browser's own work, such as parsing, style and layout
Requests: 2, 3 kB. The slowest:
- 700 ms: POST https://example.test/rows (500)
- 20 ms: GET https://example.test/app.js?v=1 (3 kB)`
	if got != want {
		t.Errorf("got:\n%s\nwant:\n%s", got, want)
	}
}

func TestAReportOfNothing(t *testing.T) {
	got := Write(Measurement{}, unmapped)
	for _, want := range []string{"LCP: none", "INP: none", "Tasks of over 50 ms: 0", "Requests: none"} {
		if !strings.Contains(got, want) {
			t.Errorf("want %q in:\n%s", want, got)
		}
	}
}

func TestAPageCannotMakeAReportLong(t *testing.T) {
	long := strings.Repeat("北", 5000)
	frame := &driver.StackFrame{Function: long, URL: long, Caller: &driver.StackFrame{Function: long, URL: "/" + long}}
	got := Write(Measurement{
		Vitals:   Vitals{LCP: &Vital{1, long}, INP: &Vital{1, long}, CLS: Vital{1, long}},
		Samples:  slices.Repeat([]driver.Sample{{Duration: time.Second, Frame: frame}, {IsIdle: true}}, 100),
		Requests: slices.Repeat([]Request{{Method: long, URL: long, Outcome: long}}, 100),
	}, unmapped)
	if utf8.RuneCountInString(got) > MaxChars || !utf8.ValidString(got) {
		t.Errorf("got %d characters: %q", utf8.RuneCountInString(got), got)
	}
}
