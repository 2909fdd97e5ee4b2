// Package perfreport turns measurements of a page into a short text that says why the page was slow.
//
//	text := perfreport.Write(measurement, originalPlace)
//
// It is pure.
package perfreport

import (
	"cmp"
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strings"
	"time"

	"wheelhouse/internal/browser/driver"
	"wheelhouse/internal/textutil"
)

const (
	// MaxChars bounds a report.
	MaxChars = 1999
	// longTask is the length from which a task delays input, by the usual definition.
	longTask = 50 * time.Millisecond

	maxTasks, maxFunctionsPerTask, maxCallers, maxRequests = 3, 2, 2, 4
)

// A Measurement is all that is known of one stretch of time in a page.
type Measurement struct {
	Duration time.Duration
	Vitals   Vitals
	Samples  []driver.Sample
	Requests []Request
}

// Vitals are the Core Web Vitals of the measured time. Each Cause describes the element concerned.
type Vitals struct {
	// LCP is nil unless the document was loaded in that time and painted before any input. INP is nil
	// unless it had input.
	LCP *Vital `json:"lcp"`
	INP *Vital `json:"inp"`
	CLS Vital  `json:"cls"`
	// FirstByteMs is how long the document's server took.
	FirstByteMs float64 `json:"firstByteMs"`
}

// A Vital is in milliseconds, except for CLS, which is a score.
type Vital struct {
	Value float64 `json:"value"`
	Cause string  `json:"cause"`
}

// A Request is one that began in the measured time.
type Request struct {
	Method, URL string
	Duration    time.Duration
	Bytes       int64
	// Outcome is empty for a request that succeeded.
	Outcome string
}

// A Place is in a script. Line and Column count from one.
type Place struct {
	Function, URL string
	Line, Column  int
}

// Write returns the report. original maps a place in a script to the source that it was built from.
func Write(m Measurement, original func(Place) Place) string {
	lines := slices.Concat(vitalLines(m.Vitals), taskLines(m, original), requestLines(m.Requests))
	return textutil.Ellipsize(strings.Join(lines, "\n"), MaxChars-len("…"))
}

func ms(d time.Duration) string {
	return fmt.Sprintf("%d ms", d.Round(time.Millisecond).Milliseconds())
}

// rating gives a value the word that web.dev gives it.
func rating(value, good, poor float64) string {
	switch {
	case value <= good:
		return "good"
	case value <= poor:
		return "needs improvement"
	}
	return "poor"
}

func (v Vital) because() string {
	if v.Cause == "" {
		return ""
	}
	return ": " + textutil.Ellipsize(v.Cause, 140)
}

func vitalLines(v Vitals) []string {
	lcp := "LCP: none, since no new page was painted before the first input"
	inp := "INP: none, since no input took 16 ms or more"
	if v.LCP != nil {
		lcp = fmt.Sprintf("LCP %.0f ms (%s), first byte at %.0f ms%s",
			v.LCP.Value, rating(v.LCP.Value, 2500, 4000), v.FirstByteMs, v.LCP.because())
	}
	if v.INP != nil {
		inp = fmt.Sprintf("INP %.0f ms (%s)%s", v.INP.Value, rating(v.INP.Value, 200, 500), v.INP.because())
	}
	cls := fmt.Sprintf("CLS %.2f (%s)%s", v.CLS.Value, rating(v.CLS.Value, 0.1, 0.25), v.CLS.because())
	return []string{lcp, cls, inp}
}

// A task is a run of samples with no idle time among them.
type task struct {
	duration time.Duration
	// selfTime has the time in each function itself. The nil frame is the browser's own work.
	selfTime map[*driver.StackFrame]time.Duration
}

func tasksOf(samples []driver.Sample) (tasks []*task) {
	var current *task
	for _, sample := range samples {
		if sample.IsIdle {
			current = nil
			continue
		}
		if current == nil {
			current = &task{selfTime: map[*driver.StackFrame]time.Duration{}}
			tasks = append(tasks, current)
		}
		current.duration += sample.Duration
		current.selfTime[sample.Frame] += sample.Duration
	}
	return tasks
}

func taskLines(m Measurement, original func(Place) Place) []string {
	tasks := tasksOf(m.Samples)
	var busy time.Duration
	for _, t := range tasks {
		busy += t.duration
	}
	long := slices.DeleteFunc(tasks, func(t *task) bool { return t.duration < longTask })
	slices.SortStableFunc(long, func(a, b *task) int { return cmp.Compare(b.duration, a.duration) })
	lines := []string{
		fmt.Sprintf(
			"Main thread: busy for %s of %s. Tasks of over %s: %d",
			ms(busy),
			ms(m.Duration),
			ms(longTask),
			len(long),
		),
	}
	for _, t := range long[:min(len(long), maxTasks)] {
		lines = append(lines, "- "+ms(t.duration)+": "+t.describe(original))
	}
	return lines
}

// describe names the functions that took the most time. Only the first is given its callers.
func (t *task) describe(original func(Place) Place) string {
	// One function has a frame for each way in which it was called.
	total := map[Place]time.Duration{}
	heaviestFrame := map[Place]*driver.StackFrame{}
	for frame, duration := range t.selfTime {
		place := placeOf(frame)
		total[place] += duration
		if known := heaviestFrame[place]; known == nil || duration > t.selfTime[known] {
			heaviestFrame[place] = frame
		}
	}
	places := slices.SortedFunc(maps.Keys(total), func(a, b Place) int {
		return cmp.Or(cmp.Compare(total[b], total[a]), cmp.Compare(a.Function, b.Function))
	})
	var parts []string
	for i, place := range places[:min(len(places), maxFunctionsPerTask)] {
		if i > 0 && total[place] < t.duration/10 {
			break
		}
		if place == (Place{}) {
			parts = append(parts, ms(total[place])+" in the browser's own work, such as parsing, style and layout")
			continue
		}
		part := ms(total[place]) + " in " + original(place).String()
		if i == 0 {
			part += callersOf(heaviestFrame[place], original)
		}
		parts = append(parts, part)
	}
	return strings.Join(parts, "; ")
}

func callersOf(frame *driver.StackFrame, original func(Place) Place) (text string) {
	named := 0
	for ; frame.Caller != nil && named < maxCallers; frame = frame.Caller {
		if caller := placeOf(frame.Caller); caller != placeOf(frame) { // a recursive function is named once
			text += " < " + original(caller).String()
			named++
		}
	}
	return text
}

func placeOf(frame *driver.StackFrame) Place {
	if frame == nil {
		return Place{}
	}
	return Place{frame.Function, frame.URL, int(frame.Line) + 1, int(frame.Column) + 1}
}

func (p Place) String() string {
	function := textutil.Ellipsize(strings.Join(strings.Fields(cmp.Or(p.Function, "(anonymous)")), " "), 40)
	if p.URL == "" {
		return function + " (an evaluated script)"
	}
	return fmt.Sprintf("%s (%s:%d)", function, shortPath(p.URL), p.Line)
}

// shortPath returns the end of a URL's path, which tells one file from another.
func shortPath(address string) string {
	const maxBytes = 45
	if u, err := url.Parse(address); err == nil {
		address = cmp.Or(u.EscapedPath(), u.Opaque, "/")
	}
	if len(address) > maxBytes {
		return "…" + strings.ToValidUTF8(address[len(address)-maxBytes:], "")
	}
	return address
}

func requestLines(requests []Request) []string {
	if len(requests) == 0 {
		return []string{"Requests: none"}
	}
	var bytes int64
	for _, r := range requests {
		bytes += r.Bytes
	}
	slowest := slices.SortedStableFunc(
		slices.Values(requests),
		func(a, b Request) int { return cmp.Compare(b.Duration, a.Duration) },
	)
	lines := []string{fmt.Sprintf("Requests: %d, %d kB. The slowest:", len(requests), bytes/1000)}
	for _, r := range slowest[:min(len(slowest), maxRequests)] {
		outcome := cmp.Or(textutil.Ellipsize(r.Outcome, 40), fmt.Sprintf("%d kB", r.Bytes/1000))
		lines = append(
			lines,
			fmt.Sprintf("- %s: %s %s (%s)", ms(r.Duration), r.Method, textutil.EllipsizeURL(r.URL, 90), outcome),
		)
	}
	return lines
}
