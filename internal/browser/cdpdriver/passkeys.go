package cdpdriver

// This file gives the pages of a profile one set of passkeys. CDP's virtual authenticator belongs to a single
// page, so each page gets its own, and every change in one is copied to the others and to the store.

import (
	"encoding/json"
	"maps"
	"slices"
	"sync"

	protocol "github.com/chromedp/cdproto/cdp"

	"wheelhouse/internal/cdp"
)

// maxPasskeys bounds those of one profile. Any more last only as long as their page.
const maxPasskeys = 200

// A passkey is a WebAuthn.Credential of CDP's. Its JSON is stored, so the names must not change.
type passkey struct {
	ID                string `json:"credentialId"`
	IsResident        bool   `json:"isResidentCredential"`
	RelyingParty      string `json:"rpId"`
	PrivateKey        string `json:"privateKey"`
	UserHandle        string `json:"userHandle,omitzero"`
	SignCount         int64  `json:"signCount"`
	UserName          string `json:"userName,omitzero"`
	UserDisplayName   string `json:"userDisplayName,omitzero"`
	BackupEligibility bool   `json:"backupEligibility,omitzero"`
	BackupState       bool   `json:"backupState,omitzero"`
}

type passkeyMessage struct {
	AuthenticatorID string  `json:"authenticatorId"`
	Passkey         passkey `json:"credential,omitzero"`
	PasskeyID       string  `json:"credentialId,omitzero"`
}

var (
	enableWebAuthn   = protocol.Command[map[string]any, struct{}]{Method: "WebAuthn.enable"}
	addAuthenticator = protocol.Command[map[string]any, passkeyMessage]{Method: "WebAuthn.addVirtualAuthenticator"}
	addPasskey       = protocol.Command[passkeyMessage, struct{}]{Method: "WebAuthn.addCredential"}
	removePasskey    = protocol.Command[passkeyMessage, struct{}]{Method: "WebAuthn.removeCredential"}
)

// authenticatorOptions describe one that is built into the device, and that needs nobody's touch.
var authenticatorOptions = map[string]any{
	"protocol": "ctap2", "ctap2Version": "ctap2_1", "transport": "internal",
	"hasResidentKey": true, "hasUserVerification": true, "isUserVerified": true, "automaticPresenceSimulation": true,
}

type passkeys struct {
	// mu guards the fields below. It is held during a save, so that saves keep their order.
	mu sync.Mutex
	// save is nil until EnablePasskeys.
	save           func(json.RawMessage)
	all            []passkey
	authenticators map[*page]*authenticator
}

// An authenticator is that of one page.
type authenticator struct {
	id string
	// removals counts, by passkey, our own removals whose event has not come. Chromium sends the same event for
	// those as for a passkey that a site has had deleted.
	removals map[string]int
}

// EnablePasskeys gives each page that opens in the profile from now on an authenticator. saved is what save was
// last given, or nil.
func (b *Browser) EnablePasskeys(saved json.RawMessage, save func(json.RawMessage)) error {
	keys := &b.passkeys
	keys.mu.Lock()
	defer keys.mu.Unlock()
	if saved != nil {
		if err := json.Unmarshal(saved, &keys.all); err != nil {
			return err
		}
	}
	keys.save, keys.authenticators = save, map[*page]*authenticator{}
	return nil
}

// addAuthenticator is called as a page starts.
func (p *page) addAuthenticator() {
	keys := &p.browser.passkeys
	keys.mu.Lock()
	isEnabled := keys.save != nil
	keys.mu.Unlock()
	if !isEnabled || !p.context.options.InProfile {
		return
	}
	for _, name := range []string{"Added", "Asserted", "Updated", "Deleted"} {
		event := protocol.Event[passkeyMessage]{Method: "WebAuthn.credential" + name}
		cdp.On(p.session, event, func(e *passkeyMessage) { keys.onChange(p, e) })
	}
	cdp.Send(p.session, enableWebAuthn, map[string]any{"enableUI": false}).Forget()
	cdp.Then(p.session, addAuthenticator, map[string]any{"options": authenticatorOptions}, func(added passkeyMessage) {
		keys.mu.Lock()
		defer keys.mu.Unlock()
		keys.authenticators[p] = &authenticator{added.AuthenticatorID, map[string]int{}}
		for _, key := range keys.all {
			cdp.Send(
				p.session,
				addPasskey,
				passkeyMessage{AuthenticatorID: added.AuthenticatorID, Passkey: key},
			).Forget()
		}
	})
}

func (keys *passkeys) forgetPage(p *page) {
	keys.mu.Lock()
	defer keys.mu.Unlock()
	delete(keys.authenticators, p)
}

// onChange takes a passkey that a page has added, used, renamed or deleted. A use raises its counter, which a site
// expects never to fall.
func (keys *passkeys) onChange(from *page, e *passkeyMessage) {
	keys.mu.Lock()
	defer keys.mu.Unlock()
	changed, isDeleted := e.Passkey, e.Passkey.ID == ""
	own := keys.authenticators[from]
	if own == nil {
		return
	}
	if isDeleted && own.removals[e.PasskeyID] > 0 {
		own.removals[e.PasskeyID]--
		return
	}
	// An authenticator keeps one discoverable passkey for each user of a site.
	isReplaced := func(old passkey) bool {
		isSameUser := old.IsResident && changed.IsResident &&
			old.RelyingParty == changed.RelyingParty && old.UserHandle == changed.UserHandle
		return old.ID == changed.ID || old.ID == e.PasskeyID || isSameUser
	}
	kept := slices.DeleteFunc(slices.Clone(keys.all), isReplaced)
	if len(kept) >= maxPasskeys {
		return
	}
	others := maps.Clone(keys.authenticators)
	delete(others, from)
	for p, other := range others {
		for _, old := range keys.all {
			if isReplaced(old) {
				other.removals[old.ID]++
				cdp.Send(
					p.session,
					removePasskey,
					passkeyMessage{AuthenticatorID: other.id, PasskeyID: old.ID},
				).Forget()
			}
		}
		if !isDeleted {
			cdp.Send(p.session, addPasskey, passkeyMessage{AuthenticatorID: other.id, Passkey: changed}).Forget()
		}
	}
	keys.all = kept
	if !isDeleted {
		keys.all = append(keys.all, changed)
	}
	encoded, _ := json.Marshal(keys.all) // plain data cannot fail
	keys.save(encoded)
}
