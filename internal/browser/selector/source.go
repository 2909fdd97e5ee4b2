package selector

import (
	"fmt"
	"strings"

	"wheelhouse/internal/jscode"
)

// getters has the method of Playwright's that finds elements by each attribute.
var getters = map[string]string{"placeholder": "getByPlaceholder", "alt": "getByAltText", "title": "getByTitle"}

// Source returns the calls of Playwright's that build a locator, such as "getByRole('button').first()".
// A locator inside another starts at the variable "page". Steps that name a ref have no source.
func Source(steps []Step) (string, error) {
	var calls []string
	for i := 0; i < len(steps); i++ {
		step, options := steps[i], jscode.Object{}
		if i+1 < len(steps) && steps[i+1].Kind == Description && steps[i+1].Match != nil {
			i++
			options["description"] = steps[i].Match.value(options)
		}
		call, err := sourceOfStep(step, options)
		if err != nil {
			return "", err
		}
		calls = append(calls, call)
	}
	return strings.Join(calls, "."), nil
}

// value returns the text or the regular expression to match, and sets the option exact if that is needed.
func (m *Match) value(options jscode.Object) any {
	if m == nil {
		return ""
	}
	if m.Mode == Pattern {
		return jscode.RegExp(m.Text, m.Flags)
	}
	if m.Mode == Equals {
		options["exact"] = true
	}
	return m.Text
}

func sourceOfStep(step Step, options jscode.Object) (string, error) {
	switch step.Kind {
	case Unparsed:
		return jscode.Call("locator", step.Value), nil
	case Text:
		return jscode.Call("getByText", step.Match.value(options), options), nil
	case Label:
		return jscode.Call("getByLabel", step.Match.value(options), options), nil
	case Role:
		for name, value := range step.States {
			options[name] = value
		}
		if step.Match != nil {
			options["name"] = step.Match.value(options)
		}
		return jscode.Call("getByRole", step.Value, options), nil
	case Attribute:
		return sourceOfAttribute(step, options)
	case Nth:
		switch step.Index {
		case 0:
			return "first()", nil
		case -1:
			return "last()", nil
		}
		return jscode.Call("nth", step.Index), nil
	case HasText, HasNotText:
		return jscode.Call("filter", jscode.Object{step.Kind: step.Match.value(options)}), nil
	case Visible:
		return jscode.Call("filter", jscode.Object{"visible": step.Value == "true"}), nil
	case EnterFrame:
		return "contentFrame()", nil
	case Has, HasNot, And, Or, Within:
		return sourceOfNested(step)
	}
	return "", fmt.Errorf("a locator's step %.40q has no form in Playwright", step.Kind)
}

func sourceOfAttribute(step Step, options jscode.Object) (string, error) {
	value := step.Match.value(options)
	text, isText := value.(string)
	switch {
	case getters[step.Value] != "":
		return jscode.Call(getters[step.Value], value, options), nil
	case step.Value == "data-testid":
		return jscode.Call("getByTestId", value), nil
	case isText: // CSS needs no setting for another attribute of test ids
		quoted := strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\a `).Replace(text)
		return jscode.Call("locator", fmt.Sprintf(`[%s="%s"]`, step.Value, quoted)), nil
	}
	return "", fmt.Errorf("a pattern for the attribute %.40q has no form in Playwright", step.Value)
}

func sourceOfNested(step Step) (string, error) {
	source, err := Source(step.Steps)
	inner := jscode.Raw("page." + source)
	switch step.Kind {
	case Has, HasNot:
		return jscode.Call("filter", jscode.Object{step.Kind: inner}), err
	case Within:
		return jscode.Call("locator", inner), err
	}
	return jscode.Call(step.Kind, inner), err
}
