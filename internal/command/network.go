package command

import (
	"context"

	"wheelhouse/internal/browser"
	"wheelhouse/internal/policy"
)

// This file has the commands about a page's requests, and those that make or record requests.

// ValueAndBytes is a result that reaches a cell as both JSON and bytes.
type ValueAndBytes struct {
	Value any
	Data  []byte
}

// NetworkRequests returns the tab's newest requests.
var NetworkRequests = define(Spec{Name: "history.requests", Scope: TabScope},
	func(r *Request, _ None) ([]*browser.Request, error) { return r.Tab.Requests(), nil })

// NetworkRequestParams name one of the tab's requests.
type NetworkRequestParams struct {
	ID string `json:"id"`
	// Whole has AwaitNetworkRequest wait for the end of the body too.
	Whole bool `json:"whole"`
}

// AwaitNetworkRequest returns a request once it has a response, or has failed.
var AwaitNetworkRequest = define(Spec{Name: "request.await", Scope: TabScope},
	func(r *Request, p NetworkRequestParams) (*browser.Request, error) {
		return r.Tab.AwaitRequest(r.Ctx, p.ID, p.Whole)
	})

// NetworkRequestNow returns a request as it is now, followed by the next hop if it was redirected.
var NetworkRequestNow = define(Spec{Name: "request.now", Scope: TabScope},
	func(r *Request, p NetworkRequestParams) ([]*browser.Request, error) {
		return r.Tab.RequestAndNextHop(p.ID), nil
	})

// NetworkRequestDetails returns all of a request's headers, its sizes and its server.
var NetworkRequestDetails = define(Spec{Name: "request.details", Scope: TabScope},
	func(r *Request, p NetworkRequestParams) (browser.RequestDetails, error) {
		return r.Tab.RequestDetails(r.Ctx, p.ID)
	})

// RequestBody returns what a request sent.
var RequestBody = define(Spec{Name: "request.postData", Scope: TabScope, LargeReply: true},
	func(r *Request, p NetworkRequestParams) (Bytes, error) { return r.Tab.RequestBody(r.Ctx, p.ID) })

// ResponseBody returns the body of a request's response.
var ResponseBody = define(Spec{Name: "request.body", Scope: TabScope, LargeReply: true},
	func(r *Request, p NetworkRequestParams) (Bytes, error) { return r.Tab.ResponseBody(r.Ctx, p.ID) })

// HeadersParams are those of SetExtraHeaders.
type HeadersParams struct {
	Headers map[string]string `json:"headers"`
}

// SetExtraHeaders sets the headers that a tab adds to every request.
var SetExtraHeaders = define(Spec{Name: "extraHeaders", Scope: TabScope, Effect: Write, Needs: policy.Script},
	func(r *Request, p HeadersParams) (None, error) {
		return None{}, r.Tab.SetExtraHeaders(r.Ctx, p.Headers)
	})

// Fetch makes a request with a Partition's cookies. The request's body is in Request.Data.
var Fetch = define(Spec{Name: "fetch", Scope: BrowserScope, Effect: Write, Needs: policy.Secrets},
	func(r *Request, request browser.APIRequest) (ValueAndBytes, error) {
		request.Body = r.Data
		return WithBody(r.Partition.Fetch(r.Ctx, request))
	})

// WithBody returns a response in the form that a cell takes.
func WithBody(response *browser.APIResponse, err error) (ValueAndBytes, error) {
	if err != nil {
		return ValueAndBytes{}, err
	}
	return ValueAndBytes{response, response.Body}, nil
}

// StartHARParams are those of StartHAR.
type StartHARParams struct {
	OptionalTab
	browser.HAROptions
}

// An OptionalTab narrows a command on a Partition to one of its tabs.
type OptionalTab struct {
	TabID string `json:"tab"`
}

// Find returns nil if no tab is named.
func (o OptionalTab) Find(r *Request) (*browser.Tab, error) {
	if o.TabID == "" {
		return nil, nil
	}
	tab, err := r.Browser.Tab(o.TabID)
	if err == nil {
		r.Tab, r.Partition = tab, tab.Partition()
	}
	return tab, err
}

// StartHAR starts to record requests. It writes the file at once, so that a bad path fails here.
var StartHAR = define(Spec{Name: "har.start", Scope: BrowserScope, Needs: policy.Secrets},
	func(r *Request, p StartHARParams) (None, error) {
		tab, err := p.Find(r)
		if err != nil {
			return None{}, err
		}
		p.Path = r.Files.Abs(p.Path) // a later call may have another working folder
		if err := r.Partition.StartHAR(tab, p.HAROptions); err != nil {
			return None{}, err
		}
		if err = r.SaveHARs(r.Ctx, r.Browser); err != nil {
			r.Browser.DiscardHAR(p.Path)
		}
		return None{}, err
	})

// StopHARs ends a Partition's recordings, and writes their files.
var StopHARs = define(Spec{Name: "har.stop", Scope: BrowserScope, Needs: policy.Secrets},
	func(r *Request, _ None) (None, error) {
		if !r.Partition.StopHARs() {
			return None{}, Invalid("HAR recording has not been started. Start it with context.tracing.startHar(path)")
		}
		return None{}, r.SaveHARs(r.Ctx, r.Browser)
	})

// SaveHARs writes the files of a browser's HAR recordings.
func (c *Call) SaveHARs(ctx context.Context, of *browser.Context) error {
	return of.SaveHARs(ctx, func(path string, data []byte) error {
		_, err := c.Files.Save(path, data)
		return err
	})
}
