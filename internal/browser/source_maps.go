package browser

import (
	"bytes"
	"cmp"
	"context"
	"encoding/base64"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/go-sourcemap/sourcemap"

	"wheelhouse/internal/browser/driver"
	"wheelhouse/internal/browser/perfreport"
	"wheelhouse/internal/browser/webclient"
	"wheelhouse/internal/textutil"
)

// This file finds where a place in a page's script is in the source from which the script was built.

const (
	// maxSourceMaps bounds the source maps that a tab keeps.
	maxSourceMaps = 16
	// sourceMapTimeout bounds the loading of one.
	sourceMapTimeout = 3 * time.Second
)

var (
	sourceMappingURL = regexp.MustCompile(`(?m)^//[#@] sourceMappingURL=(\S+)\s*\z`)
	// placeInStack matches a script's URL with a line and a column, which count from one.
	placeInStack = regexp.MustCompile(`(https?://[^\s()]+):(\d+):(\d+)`)
)

// originalPlace returns a place as it is if its script has no source map that can be read.
func (t *Tab) originalPlace(call Call, place perfreport.Place) perfreport.Place {
	sources := t.sourceMapOf(call, place.URL)
	if sources == nil {
		return place
	}
	source, name, line, column, isMapped := sources.Source(place.Line, place.Column-1)
	if !isMapped {
		return place
	}
	return perfreport.Place{Function: cmp.Or(name, place.Function), URL: source, Line: line, Column: column + 1}
}

// OriginalStack rewrites each place in a stack trace that has a source map.
func (t *Tab) OriginalStack(call Call, stack string) string {
	return placeInStack.ReplaceAllStringFunc(textutil.Ellipsize(stack, maxMessageBytes), func(text string) string {
		parts := placeInStack.FindStringSubmatch(text)
		line, _ := strconv.Atoi(parts[2]) // the pattern allows only digits
		column, _ := strconv.Atoi(parts[3])
		place := t.originalPlace(call, perfreport.Place{URL: parts[1], Line: line, Column: column})
		return fmt.Sprintf("%s:%d:%d", shortURL(place.URL), place.Line, place.Column)
	})
}

// sourceMapOf returns the source map of a script that the tab has loaded, or nil.
func (t *Tab) sourceMapOf(call Call, scriptURL string) *sourcemap.Consumer {
	c := t.context
	var script *Request
	c.mu.Lock()
	for _, r := range t.network.history.items {
		if r.URL == scriptURL && r.ResourceType == "script" && r.hasEnded && r.Response != nil && !r.isPrivate {
			script = r.clone()
		}
	}
	if script == nil {
		c.mu.Unlock()
		return nil
	}
	sources, isKnown := t.sourceMaps[script.ID]
	c.mu.Unlock()
	if isKnown {
		return sources
	}

	ctx, cancel := context.WithTimeout(call, sourceMapTimeout)
	defer cancel()
	sources = t.loadSourceMap(call.WithContext(ctx), script)
	if call.Err() != nil {
		return nil
	}
	c.update(func() {
		if t.sourceMaps == nil || len(t.sourceMaps) >= maxSourceMaps {
			t.sourceMaps = map[string]*sourcemap.Consumer{}
		}
		t.sourceMaps[script.ID] = sources
	})
	return sources
}

// loadSourceMap fetches a map only from its script's own origin. Without a map, places stay as they are,
// so no failure is reported.
func (t *Tab) loadSourceMap(call Call, script *Request) *sourcemap.Consumer {
	reference := cmp.Or(script.Response.Headers["sourcemap"], script.Response.Headers["x-sourcemap"])
	if reference == "" {
		text, _ := t.bodyOfEndedRequest(call, script)
		match := sourceMappingURL.FindSubmatch(text[max(0, bytes.LastIndex(text, []byte("\n//"))):])
		if match == nil {
			return nil
		}
		reference = string(match[1])
	}

	var data []byte
	mapURL := script.URL
	if _, encoded, isInline := strings.Cut(reference, ";base64,"); isInline && strings.HasPrefix(reference, "data:") {
		data, _ = base64.StdEncoding.DecodeString(encoded)
	} else if mapURL = resolveAgainstBase(reference, script.URL); driver.OriginOf(mapURL) == driver.OriginOf(script.URL) {
		request := webclient.Request{URL: mapURL, MaxRedirects: new(0)}
		if response, err := t.partition.Fetch(call, APIRequest{Request: request}); err == nil {
			data = response.Body
		}
	}
	sources, _ := sourcemap.Parse(mapURL, data)
	return sources
}
