package browser

import (
	"cmp"
	"maps"
	"net/http"
	"net/netip"
	"slices"
	"strconv"
	"strings"
	"time"

	"wheelhouse/internal/api"
	"wheelhouse/internal/browser/driver"
)

// This file has what is known of a request beyond its events: all its headers, its sizes and its server.

// rawHeadersTimeout is how long the raw headers of an exchange may come after its response.
const rawHeadersTimeout = time.Second

// rawHeaders has the headers of each hop of a request that reached the network.
type rawHeaders struct{ requests, responses [][]driver.Header }

func (n *networkLog) addRawHeaders(e driver.RawHeadersSeen) {
	if n.raw == nil {
		n.raw = map[driver.RequestID]*rawHeaders{}
	}
	if len(n.raw) > 2*historyLength { // some are of requests that were never reported
		maps.DeleteFunc(n.raw, func(id driver.RequestID, _ *rawHeaders) bool { return n.latest[id] == nil })
	}
	raw := cmp.Or(n.raw[e.ID], &rawHeaders{})
	n.raw[e.ID] = raw
	if e.OfResponse {
		raw.responses = append(raw.responses, e.Headers)
	} else {
		raw.requests = append(raw.requests, e.Headers)
	}
}

// rawHeadersLocked returns nil for each part that is not known.
func (t *Tab) rawHeadersLocked(r *Request) (request, response []driver.Header) {
	raw := t.network.raw[r.driverID]
	if raw == nil || r.Response != nil && !r.Response.head.HasRawHeaders {
		return nil, nil
	}
	hop := 0
	for earlier := r.RedirectedFrom; earlier != nil; earlier = earlier.RedirectedFrom {
		if earlier.Response != nil && earlier.Response.head.HasRawHeaders {
			hop++
		}
	}
	if hop < len(raw.requests) {
		request = raw.requests[hop]
	}
	if hop < len(raw.responses) {
		response = raw.responses[hop]
	}
	return request, response
}

// RequestDetails are in the forms that Playwright gives them.
type RequestDetails struct {
	RequestHeaders  []driver.Header         `json:"requestHeaders"`
	ResponseHeaders []driver.Header         `json:"responseHeaders"`
	HTTPVersion     string                  `json:"httpVersion"`
	Server          *ServerAddress          `json:"server"`
	Security        *driver.SecurityDetails `json:"security"`
	Sizes           RequestSizes            `json:"sizes"`
}

// A ServerAddress is where a response came from.
type ServerAddress struct {
	IPAddress string `json:"ipAddress"`
	Port      uint16 `json:"port"`
}

func serverAddressOf(address netip.AddrPort) *ServerAddress {
	if !address.IsValid() {
		return nil
	}
	return &ServerAddress{address.Addr().Unmap().String(), address.Port()}
}

// RequestSizes are in bytes, as the parts were sent.
type RequestSizes struct {
	RequestBodySize     int64 `json:"requestBodySize"`
	RequestHeadersSize  int64 `json:"requestHeadersSize"`
	ResponseBodySize    int64 `json:"responseBodySize"`
	ResponseHeadersSize int64 `json:"responseHeadersSize"`
}

// RequestDetails waits until a request has a response, has failed, or is held by a route.
func (t *Tab) RequestDetails(call Call, id string) (details RequestDetails, err error) {
	c := t.context
	r, err := t.awaitRequest(call, id, func(r *Request) bool { return r.hasEnded || r.Response != nil || r.isHeld })
	if err != nil {
		return details, err
	}
	_, err = c.waitUntil(call, rawHeadersTimeout, func() bool {
		request, response := t.rawHeadersLocked(r)
		return r.Response == nil || !r.Response.head.HasRawHeaders || request != nil && response != nil
	})
	return locked(c, func() RequestDetails { return t.detailsLocked(r) }), err
}

func (t *Tab) detailsLocked(r *Request) (details RequestDetails) {
	c := t.context
	rawRequest, rawResponse := t.rawHeadersLocked(r)
	details.RequestHeaders = c.headerList(rawRequest, r.Headers)
	details.ResponseHeaders = []driver.Header{}
	requestLine := r.Method + " " + strings.TrimPrefix(r.URL, driver.OriginOf(r.URL)) + " HTTP/1.1"
	details.Sizes.RequestHeadersSize = headSize(requestLine, details.RequestHeaders)
	details.Sizes.RequestBodySize = int64(len(r.PostData))
	for _, header := range details.RequestHeaders {
		if strings.EqualFold(header.Name, "content-length") {
			details.Sizes.RequestBodySize, _ = strconv.ParseInt(header.Value, 10, 64) // the browser wrote it
		}
	}
	if r.Response == nil {
		return details
	}

	head := r.Response.head
	details.ResponseHeaders = c.headerList(rawResponse, r.Response.Headers)
	details.HTTPVersion = cmp.Or(httpVersions[head.Protocol], strings.ToUpper(head.Protocol), "HTTP/1.1")
	details.Server = serverAddressOf(head.Server)
	details.Security = head.Security
	details.Sizes.ResponseHeadersSize = head.HeadBytes
	details.Sizes.ResponseBodySize = max(0, r.receivedBytes-head.HeadBytes)
	if length, err := strconv.ParseInt(
		head.Headers["content-length"],
		10,
		64,
	); err == nil &&
		r.Method != http.MethodHead {
		details.Sizes.ResponseBodySize = length
	}
	return details
}

var httpVersions = map[string]string{"h2": "HTTP/2.0", "h3": "HTTP/3.0"}

func headSize(firstLine string, headers []driver.Header) int64 {
	size := len(firstLine + "\r\n\r\n")
	for _, header := range headers {
		size += len(header.Name + ": " + header.Value + "\r\n")
	}
	return int64(size)
}

// headerList returns the raw headers with their secrets withheld, or else the ordinary ones as a list.
func (c *Context) headerList(raw []driver.Header, ordinary map[string]string) []driver.Header {
	list := append([]driver.Header{}, raw...)
	for i, header := range list {
		if c.withholdsSecrets() && IsSecretHeader(header.Name) {
			list[i].Value = Withheld
		}
	}
	if raw != nil {
		return list
	}
	for _, name := range slices.Sorted(maps.Keys(ordinary)) {
		for value := range strings.SplitSeq(ordinary[name], "\n") {
			list = append(list, driver.Header{Name: name, Value: value})
		}
	}
	return list
}

// RequestBody returns a body that was too large to keep with its Request.
func (t *Tab) RequestBody(call Call, id string) ([]byte, error) {
	r, err := t.awaitRequest(call, id, func(*Request) bool { return true })
	if err != nil || r.PostData != nil || !r.HasPostData {
		return cmp.Or(r, &Request{}).PostData, err
	}
	body, err := r.target.RequestBody(t.waiter(call), r.driverID)
	if api.HasCode(err, api.CommandFailed) {
		return nil, api.Errorf(
			api.ExecutionError,
			"the browser does not have the body that was sent to %s. It keeps no stream, and no body of an earlier page",
			shortURL(r.URL),
		)
	}
	return body, err
}

// RequestAndNextHop returns a request as it is now, and then the one that it was redirected to, if any.
// It returns none for a request that has left the history.
func (t *Tab) RequestAndNextHop(id string) []*Request {
	t.context.mu.Lock()
	defer t.context.mu.Unlock()
	found := []*Request{}
	for _, r := range slices.Concat(t.network.history.items, t.workerNetwork.history.items) {
		if !r.isPrivate && (r.ID == id || r.RedirectedFrom != nil && r.RedirectedFrom.ID == id) {
			found = append(found, r.clone())
		}
	}
	return found
}
