package browser

import (
	"encoding/json"
	"fmt"
	"slices"

	"wheelhouse/internal/api"
	"wheelhouse/internal/browser/driver"
	"wheelhouse/internal/browser/injected"
	"wheelhouse/internal/textutil"
)

// maxOrigins bounds the origins whose storage a Partition knows of, and those of a StorageState.
const maxOrigins = 200

// A StorageState is a login in the format of Playwright's storageState.
type StorageState struct {
	Cookies []Cookie      `json:"cookies"`
	Origins []OriginState `json:"origins"`
}

// An OriginState is what one origin has stored.
type OriginState struct {
	Origin       string        `json:"origin"`
	LocalStorage []StorageItem `json:"localStorage"`
	// IndexedDB is read and written by injected/site-storage.ts.
	IndexedDB json.RawMessage `json:"indexedDB,omitempty"`
}

// IsEmpty reports whether the origin has stored nothing.
func (s OriginState) IsEmpty() bool {
	return len(s.LocalStorage) == 0 && len(s.IndexedDB) <= len("null")
}

// A StorageItem is one entry of localStorage.
type StorageItem struct {
	Name  string `json:"name"`
	Value string `json:"value"`
}

// ParseStorageState reads the JSON of a state. Its error says what is wrong, and what is accepted.
func ParseStorageState(data []byte) (*StorageState, error) {
	invalid := func(format string, args ...any) error {
		return api.Errorf(api.InvalidArgument, "the storage state is not valid: %s. It must be JSON such as "+
			`{ "cookies": [{ name, value, domain, path }], "origins": [{ origin, "localStorage": [{ name, value }] }] }, `+
			"as context.storageState({ path }) writes it", fmt.Sprintf(format, args...))
	}
	var state StorageState
	if err := textutil.DecodeJSONFile(data, &state); err != nil {
		return nil, invalid("%v", err)
	}
	var keys map[string]json.RawMessage
	_ = textutil.DecodeJSONFile(data, &keys) // it has just been read as an object
	if state.Cookies == nil && state.Origins == nil && len(keys) > 0 {
		return nil, invalid("it has neither cookies nor origins")
	}
	for i, cookie := range state.Cookies {
		if cookie.Domain == "" && cookie.URL == "" {
			return nil, invalid("cookies[%d] has no domain", i)
		}
	}
	if len(state.Origins) > maxOrigins {
		return nil, invalid("it has over %d origins", maxOrigins)
	}
	for i, site := range state.Origins {
		state.Origins[i].Origin = driver.OriginOf(site.Origin)
		if state.Origins[i].Origin == "" {
			return nil, invalid("origins[%d] has %.100q, which is no http or https origin", i, site.Origin)
		}
	}
	return &state, nil
}

func (p *Partition) noteOriginLocked(origin string) {
	if origin == "" || slices.Contains(p.origins, origin) {
		return
	}
	if len(p.origins) == maxOrigins {
		p.origins = slices.Delete(p.origins, 0, 1)
	}
	p.origins = append(p.origins, origin)
}

// StorageState returns the cookies, and the storage of each origin that a frame of the Partition has loaded.
func (p *Partition) StorageState(call Call, withIndexedDB bool) (*StorageState, error) {
	cookies, err := p.Cookies(call)
	if err != nil {
		return nil, err
	}
	origins := locked(p.context, func() []string { return slices.Clone(p.origins) })
	stored, err := p.StorageOf(call, origins, withIndexedDB)
	return &StorageState{Cookies: cookies, Origins: stored}, err
}

// StorageOf returns the storage of each origin that has any.
func (p *Partition) StorageOf(call Call, origins []string, withIndexedDB bool) ([]OriginState, error) {
	conn, err := p.connect(call)
	if err != nil {
		return nil, err
	}
	var scripts []driver.OriginScript
	for _, origin := range origins {
		source := injected.StorageScript + injected.CallOf("readStorage", origin, withIndexedDB)
		scripts = append(scripts, driver.OriginScript{Origin: origin, Source: source})
	}
	values, err := conn.pages.EvaluateAtOrigins(call, scripts)
	if err != nil {
		return nil, err
	}
	stored := []OriginState{}
	for i, value := range values {
		site := OriginState{Origin: origins[i]}
		if err := json.Unmarshal(value, &site); err != nil {
			return nil, err
		}
		if !site.IsEmpty() {
			stored = append(stored, site)
		}
	}
	return stored, nil
}

// AddStorage gives origins the items and the databases that they are to have, and leaves their others as they are.
func (p *Partition) AddStorage(call Call, sites []OriginState) error {
	conn, err := p.connect(call)
	if err != nil {
		return err
	}
	return conn.writeStorage(call, sites, true)
}

// SetStorageState replaces the cookies, and the storage of every origin that the Partition knows of.
func (p *Partition) SetStorageState(call Call, state *StorageState) error {
	conn, err := p.connect(call)
	if err != nil {
		return err
	}
	// The new cookies are tried first, so that a state which the browser refuses costs no login.
	if err := conn.pages.SetCookies(call, state.Cookies); err != nil {
		return err
	}
	if err := conn.pages.ClearCookies(call); err != nil {
		return err
	}
	whole := *state
	for _, origin := range locked(p.context, func() []string { return slices.Clone(p.origins) }) {
		if !slices.ContainsFunc(state.Origins, func(site OriginState) bool { return site.Origin == origin }) {
			whole.Origins = append(slices.Clip(whole.Origins), OriginState{Origin: origin})
		}
	}
	if err := conn.loadState(call, &whole); err != nil {
		failure := *api.AsError(err, api.CommandFailed)
		failure.Message = "the state was applied only in part, and the old cookies have gone: " + failure.Message
		return uncertain(&failure)
	}
	return nil
}

// loadState adds a state's cookies, and replaces the storage of its origins.
func (conn *connection) loadState(call Call, state *StorageState) error {
	if err := conn.pages.SetCookies(call, state.Cookies); err != nil {
		return err
	}
	return conn.writeStorage(call, state.Origins, false)
}

func (conn *connection) writeStorage(call Call, sites []OriginState, keepsOthers bool) error {
	var scripts []driver.OriginScript
	for _, site := range sites {
		source := injected.StorageScript + injected.CallOf("writeStorage", site, keepsOthers)
		scripts = append(scripts, driver.OriginScript{Origin: site.Origin, Source: source})
		conn.context.update(func() { conn.partition.noteOriginLocked(site.Origin) })
	}
	_, err := conn.pages.EvaluateAtOrigins(call, scripts)
	return err
}
