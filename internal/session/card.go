package session

import (
	"context"
	"strings"
	"time"

	"github.com/nlnwa/whatwg-url/url"

	"wheelhouse/internal/api"
	"wheelhouse/internal/browser"
	"wheelhouse/internal/control"
	"wheelhouse/internal/textutil"
)

const (
	// titleTimeout keeps a browser that is stuck from holding up a listing.
	titleTimeout      = 500 * time.Millisecond
	maxCardTitleChars = 240
	maxCardURLChars   = 2000
)

// rememberPage notes the shown tab's title and URL, which the card keeps after the tab has closed. It
// reports whether there is such a tab.
func (s *Session) rememberPage(ctx context.Context) (hasTab bool) {
	tab := s.browsers.Shown().Shown()
	if tab == nil {
		return false
	}
	ctx, cancel := context.WithTimeout(ctx, titleTimeout)
	defer cancel()
	info := tab.Describe(ctx)
	s.summary.setPage(withoutSecrets(s.secrets.Redactor.Text(info.Title), s.secrets.Redactor.Text(info.URL)))
	return true
}

// withoutSecrets removes the login, the query and the fragment from a page's URL, and from a title that
// is the URL. Of a URL that is not on the web it leaves nothing.
func withoutSecrets(title, address string) (cardTitle, cardURL string) {
	var host string
	if u, err := url.Parse(address); err == nil && strings.HasPrefix(u.Scheme(), "http") {
		host = strings.TrimPrefix(u.Host(), "www.")
		cardURL = textutil.Truncate(u.Protocol()+"//"+u.Host()+u.Pathname(), maxCardURLChars)
	}
	cardTitle = textutil.Truncate(title, maxCardTitleChars)
	// A browser gives a page with no title its whole URL for one.
	if end := strings.IndexAny(cardTitle, "?#"); end >= 0 && strings.Contains(cardTitle[:end], host) {
		cardTitle = cardTitle[:end]
	}
	return cardTitle, cardURL
}

// Card sums up the session for a list.
func (s *Session) Card(ctx context.Context) api.Card {
	state := s.Control.State()
	hasTab := s.rememberPage(ctx)
	card := s.summary.card()
	card.AgentID = s.ID
	card.AgentName = s.ID
	card.Mode = string(state.Mode)
	card.Request = state.Request
	card.Approval = s.Approvals.FirstHeadline()
	card.Profile = s.Profile

	s.mu.Lock()
	card.Policy = s.spec.Network.Policy
	card.Record = s.spec.Record
	launchFailure := s.launchFailure
	s.mu.Unlock()
	installation := s.host.Installer.State()
	switch {
	case s.Ending.Reason() != "":
		card.Status = "closed"
		card.Message = s.Ending.Reason()
	case !hasTab && installation.Status == api.Installing:
		card.Status = "preparing"
		card.Message = installation.Message
		card.Installation = &installation
	case !hasTab && launchFailure != nil:
		card.Status = "failed"
		card.Message = launchFailure.Error()
		if installation.Status == api.Failed {
			card.Installation = &installation
		}
	case state.Mode == control.Idle:
		card.Status = "idle"
	case hasTab || s.isDesktopRunning():
		card.Status = "active"
	default:
		card.Status = "ready"
	}
	return card
}

// TakeUnsaved reports whether the card has changed since the last call.
func (s *Session) TakeUnsaved() bool { return s.summary.isUnsaved.Swap(false) }

// MarkUnsaved has the next TakeUnsaved report true, after a save has failed.
func (s *Session) MarkUnsaved() { s.summary.isUnsaved.Store(true) }

// Status describes the session for `wheelhouse status`.
func (s *Session) Status() api.SessionStatus {
	state := s.Control.State()
	status := api.SessionStatus{
		ID:         s.ID,
		Mode:       string(state.Mode),
		Generation: state.Generation,
		LastUsed:   state.LastUsed,
		Request:    state.Request,
		Approval:   s.Approvals.FirstHeadline(),
		Policy:     s.Settings().Network.Policy,
		Clients:    s.Clients(),
		Tabs:       len(browser.Gather(s.browsers, (*browser.Context).AgentTabs)),
	}
	if paths := s.summary.screenshotPaths(); len(paths) > 0 {
		status.Screenshot = paths[len(paths)-1]
	}
	if s.Profile != "" {
		status.Profile = new(s.Profile)
	}
	return status
}
