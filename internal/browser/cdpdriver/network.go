package cdpdriver

import (
	"cmp"
	"maps"
	"net/netip"
	"slices"
	"strings"

	protocol "github.com/chromedp/cdproto/cdp"
	"github.com/chromedp/cdproto/network"

	"wheelhouse/internal/browser/driver"
	"wheelhouse/internal/cdp"
)

// invalidCredentials is how a full Chromium with no window fails a page that wants a password.
// Every other kind of browser shows the 401 response.
const invalidCredentials = "net::ERR_INVALID_AUTH_CREDENTIALS"

// extraInfo is the part of Chromium's two ExtraInfo events that is used. Most of the rest is cookies.
type extraInfo struct {
	RequestID driver.RequestID  `json:"requestId"`
	Headers   map[string]string `json:"headers"`
}

var (
	requestExtraInfo  = protocol.Event[extraInfo]{Method: network.RequestWillBeSentExtraInfo.Method}
	responseExtraInfo = protocol.Event[extraInfo]{Method: network.ResponseReceivedExtraInfo.Method}
)

func (t *target) listenToNetwork() {
	s, self, emit := t.session, t.asDriverTarget(), t.page.emit
	cdp.On(s, network.RequestWillBeSent, t.onRequestWillBeSent)
	cdp.On(s, requestExtraInfo, func(e *extraInfo) {
		emit(driver.RawHeadersSeen{ID: e.RequestID, Headers: headerLines(e.Headers)})
	})
	cdp.On(s, responseExtraInfo, func(e *extraInfo) {
		emit(driver.RawHeadersSeen{ID: e.RequestID, Headers: headerLines(e.Headers), OfResponse: true})
	})
	cdp.On(s, network.ResponseReceived, func(e *network.EventResponseReceived) {
		response := t.convertResponse(e.Response, e.HasExtraInfo)
		emit(driver.ResponseReceived{Target: self, ID: driver.RequestID(e.RequestID), Response: response})
	})
	cdp.On(s, network.DataReceived, func(e *network.EventDataReceived) {
		emit(driver.DataReceived{Target: self, ID: driver.RequestID(e.RequestID), Bytes: e.DataLength})
	})
	cdp.On(s, network.LoadingFinished, func(e *network.EventLoadingFinished) {
		emit(driver.RequestFinished{
			Target:        self,
			ID:            driver.RequestID(e.RequestID),
			Clock:         float64(e.Timestamp),
			ReceivedBytes: int64(e.EncodedDataLength),
		})
	})
	cdp.On(s, network.LoadingFailed, t.onLoadingFailed)
	t.listenToSockets()
}

func (t *target) listenToSockets() {
	s, emit := t.session, t.page.emit
	message := func(id network.RequestID, frame *network.WebSocketFrame) driver.SocketMessage {
		const textOpcode = 1
		return driver.SocketMessage{
			ID:     driver.RequestID(id),
			Data:   frame.PayloadData,
			IsText: frame.Opcode == textOpcode,
		}
	}
	cdp.On(s, network.WebSocketCreated, func(e *network.EventWebSocketCreated) {
		emit(driver.SocketCreated{ID: driver.RequestID(e.RequestID), URL: e.URL})
	})
	cdp.On(s, network.WebSocketFrameSent, func(e *network.EventWebSocketFrameSent) {
		emit(driver.SocketMessageSent(message(e.RequestID, e.Response)))
	})
	cdp.On(s, network.WebSocketFrameReceived, func(e *network.EventWebSocketFrameReceived) {
		emit(driver.SocketMessageReceived(message(e.RequestID, e.Response)))
	})
	cdp.On(s, network.WebSocketFrameError, func(e *network.EventWebSocketFrameError) {
		emit(driver.SocketFailed{ID: driver.RequestID(e.RequestID), Reason: e.ErrorMessage})
	})
	cdp.On(s, network.WebSocketClosed, func(e *network.EventWebSocketClosed) {
		emit(driver.SocketClosed{ID: driver.RequestID(e.RequestID)})
	})
}

func (t *target) enableNetwork() {
	cdp.Send(t.session, network.Enable, network.EnableParams{
		MaxResourceBufferSize: new(int64(driver.MaxBodyBytes)),
		MaxTotalBufferSize:    new(int64(driver.MaxBodiesBytes)),
		MaxPostDataSize:       new(int64(driver.MaxPostDataBytes)),
	})
}

func convertRequest(request *network.Request, resourceType network.ResourceType) driver.RequestStarted {
	started := driver.RequestStarted{
		URL:          request.URL,
		Method:       request.Method,
		ResourceType: strings.ToLower(string(resourceType)),
		Headers:      convertHeaders(request.Headers),
		HasPostData:  request.HasPostData,
	}
	for _, entry := range request.PostDataEntries {
		started.PostData = append(started.PostData, entry.Bytes...)
		started.IsBodyPartial = started.IsBodyPartial || entry.Bytes == nil
	}
	started.IsBodyPartial = started.IsBodyPartial || request.HasPostData && len(request.PostDataEntries) == 0
	return started
}

func (t *target) onRequestWillBeSent(e *network.EventRequestWillBeSent) {
	if t.page.context.isProxyLogin(e.Request.URL) {
		return
	}
	started := convertRequest(e.Request, e.Type)
	started.Target = t.asDriverTarget()
	started.ID = driver.RequestID(e.RequestID)
	started.Frame = driver.FrameID(e.FrameID)
	started.Loader = driver.LoaderID(e.LoaderID)
	started.IsNavigation = e.Type == "Document" && string(e.RequestID) == string(e.LoaderID)
	started.IsPreflight = e.Initiator != nil && e.Initiator.Type == "preflight"
	started.Clock = float64(e.Timestamp)
	if e.RedirectResponse != nil {
		started.Redirect = new(t.convertResponse(e.RedirectResponse, e.RedirectHasExtraInfo))
	}
	if strings.HasPrefix(started.URL, "http") {
		t.page.context.noteRequest()
	}
	t.page.emit(started)
}

func (t *target) onLoadingFailed(e *network.EventLoadingFailed) {
	t.page.emit(driver.RequestFailed{
		Target:        t.asDriverTarget(),
		ID:            driver.RequestID(e.RequestID),
		Clock:         float64(e.Timestamp),
		ErrorCode:     e.ErrorText,
		IsCancelled:   e.Canceled,
		NeedsPassword: e.ErrorText == invalidCredentials,
		Explain: func(url string) string {
			text, _ := t.page.explainProxyError(url, e.ErrorText)
			return cmp.Or(text, string(e.BlockedReason))
		},
	})
	if e.ErrorText == proxyUnreachable {
		t.page.context.noteProxyUnreachable()
	}
}

func (t *target) convertResponse(from *network.Response, hasRawHeaders bool) driver.Response {
	response := driver.Response{
		Status:            from.Status,
		StatusText:        from.StatusText,
		Headers:           convertHeaders(from.Headers),
		HasRawHeaders:     hasRawHeaders,
		MimeType:          from.MimeType,
		Charset:           from.Charset,
		Protocol:          from.Protocol,
		FromServiceWorker: from.FromServiceWorker,
		HeadBytes:         int64(from.EncodedDataLength),
	}
	if proxy := t.page.context.options.Proxy; proxy != nil && from.RemoteIPAddress != "" {
		response.Server = proxy.ServerOf(from.URL) // the browser knows only the proxy's address
	} else if address, err := netip.ParseAddr(strings.Trim(from.RemoteIPAddress, "[]")); err == nil {
		response.Server = netip.AddrPortFrom(address, uint16(from.RemotePort))
	}
	if details := from.SecurityDetails; details != nil {
		response.Security = &driver.SecurityDetails{
			Protocol:    details.Protocol,
			Issuer:      details.Issuer,
			SubjectName: details.SubjectName,
			ValidFrom:   float64(details.ValidFrom),
			ValidTo:     float64(details.ValidTo),
		}
	}
	if timing := from.Timing; timing != nil {
		response.Clock = timing.RequestTime
		response.Timing = &driver.Timing{
			DomainLookupStart:     timing.DNSStart,
			DomainLookupEnd:       timing.DNSEnd,
			ConnectStart:          timing.ConnectStart,
			SecureConnectionStart: timing.SslStart,
			ConnectEnd:            timing.ConnectEnd,
			RequestStart:          timing.SendStart,
			ResponseStart:         timing.ReceiveHeadersEnd,
		}
	}
	return response
}

func convertHeaders(headers network.Headers) map[string]string {
	lowered := make(map[string]string, len(headers))
	room := driver.MaxHeadersBytes
	for name, value := range headers {
		text, _ := value.(string)
		if size := len(name) + len(text); size <= room {
			lowered[strings.ToLower(name)] = text
			room -= size
		}
	}
	return lowered
}

// headerLines splits the headers that Chromium has joined with line breaks. It leaves out those that
// are meant for the proxy, one of which is the proxy's password.
func headerLines(headers map[string]string) []driver.Header {
	lines := []driver.Header{}
	room := driver.MaxHeadersBytes
	for _, name := range slices.Sorted(maps.Keys(headers)) {
		size := len(name) + len(headers[name])
		if size > room || strings.HasPrefix(strings.ToLower(name), "proxy-") {
			continue
		}
		room -= size
		for value := range strings.SplitSeq(headers[name], "\n") {
			lines = append(lines, driver.Header{Name: name, Value: value})
		}
	}
	return lines
}

func (t *target) RequestBody(w driver.Waiter, id driver.RequestID) ([]byte, error) {
	params := network.GetRequestPostDataParams{RequestID: network.RequestID(id)}
	found, err := call(w, t, network.GetRequestPostData, params)
	return found.PostData, err
}

func (t *target) ResponseBody(w driver.Waiter, id driver.RequestID) ([]byte, error) {
	found, err := call(w, t, network.GetResponseBody, network.GetResponseBodyParams{RequestID: network.RequestID(id)})
	return found.Body, err
}

func (t *target) BodySoFar(w driver.Waiter, id driver.RequestID) ([]byte, error) {
	params := network.StreamResourceContentParams{RequestID: network.RequestID(id)}
	found, err := call(w, t, network.StreamResourceContent, params)
	return found.BufferedData, err
}
