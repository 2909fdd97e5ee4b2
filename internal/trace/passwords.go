package trace

import (
	"encoding/json"
	"fmt"
	"net/url"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"wheelhouse/internal/api"
	"wheelhouse/internal/jscode"
)

// This file keeps passwords out of the record. Each is replaced by a placeholder, such as "[password 1]",
// in every step of the session. The passwords themselves are only ever in memory.

const (
	// maxPasswords bounds those that are remembered. The oldest is forgotten first.
	maxPasswords = 100
	// maxPasswordBytes is how much of a longer text is looked for.
	maxPasswordBytes = 4096
	// minBareLength is that of the shortest password that is replaced outside quotes too.
	minBareLength = 4
	// maxRedactedAgain bounds the earlier steps that are searched for a new password.
	maxRedactedAgain = api.MaxStepsInPage
	keyPlaceholder   = "[a key of a password]"
)

// A passwords value never changes. The zero value has none.
type passwords struct {
	// version counts all that have been added, and so is the number of the last.
	version  int
	newest   []string
	replacer *strings.Replacer
}

// with returns the passwords and one more. The Enter that may end a typed text is no part of it.
func (p passwords) with(password string) passwords {
	password = strings.TrimRight(password[:min(len(password), maxPasswordBytes)], "\r\n")
	if password == "" || slices.Contains(p.newest, password) {
		return p
	}
	p.version++
	p.newest = append(slices.Clone(p.newest[max(0, len(p.newest)+1-maxPasswords):]), password)

	var pairs [][2]string
	for i, each := range p.newest {
		placeholder := fmt.Sprintf("[password %d]", p.version-len(p.newest)+1+i)
		pairs = append(pairs, [2]string{placeholder, placeholder}) // a password may be a part of this text
		for _, form := range formsOf(each) {
			if utf8.RuneCountInString(each) >= minBareLength {
				pairs = append(pairs, [2]string{form, placeholder})
				continue
			}
			for _, quote := range []string{`'`, `"`, "`"} {
				pairs = append(pairs, [2]string{quote + form + quote, quote + placeholder + quote})
			}
		}
	}
	// The longest comes first, since one password may begin with another.
	slices.SortStableFunc(pairs, func(a, b [2]string) int { return len(b[0]) - len(a[0]) })
	var oldAndNew []string
	for _, pair := range pairs {
		oldAndNew = append(oldAndNew, pair[:]...)
	}
	p.replacer = strings.NewReplacer(oldAndNew...)
	return p
}

// formsOf returns a password as it is, and as it is written in JavaScript, in JSON and in a URL.
func formsOf(password string) []string {
	withoutQuotes := func(quoted string) string { return quoted[1 : len(quoted)-1] }
	asJSON, _ := json.Marshal(password) // a string cannot fail
	inDoubleQuotes := withoutQuotes(strconv.Quote(password))
	inQuery := url.QueryEscape(password)
	// JavaScript's encodeURIComponent, and a browser's forms, leave some characters that Go escapes.
	component := strings.NewReplacer("+", "%20", "%21", "!", "%27", "'", "%28", "(", "%29", ")", "%2A", "*")
	form := strings.NewReplacer("%2A", "*", "~", "%7E")
	inTemplate := strings.NewReplacer(`\`, `\\`, "`", "\\`", "${", `\${`)
	return []string{
		password, jscode.Escape(password), inDoubleQuotes, withoutQuotes(string(asJSON)), inTemplate.Replace(password),
		jscode.Escape(inDoubleQuotes), jscode.Escape(jscode.Escape(password)),
		inQuery, component.Replace(inQuery), form.Replace(inQuery), url.PathEscape(password),
		strings.TrimPrefix(url.UserPassword("", password).String(), ":"),
	}
}

func (p passwords) redactStep(step api.Step) api.Step {
	if p.replacer == nil {
		return step
	}
	return redactStep(step, p.replacer.Replace)
}

// redactStep applies redact to each text of a step.
func redactStep(step api.Step, redact func(string) string) api.Step {
	for _, text := range []*string{&step.Title, &step.Code, &step.Result, &step.URL} {
		*text = redact(*text)
	}
	if step.Action == nil {
		return step
	}
	action := *step.Action
	action.From, action.Route = redact(action.From), redact(action.Route)
	action.Locator = redactCode(action.Locator, redact)
	action.Args = slices.Clone(action.Args)
	for i, arg := range action.Args {
		action.Args[i] = redactCode(arg, redact)
	}
	step.Action = &action
	return step
}

// redactCode redacts the text of each string, so that it cannot change where a string ends.
func redactCode(source string, redact func(string) string) string {
	return jscode.ReplaceInStrings(source, func(literal string) string {
		text := jscode.Text(literal)
		inQuotes := redact("`" + text + "`")
		if len(inQuotes) > 1 && strings.HasPrefix(inQuotes, "`") && strings.HasSuffix(inQuotes, "`") {
			return jscode.String(inQuotes[1 : len(inQuotes)-1])
		}
		return jscode.String(redact(text))
	})
}

// redactEarlierSteps looks for a new password in the steps that are stored already. An earlier cell may
// have put it in a variable, or have failed before it reached the field. It needs r.writing held.
func (r *Recorder) redactEarlierSteps(known passwords) {
	steps := r.options.Store
	var changed []api.Step
	var err error
	for query := (api.StepQuery{Everything: true, Limit: maxRedactedAgain}); query.Limit > 0; {
		var earlier api.StepPage
		earlier, err = steps.Read(r.options.Session, query)
		for _, step := range earlier.Steps {
			if redacted := known.redactStep(step); !reflect.DeepEqual(redacted, step) {
				changed = append(changed, redacted)
			}
		}
		if err != nil || !earlier.More {
			break
		}
		query.Before, query.Limit = earlier.Steps[0].ID, query.Limit-len(earlier.Steps)
	}
	if len(changed) > 0 {
		err = steps.Save(r.options.Session, changed...)
		steps.EraseOldVersions()
	}
	if err == nil {
		r.redactedVersion = known.version
	}
}
