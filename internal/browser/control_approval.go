package browser

import (
	"context"
	"crypto/sha256"
	"regexp"
	"time"

	"wheelhouse/internal/api"
	"wheelhouse/internal/approval"
	"wheelhouse/internal/browser/driver"
	"wheelhouse/internal/browser/injected"
)

// This file makes input wait for a person's approval if it would activate a control that a --confirm rule names.
// Every press and every key that can activate a control passes here just before it is sent, whichever command
// it comes from.

// approvalPictureTimeout bounds the picture that goes with an approval, which is asked for without one after that.
const approvalPictureTimeout = 2 * time.Second

type activationParams struct {
	// Point is set for a press. Otherwise Key is "Enter", " ", or the character of an access key.
	Point *Point `json:"point"`
	Key   string `json:"key"`
	// IsShortcut is set if Control or Meta is held.
	IsShortcut bool `json:"isShortcut"`
}

// An activation is what one document says of a press or a key. If Frame is set, the input goes into that.
type activation struct {
	Controls []activatedControl `json:"controls"`
	// Fields has the values and the text that go with the controls.
	Fields string          `json:"fields"`
	Frame  *activatedFrame `json:"frame,omitzero"`
}

type activatedControl struct {
	Number int      `json:"number"`
	Names  []string `json:"names"`
	Box    Box      `json:"box"`
}

type activatedFrame struct {
	Number int `json:"number"`
	// Corner is where its viewport begins, and Inside is the point of the press in that.
	Corner Point  `json:"corner"`
	Inside *Point `json:"inside"`
}

var (
	opActivation          = injected.NewOp[activationParams, activation]("activation")
	opActivationOfElement = injected.NewElementOp[injected.None, activation]("activationOfElement")
)

// A controlKey identifies what one approval covers. If any of it changes, a person is asked again.
type controlKey struct {
	element
	name, url string
	fields    [sha256.Size]byte
}

// A heldControl is a control that a rule names.
type heldControl struct {
	key  controlKey
	rule *approval.Rule
	// box is in the tab's viewport.
	box Box
}

func (t *Tab) holdsControls(call Call) bool {
	return !call.isByPerson() && t.context.rules().HoldControls()
}

// heldControlIn returns nil if no rule names any of the activation's controls. An admin's rule for any of them
// comes before a client's, which the client could answer itself.
func (t *Tab) heldControlIn(ec *executionContext, found activation, corner Point) (held *heldControl) {
	for _, control := range found.Controls {
		rule, name := t.context.rules().ForControl(control.Names)
		if rule != nil && (held == nil || rule.IsAdmin && !held.rule.IsAdmin) {
			key := controlKey{element{ec, control.Number}, name, t.Info().URL, sha256.Sum256([]byte(found.Fields))}
			control.Box.X, control.Box.Y = control.Box.X+corner.X, control.Box.Y+corner.Y
			held = &heldControl{key, rule, control.Box}
		}
	}
	return held
}

// findHeldControl follows a press or a key down through the frames. It fails if it cannot see where that ends.
func (t *Tab) findHeldControl(call Call, params activationParams) (*heldControl, error) {
	f, corner := t.main, Point{}
	for range maxFrameDepth + 1 {
		ec, err := t.isolatedContext(call, f)
		if err == nil {
			_, err = ec.findClosedShadowRoots(call)
		}
		if err != nil {
			return nil, err
		}
		found, err := run(call, ec, opActivation, params)
		if err != nil || found.Frame == nil {
			return t.heldControlIn(ec, found, corner), err
		}
		f, err = ec.frameInside(call, found.Frame.Number)
		if f == nil { // an element with no document has no controls
			return nil, err
		}
		corner = Point{X: corner.X + found.Frame.Corner.X, Y: corner.Y + found.Frame.Corner.Y}
		params.Point = found.Frame.Inside
	}
	return nil, api.Errorf(api.ExecutionError, "the frames are nested too deep to check the input against --confirm")
}

// requireApproval waits for a person's yes to one activation of a control.
func (t *Tab) requireApproval(call Call, held *heldControl) error {
	c := t.context
	question := approval.ControlQuestion(held.rule, held.key.name, held.key)
	question.URL = held.key.url
	question.IsGone = func() bool {
		ec := held.key.context
		return locked(c, func() bool { return t.contexts[ec.world] != ec })
	}
	if !c.options.Approvals.Has(held.key) {
		briefly, cancel := context.WithTimeout(call, approvalPictureTimeout)
		question.Picture, _ = t.page.NextFrame(briefly) // the panel has the live view too
		cancel()
	}
	if size := t.Info().Viewport; question.Picture != nil {
		width, height, box := float64(size.Width), float64(size.Height), held.box
		question.Mark = &api.Mark{
			X:      box.X / width,
			Y:      box.Y / height,
			Width:  box.Width / width,
			Height: box.Height / height,
		}
	}
	outcome, err := c.options.Approvals.Require(call, question)
	if err == nil && outcome.Note != "" {
		t.Notify(call, "A person approved the action, with the note %q.", outcome.Note)
	}
	return err
}

// mayActivate is called just before a press or a key is sent. If that would activate a control which a rule
// names, it waits for a person's yes. If it reports false, err says why, and the input must not be sent.
//
// isRelease is set for the release of what was pressed before, which the same yes covers.
func (in *inputSequence) mayActivate(params activationParams, isRelease bool) bool {
	t := in.tab
	if !t.holdsControls(in.call) {
		return true
	}
	in.flush()
	var pressed, approved element
	t.changeInputState(func(s *inputState) { pressed, s.approvedControl = s.approvedControl, element{} })
	var yes *controlKey
	for !in.hasFailed() {
		var held *heldControl
		held, in.err = t.findHeldControl(in.call, params)
		switch {
		case in.err != nil:
		case held == nil && yes != nil:
			in.err = api.Errorf(api.ExecutionError, "nothing was done, because the page changed while the approval "+
				"was waiting. Look at the page, and repeat the action, which asks again")
		case held == nil || isRelease && held.key.element == pressed:
			return true
		case yes != nil && *yes == held.key:
			if !isRelease {
				approved = held.key.element
			}
			t.changeInputState(func(s *inputState) { s.approvedControl = approved })
			return true
		default: // the loop looks again afterwards, since the page may have changed during the wait
			in.err, yes = t.requireApproval(in.call, held), &held.key
		}
	}
	return false
}

// mayPressKey is mayActivate for a key. Most keys can activate nothing.
func (in *inputSequence) mayPressKey(k *key, isRelease bool) bool {
	held := in.tab.inputState().modifiers
	params := activationParams{Key: k.key, IsShortcut: held&(driver.Control|driver.Meta) != 0}
	isAccessKey := held&driver.Alt != 0 && k.modifier == 0
	return k.key != "Enter" && k.key != " " && !isAccessKey || in.mayActivate(params, isRelease)
}

// scriptedActivation matches a script that seems to click or to submit. It is no barrier to one that hides that.
var scriptedActivation = regexp.MustCompile(`\.(click|submit|requestSubmit)\s*\(|(Mouse|Pointer|Keyboard|Submit)Event`)

// checkScriptedActivation keeps a model from going round a rule by habit. A script on one element is held as a
// click on that element would be. For any other there is no telling what it clicks, so it is refused.
func (t *Tab) checkScriptedActivation(call Call, q Query, script Script) error {
	if !t.holdsControls(call) || !scriptedActivation.MatchString(script.Source) {
		return nil
	}
	if script.Subject != "one" {
		return api.Errorf(api.CapabilityUnsupported, "the script did not run: it seems to click or to submit, and "+
			"this session has a --confirm rule for controls. Use locator.click() or locator.press()")
	}
	var held *heldControl
	err := t.retry(call, q, "find", func(call Call, l *resolvedLocator) error {
		found, err := runOn(call, l, opActivationOfElement, injected.None{})
		held = t.heldControlIn(l.executionContext, found, Point{})
		return err
	})
	if err != nil || held == nil {
		return err
	}
	return t.requireApproval(call, held)
}

// checkToolCall holds a page's WebMCP tool as it would a control of the same name.
func (t *Tab) checkToolCall(call Call, request ToolCall) error {
	rule, name := t.context.rules().ForControl([]string{request.Name})
	if rule == nil || call.isByPerson() {
		return nil
	}
	type toolKey struct{ tab, url, frame, name, input string }
	url := t.Info().URL
	question := approval.ControlQuestion(rule, name, toolKey{t.ID, url, request.Frame, name, string(request.Input)})
	question.URL, question.Fields = url, []api.ApprovalField{{Value: string(request.Input)}}
	question.IsGone = func() bool { return t.goneError() != nil || t.Info().URL != url }
	_, err := t.context.options.Approvals.Require(call, question)
	if err == nil && t.Info().URL != url {
		return api.Errorf(api.Declined, "the tool was not called, because %s", approval.WhyGone)
	}
	return err
}
