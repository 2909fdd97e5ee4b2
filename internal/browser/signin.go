package browser

import (
	"fmt"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"time"

	"wheelhouse/internal/api"
	"wheelhouse/internal/browser/driver"
	"wheelhouse/internal/task"
)

// This file deals with HTTP authentication.

// passwordScheme matches a WWW-Authenticate header that a browser answers with a name and password.
var passwordScheme = regexp.MustCompile(`(?im)(^|,)\s*(basic|digest|ntlm|negotiate)\b`)

// offerLogin takes any user name and password out of a URL, and answers that origin's challenge with
// them until withdraw is called. The browser then remembers them. Left in the URL, they would show in
// every snapshot, and break the page's own fetches.
func (t *Tab) offerLogin(address string) (withoutLogin string, withdraw func()) {
	u, err := url.Parse(address)
	if err != nil || u.User == nil {
		return address, func() {}
	}
	password, _ := u.User.Password()
	withdraw = t.page.OfferLogin(u.Scheme+"://"+u.Host, u.User.Username(), password)
	u.User = nil
	return u.String(), withdraw
}

// A loginPrompt is a challenge that a person can answer, for as long as the tab shows its document.
type loginPrompt struct {
	api.LoginPrompt
	loader driver.LoaderID
}

func (t *Tab) loginPromptLocked() *api.LoginPrompt {
	if t.login == nil || t.login.loader != t.main.document.loader {
		return nil
	}
	return new(t.login.LoginPrompt)
}

const (
	// loginPatience is how long a person's answer waits for a slow server, which then goes on loading.
	loginPatience = time.Second
	// loginOfferTimeout is how long that server has to ask for the password.
	loginOfferTimeout = 2 * time.Minute
)

// AnswerLogin loads the page again, with a name and a password for its challenge.
func (t *Tab) AnswerLogin(call Call, id, username, password string) error {
	prompt := locked(t.context, t.loginPromptLocked)
	if prompt == nil || prompt.ID != id {
		return api.Errorf(api.ExecutionError, "that page no longer asks for a password")
	}
	withdraw := t.page.OfferLogin(prompt.Origin, username, password)
	_, err := t.Reload(call, NavigateOptions{WaitUntil: "commit", Patience: loginPatience})
	withdrawOnceAnswered := func() {
		defer withdraw()
		_, _ = t.context.waitUntil(t.context.life, loginOfferTimeout, func() bool {
			return !t.main.isLeaving() || t.gone != nil
		})
	}
	if locked(t.context, t.main.isLeaving) {
		task.Go(withdrawOnceAnswered)
	} else {
		withdraw()
	}
	if again := locked(
		t.context,
		t.loginPromptLocked,
	); again != nil &&
		again.ID != id { // the new prompt says that it was wrong
		return nil
	}
	return err
}

// noteUnauthorizedLocked takes the driver's response, because the request's copy may withhold its headers.
func (t *Tab) noteUnauthorizedLocked(r *Request, response driver.Response) {
	if response.Status != http.StatusUnauthorized {
		return
	}
	wantsPassword := passwordScheme.MatchString(response.Headers["www-authenticate"])
	if wantsPassword && t.isMainDocumentLocked(r) {
		t.login = &loginPrompt{api.LoginPrompt{ID: t.context.set.NextID("l"), Origin: driver.OriginOf(r.URL)}, r.loader}
	}
	// A page's own script often gets a 401 on purpose, to learn that nobody is signed in.
	if r.IsNavigation || wantsPassword {
		t.addSignInNoticeLocked(r, wantsPassword)
	}
}

// addSignInNoticeLocked says how to sign in. The notice holds while the frame keeps its document, and
// no later request for that URL has been let in.
func (t *Tab) addSignInNoticeLocked(r *Request, wantsPassword bool) {
	u, err := url.Parse(r.URL)
	if err != nil || r.isPrivate || t.context.isPaused() {
		return
	}
	wasLetIn := func(later *Request) bool {
		return later.URL == r.URL && later.began.After(r.began) &&
			later.Response != nil && later.Response.Status != http.StatusUnauthorized
	}
	isStillRefused := func() bool {
		f := t.frames[driver.FrameID(r.Frame)]
		return f != nil && t.showsLocked(f, r.loader) && !slices.ContainsFunc(t.network.history.items, wasLetIn)
	}
	refusal := noticef("Tab %s got HTTP 401 from %s: %s.",
		t.ID, shortURL(u.Scheme+"://"+u.Host), t.context.signInAdvice(u, wantsPassword))
	refusal.key = stateKey{"401 from " + u.Host + " in frame " + r.Frame, t}
	t.context.addNoticeLocked(refusal.while(isStillRefused))
}

func (c *Context) signInAdvice(u *url.URL, wantsPassword bool) string {
	const askPerson = "ask a person to sign in, with await agent.human.ask(reason)"
	if !wantsPassword {
		return "it wants you signed in. Use the site's sign-in page, or " + askPerson
	}
	if c.options.HasSecrets {
		return "it wants a user name and password. If agent.secrets.list() has one for it, use " +
			"await page.emulate({ httpCredentials: { username, password: secret(name) } }) and reload. If not, " + askPerson
	}
	if c.options.Managed {
		return "it wants a user name and password, which the managed policy keeps from you: " + askPerson
	}
	path := strings.ReplaceAll(u.RequestURI(), "'", "%27")
	return fmt.Sprintf("it wants a valid user name and password. If the user gave you them, use "+
		"await page.goto('%s://USER:PASSWORD@%s%s'), with each URL-encoded. If not, %s",
		u.Scheme, shortURL(u.Host), shortURL(path), askPerson)
}
