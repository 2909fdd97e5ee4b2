package browser

import (
	"regexp"
	"strconv"

	"wheelhouse/internal/browser/injected"
)

// This file has ZCode's two flat views of the main frame. injected/visible-dom.ts describes them.

// A Probe asks for the elements at a point.
type Probe struct {
	X                      float64 `json:"x"`
	Y                      float64 `json:"y"`
	IncludeNonInteractable bool    `json:"includeNonInteractable,omitzero"`
}

var (
	opVisibleDOM = injected.NewOp[injected.None, string]("visibleDom")
	opElementsAt = injected.NewOp[Probe, string]("elementsAt")
)

// numberInJSON matches an element's number between numberStart and numberEnd, as JSON escapes those.
var numberInJSON = regexp.MustCompile(`\\u0001(\d+)\\u0002`)

// VisibleDOM returns the JSON of the elements that can be seen.
func (t *Tab) VisibleDOM(call Call) (string, error) {
	return scan(call, t, opVisibleDOM, injected.None{})
}

// ElementsAt returns the JSON of the elements at a point.
func (t *Tab) ElementsAt(call Call, probe Probe) (string, error) {
	return scan(call, t, opElementsAt, probe)
}

func scan[P any](call Call, t *Tab, op injected.Op[P, string], params P) (text string, err error) {
	err = t.retryInFrame(call, Query{}, "read", func(call Call, l *resolvedLocator) error {
		if _, err := l.findClosedShadowRoots(call); err != nil {
			return err
		}
		withNumbers, err := run(call.withResponseTimeout(snapshotTimeout), l.executionContext, op, params)
		text = numberInJSON.ReplaceAllStringFunc(withNumbers, func(match string) string {
			number, _ := strconv.Atoi(numberInJSON.FindStringSubmatch(match)[1]) // the pattern allows only digits
			return l.refOf(number)
		})
		return err
	})
	return text, err
}
