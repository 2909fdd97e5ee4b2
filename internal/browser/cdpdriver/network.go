package cdpdriver

import (
	"strings"

	protocol "github.com/chromedp/cdproto/cdp"
	"github.com/chromedp/cdproto/network"

	"wheelhouse/internal/browser/driver"
	"wheelhouse/internal/cdp"
)

// invalidCredentials is how a full Chromium with no window fails a page that wants a password.
// Every other kind of browser shows the 401 response.
const invalidCredentials = "net::ERR_INVALID_AUTH_CREDENTIALS"

// These events have an empty type, so that the messages in them are not decoded.
var (
	socketFrameSent     = protocol.Event[struct{}]{Method: "Network.webSocketFrameSent"}
	socketFrameReceived = protocol.Event[struct{}]{Method: "Network.webSocketFrameReceived"}
)

func (t *target) listenToNetwork() {
	s, self, emit := t.session, t.asDriverTarget(), t.page.emit
	cdp.On(s, network.RequestWillBeSent, t.onRequestWillBeSent)
	cdp.On(s, network.ResponseReceived, func(e *network.EventResponseReceived) {
		emit(driver.ResponseReceived{
			Target:   self,
			ID:       driver.RequestID(e.RequestID),
			Response: convertResponse(e.Response),
		})
	})
	cdp.On(s, network.DataReceived, func(e *network.EventDataReceived) {
		emit(driver.DataReceived{Target: self, ID: driver.RequestID(e.RequestID)})
	})
	cdp.On(s, network.LoadingFinished, func(e *network.EventLoadingFinished) {
		emit(driver.RequestFinished{Target: self, ID: driver.RequestID(e.RequestID)})
	})
	cdp.On(s, network.LoadingFailed, t.onLoadingFailed)
	cdp.On(s, socketFrameSent, func(*struct{}) { emit(driver.SocketMessageSent{}) })
	cdp.On(s, socketFrameReceived, func(*struct{}) { emit(driver.SocketMessageReceived{}) })
}

func (t *target) enableNetwork() {
	cdp.Send(t.session, network.Enable, network.EnableParams{
		MaxResourceBufferSize: new(int64(driver.MaxBodyBytes)),
		MaxTotalBufferSize:    new(int64(driver.MaxBodiesBytes)),
		MaxPostDataSize:       new(int64(driver.MaxPostDataBytes)),
	})
}

func (t *target) onRequestWillBeSent(e *network.EventRequestWillBeSent) {
	started := driver.RequestStarted{
		Target:       t.asDriverTarget(),
		ID:           driver.RequestID(e.RequestID),
		Frame:        driver.FrameID(e.FrameID),
		Loader:       driver.LoaderID(e.LoaderID),
		URL:          e.Request.URL,
		Method:       e.Request.Method,
		ResourceType: strings.ToLower(string(e.Type)),
		IsNavigation: e.Type == "Document" && string(e.RequestID) == string(e.LoaderID),
		Headers:      convertHeaders(e.Request.Headers),
		HasPostData:  e.Request.HasPostData,
	}
	if len(e.Request.PostDataEntries) > 0 {
		started.PostData = []byte{}
	}
	for _, entry := range e.Request.PostDataEntries {
		started.PostData = append(started.PostData, entry.Bytes...)
	}
	if e.RedirectResponse != nil {
		started.Redirect = new(convertResponse(e.RedirectResponse))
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
		ErrorCode:     e.ErrorText,
		IsCancelled:   e.Canceled,
		NeedsPassword: e.ErrorText == invalidCredentials,
		Explain: func(url string) string {
			text, _ := t.page.explainProxyError(url, e.ErrorText)
			return text
		},
	})
	if e.ErrorText == proxyUnreachable {
		t.page.context.noteProxyUnreachable()
	}
}

func convertResponse(response *network.Response) driver.Response {
	return driver.Response{
		Status:     response.Status,
		StatusText: response.StatusText,
		Headers:    convertHeaders(response.Headers),
		MimeType:   response.MimeType,
	}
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

func (t *target) ResponseBody(w driver.Waiter, id driver.RequestID) ([]byte, error) {
	found, err := call(w, t, network.GetResponseBody, network.GetResponseBodyParams{RequestID: network.RequestID(id)})
	return found.Body, err
}

func (t *target) BodySoFar(w driver.Waiter, id driver.RequestID) ([]byte, error) {
	params := network.StreamResourceContentParams{RequestID: network.RequestID(id)}
	found, err := call(w, t, network.StreamResourceContent, params)
	return found.BufferedData, err
}
