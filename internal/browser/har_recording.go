package browser

import (
	"cmp"
	"context"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/dlclark/regexp2/v2"

	"wheelhouse/internal/api"
	"wheelhouse/internal/browser/driver"
	"wheelhouse/internal/browser/selector"
	"wheelhouse/internal/har"
)

// A HAR recording collects the requests of a tab or a Partition. Its file is written at the end of each
// cell, so it is whole even if nobody stops the recording.

const (
	maxHARRecordings = 4
	maxHAREntries    = 10_000
	// maxHARBytes leaves room for JSON and base64, so that the file can be replayed.
	maxHARBytes = har.MaxBytes / 2
	// harBodyTimeout is how long the writing of a file waits for bodies that are still being read.
	harBodyTimeout = 2 * time.Second
)

// HAROptions say what to record.
type HAROptions struct {
	Path string `json:"path"`
	// Content is one of har.Omit, har.Embed and har.Attach. Empty is Attach for a zip file, or else Embed.
	Content string `json:"content"`
	// Pattern, if set, chooses the URLs.
	Pattern *selector.Match `json:"pattern"`
}

// A harRecording's fields are guarded by its context's mutex.
type harRecording struct {
	HAROptions
	partition *Partition
	// tab is nil for a recording of the whole Partition.
	tab     *Tab
	pattern *regexp2.Regexp
	entries []har.Entry
	bytes   int
	// reading counts the entries whose bodies are being read.
	reading             int
	isUnsaved, hasEnded bool
}

// StartHAR records the requests of a tab or, if t is nil, of the whole Partition.
func (p *Partition) StartHAR(t *Tab, options HAROptions) (err error) {
	c := p.context
	if err := checkChoice("content", options.Content, har.Omit, har.Embed, har.Attach); err != nil {
		return err
	}
	if options.Content == "" && strings.HasSuffix(options.Path, ".zip") {
		options.Content = har.Attach
	}
	recording := &harRecording{HAROptions: options, partition: p, tab: t, isUnsaved: true}
	if options.Pattern != nil {
		recording.pattern, err = options.Pattern.Compile(patternTimeout)
		if err != nil {
			return api.Errorf(api.InvalidArgument, "the pattern for URLs is not valid: %v", err)
		}
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.harRecordings = slices.DeleteFunc(
		c.harRecordings,
		func(old *harRecording) bool { return old.Path == options.Path },
	)
	if len(c.harRecordings) >= maxHARRecordings {
		return api.Errorf(
			api.InvalidArgument,
			"%d HAR files are being recorded, which is the limit. End them with context.tracing.stopHar()",
			maxHARRecordings,
		)
	}
	c.harRecordings = append(c.harRecordings, recording)
	return nil
}

// DiscardHAR ends the recording of a path, and writes nothing more.
func (c *Context) DiscardHAR(path string) {
	c.update(func() {
		c.harRecordings = slices.DeleteFunc(c.harRecordings, func(r *harRecording) bool { return r.Path == path })
	})
}

// StopHARs ends the Partition's recordings, which the next SaveHARs writes for the last time. It reports
// whether there were any.
func (p *Partition) StopHARs() (hadAny bool) {
	p.context.update(func() {
		for _, recording := range p.context.harRecordings {
			if recording.partition == p {
				recording.hasEnded, hadAny = true, true
			}
		}
	})
	return hadAny
}

// recordInHARsLocked is called when a request has ended.
func (t *Tab) recordInHARsLocked(r *Request) {
	c := t.context
	for _, recording := range c.harRecordings {
		if r.isPrivate || c.isPaused() || recording.hasEnded || recording.partition != t.partition ||
			cmp.Or(recording.tab, t) != t {
			continue
		}
		if recording.pattern != nil {
			if matches, _ := recording.pattern.MatchString(r.URL); !matches {
				continue
			}
		}
		if len(recording.entries)+recording.reading >= maxHAREntries {
			c.addNoticeLocked(recording.fullNotice())
			continue
		}
		recording.reading++
		ended := r.clone()
		c.tasks.Go(func() {
			entry := t.harEntryOf(NewCall(c.life, api.ByRecording), ended, recording.Content != har.Omit)
			c.update(func() { c.addHAREntryLocked(recording, entry) })
		})
	}
}

func (c *Context) addHAREntryLocked(recording *harRecording, entry har.Entry) {
	recording.reading--
	if recording.bytes+entry.Size() > maxHARBytes {
		c.addNoticeLocked(recording.fullNotice())
		return
	}
	recording.bytes += entry.Size()
	recording.entries = append(recording.entries, entry)
	recording.isUnsaved = true
}

func (recording *harRecording) fullNotice() notice {
	return noticef("The HAR %.200q lacks some requests: it holds at most %d, and %d MiB.",
		recording.Path, maxHAREntries, maxHARBytes>>20)
}

func pairsOf(headers []driver.Header) []har.Pair {
	pairs := make([]har.Pair, len(headers))
	for i, header := range headers {
		pairs[i] = har.Pair(header)
	}
	return pairs
}

// harEntryOf leaves out a body that the browser no longer has.
func (t *Tab) harEntryOf(call Call, r *Request, withBodies bool) har.Entry {
	var body []byte
	if withBodies && r.Response != nil && r.Failure == "" && !r.wasRedirected {
		body, _ = t.bodyOfEndedRequest(call, r)
	}
	details, err := t.RequestDetails(call, r.ID)
	if err != nil {
		details = locked(t.context, func() RequestDetails { return t.detailsLocked(r) })
	}
	version := cmp.Or(details.HTTPVersion, "HTTP/1.1")
	entry := har.Entry{
		StartedDateTime: r.began.UTC().Format("2006-01-02T15:04:05.000Z"),
		Time:            max(r.ResponseEnd, 0),
		ResourceType:    r.ResourceType,
		Timings:         harTimingsOf(r),
		Request: har.Request{
			Method: r.Method, URL: r.URL, HTTPVersion: version, Headers: pairsOf(details.RequestHeaders),
			HeadersSize: details.Sizes.RequestHeadersSize, BodySize: details.Sizes.RequestBodySize,
		},
		Response: har.Response{
			Status: -1, Failure: r.Failure, HTTPVersion: version, Headers: pairsOf(details.ResponseHeaders),
			HeadersSize: details.Sizes.ResponseHeadersSize, BodySize: details.Sizes.ResponseBodySize,
		},
	}
	if sent, _ := t.RequestBody(call, r.ID); sent != nil {
		entry.Request.PostData = &har.Content{MimeType: r.Headers["content-type"], Body: sent}
	}
	if r.Response != nil {
		entry.Response.Status, entry.Response.StatusText = r.Response.Status, r.Response.StatusText
		entry.Response.Content = har.Content{MimeType: r.Response.Headers["content-type"], Body: body}
	}
	if details.Server != nil {
		entry.ServerIPAddress = details.Server.IPAddress
	}
	return entry
}

func harTimingsOf(r *Request) har.Timings {
	if r.Response == nil || r.Response.Timing == nil {
		return har.Timings{DNS: -1, Connect: -1, SSL: -1}
	}
	between := func(start, end float64) float64 {
		if start < 0 {
			return -1
		}
		return max(end-start, 0)
	}
	timing := r.Response.Timing
	return har.Timings{
		DNS:     between(timing.DomainLookupStart, timing.DomainLookupEnd),
		Connect: between(timing.ConnectStart, timing.ConnectEnd),
		SSL:     between(timing.SecureConnectionStart, timing.ConnectEnd),
		Wait:    max(between(timing.RequestStart, timing.ResponseStart), 0),
		Receive: max(between(timing.ResponseStart, r.ResponseEnd), 0),
	}
}

// SaveHARs writes each recording that has changed, and forgets those that have ended.
func (c *Context) SaveHARs(ctx context.Context, save func(path string, data []byte) error) (err error) {
	isReading := func(recording *harRecording) bool { return recording.reading > 0 }
	_, _ = c.waitUntil(ctx, harBodyTimeout, func() bool { return !slices.ContainsFunc(c.harRecordings, isReading) })
	unsaved := map[*harRecording][]har.Entry{}
	c.mu.Lock()
	for _, recording := range c.harRecordings {
		if recording.isUnsaved {
			recording.isUnsaved = false
			unsaved[recording] = slices.Clone(recording.entries)
		}
	}
	c.harRecordings = slices.DeleteFunc(c.harRecordings, func(recording *harRecording) bool {
		isOver := recording.hasEnded || recording.tab != nil && recording.tab.gone != nil
		if isOver && recording.reading > 0 {
			c.addNoticeLocked(noticef("The HAR %.200q lacks requests whose bodies were still being read: %d.",
				recording.Path, recording.reading))
		}
		return isOver
	})
	c.mu.Unlock()

	for recording, entries := range unsaved {
		if failure := writeHAR(recording.HAROptions, c.redactEntries(entries), save); failure != nil {
			err = failure
			c.update(func() { recording.isUnsaved = true })
		}
	}
	return err
}

func (c *Context) redactEntries(entries []har.Entry) []har.Entry {
	if redactor := c.options.Redactor; !redactor.IsEmpty() {
		for i, entry := range entries {
			entries[i] = entry.Redacted(redactor.Text, redactor.Bytes)
		}
	}
	return entries
}

func writeHAR(options HAROptions, entries []har.Entry, save func(path string, data []byte) error) error {
	slices.SortStableFunc(
		entries,
		func(a, b har.Entry) int { return cmp.Compare(a.StartedDateTime, b.StartedDateTime) },
	)
	files, err := har.Encode(filepath.Base(options.Path), entries, options.Content)
	for name, data := range files {
		err = cmp.Or(err, save(filepath.Join(filepath.Dir(options.Path), name), data))
	}
	return err
}
