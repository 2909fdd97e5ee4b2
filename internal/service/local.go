package service

import (
	"cmp"
	"context"
	"net/http"
	"sync"

	"wheelhouse/internal/api"
	"wheelhouse/internal/config"
	"wheelhouse/internal/httpapi"
	"wheelhouse/internal/mcpserver"
	"wheelhouse/internal/panel"
)

// maxLocalViewers bounds the live views and the streams of events of the local runner.
const maxLocalViewers = 32

// Local configures the routes on the local panel's port.
type Local struct {
	// Settings reads the defaults of a call. A request's query can override them.
	Settings func() (config.Settings, error)
	// CallFor returns a call with those settings, including the paths and programs of this machine.
	CallFor func(config.Settings) (api.Call, error)
}

// A localHost is the host of the local runner. It has one user, whose token is both an agent's and a
// person's.
type localHost struct {
	Local
	panel      panel.Local
	canceller  localCanceller
	cardTokens mcpserver.CardTokens
}

var localTokens = map[audience]string{
	agents: "From `wheelhouse panel --json`",
	people: "From `wheelhouse panel --json`; the same as the agent's",
}

type (
	linkRequest struct {
		Session string `json:"session,omitempty"`
	}
	link struct {
		URL string `json:"url"`
	}
)

// Routes is the function for panel.Options.Routes.
func (l Local) Routes(p panel.Local) (_ http.Handler, paths []string) {
	h := &localHost{Local: l, panel: p}
	table := append(sharedRoutes(h, maxLocalViewers), route{people, httpapi.Route{
		ID: "createLink", Method: "POST", Path: "/api/app/links",
		Summary: "Make a link that signs one browser in to the panel",
		Body:    linkRequest{}, Reply: link{}, Handler: h.createLink,
	}})
	mux, paths := newMux(withOpenAPI(table, p.URL, localTokens), h.authenticate)
	mux.Handle("/", p.ForPeople(http.HandlerFunc(httpapi.NoRoute)))
	return mux, paths
}

func (h *localHost) authenticate(r route) http.Handler {
	switch r.audience {
	case anybody:
		return r.Handler
	case agents:
		return h.panel.ForPrograms(r.Handler)
	}
	return h.panel.ForPeople(r.Handler)
}

func (h *localHost) createLink(w http.ResponseWriter, r *http.Request) {
	var body linkRequest
	if err := httpapi.ReadBody(w, r, 1<<20, &body); err != nil {
		httpapi.Fail(w, err)
		return
	}
	session := body.Session[:min(len(body.Session), api.MaxSessionIDBytes)]
	reply(w, link{h.panel.NewLink(session)}, nil)
}

func (h *localHost) serviceFor(*http.Request) api.Service { return h.panel.Service }

func (h *localHost) cancellerFor(*http.Request) mcpserver.Canceller { return &h.canceller }

func (h *localHost) isPerson(*http.Request) bool { return true }

// reserveFileMemory reserves nothing, because the local runner shares its memory with no other account.
func (h *localHost) reserveFileMemory(*http.Request) (release func(), _ error) { return func() {}, nil }

func (h *localHost) callFor(r *http.Request) (api.Call, mcpserver.Offer, error) {
	defaults, err := h.Settings()
	if err != nil {
		return api.Call{}, mcpserver.Offer{}, err
	}
	settings, err := withRequest(defaults, r)
	if err != nil {
		return api.Call{}, mcpserver.Offer{}, err
	}
	// These providers run commands as the user, outside any sandbox.
	provider := settings.Computer.Provider
	if provider != defaults.Computer.Provider && (provider == api.Host || provider == api.Command) {
		return api.Call{}, mcpserver.Offer{}, api.Errorf(api.Forbidden,
			"a request cannot choose the %s provider, so nothing ran. Set computer in config.json", provider)
	}
	offer := mcpserver.Offer{Sets: settings.Tools, Offer: api.Offer{Desktop: provider != ""}}
	offer.Card = &mcpserver.Card{
		Page: panel.ChatCardPage,
		Locate: func(_ context.Context, session string) (string, bool, error) {
			return panel.SessionURL(cmp.Or(defaults.PanelURL, h.panel.URL), session), true, nil
		},
		Tokens: &h.cardTokens,
		Answer: httpapi.AnswerChatCard,
	}
	call, err := h.CallFor(settings)
	return call, offer, err
}

// A localCanceller implements mcpserver.Canceller within one process.
type localCanceller struct {
	mu sync.Mutex // guards running
	// running has the key of each running call, by the address of its cancel function. Two calls can
	// have the same key.
	running map[*func()]string
}

func (c *localCanceller) OnCancel(key string, cancel func()) (stop func()) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.running == nil {
		c.running = map[*func()]string{}
	}
	c.running[&cancel] = key
	return func() {
		c.mu.Lock()
		defer c.mu.Unlock()
		delete(c.running, &cancel)
	}
}

func (c *localCanceller) Cancel(key string) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	for cancel, callKey := range c.running {
		if callKey == key {
			(*cancel)()
		}
	}
	return nil
}
