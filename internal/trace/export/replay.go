package export

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"wheelhouse/internal/api"
	"wheelhouse/internal/jscode"
)

// This file turns the actions that succeeded into the statements of a program. program.go writes those
// as a script or as a test.

// A statement is one action, or one pause, of a program.
type statement struct {
	// comment is the title of the call that the statement begins.
	comment string
	// before has what must be set up first, such as the wait for a popup that the statement opens.
	before []string
	code   string
	// askFor, if set, says what a person must do here. A test then runs code if there is any, or else pauses.
	askFor string
	// action is nil unless the statement sends input to a tab.
	action *api.Action
	// dialogAnswers are the calls that answer the dialogs which the statement opens.
	dialogAnswers []string
	page          string
}

// A replay is a program that is being put together.
type replay struct {
	isTest     bool
	statements []*statement
	// variables are all that the program declares, in order. The first is its first page.
	variables []string
	// names has the variable of each tab, context and download of the current opening.
	names  map[string]string
	counts map[string]int
	// answers has the recorded answers of each route, by the ID of the action that added it.
	answers map[int64][]api.Step
	// emulation has the options of the test's context.
	emulation []string
	// unsettled is the page that has had input since it last settled.
	unsettled string
	comment   string
	actions   int
}

const (
	firstPage = "page1"
	andThen   = ". Then: "
)

// withDistinctPasswords numbers the passwords through all the steps. The record counts them anew at each opening.
func withDistinctPasswords(steps []api.Step) []api.Step {
	numbers, opening := map[string]int{}, int64(0)
	renumbered := func(text string) string {
		return placeholder.ReplaceAllStringFunc(text, func(found string) string {
			key := fmt.Sprint(opening, found)
			if numbers[key] == 0 {
				numbers[key] = len(numbers) + 1
			}
			return fmt.Sprintf("[password %d]", numbers[key])
		})
	}
	steps = slices.Clone(steps)
	for i, step := range steps {
		if step.Kind == api.StepOpen {
			opening = step.ID
		}
		if step.Action == nil {
			continue
		}
		action := *step.Action
		action.Locator, action.From, action.Args = renumbered(action.Locator), renumbered(action.From), nil
		for _, arg := range step.Action.Args {
			action.Args = append(action.Args, renumbered(arg))
		}
		steps[i].Action, steps[i].Title = &action, renumbered(step.Title)
		if step.Kind == api.StepAnswer {
			steps[i].URL = renumbered(step.URL)
		}
	}
	return steps
}

func newReplay(steps []api.Step, isTest bool) *replay {
	steps = withDistinctPasswords(steps)
	r := &replay{
		isTest:  isTest,
		names:   map[string]string{},
		counts:  map[string]int{"page": 1},
		answers: answersByRoute(steps),
	}
	r.variables = []string{firstPage}
	reason, isDeclined := "", declinedActions(steps)
	for _, step := range steps {
		switch step.Kind {
		case api.StepOpen:
			clear(r.names)
			if step.Action != nil {
				r.addEmulation(firstPage, step.Action)
			}
		case api.StepCall:
			r.settle()
			r.comment = step.Title
		case api.StepAction:
			if step.Outcome == api.OutcomeOK && isDeclined[step.ID] {
				r.add(jscode.Comment("Left out, because a request that followed it was declined: " + step.Title))
			} else if step.Outcome == api.OutcomeOK && step.Action.On != api.OnGroup {
				r.addAction(step)
			}
		case api.StepAsk:
			reason = step.Title
		case api.StepTake:
			r.addPause(cmp.Or(reason, "A person took over here. Do what they did"), "")
			reason = ""
		case api.StepGap:
			r.addUnrepeatable("Something is missing here, because " + step.Title)
		}
	}
	r.settle()
	return r
}

// declinedActions returns the IDs of the last action before each approval that a rule asked for and that was
// declined. A click succeeds even if its request is then declined, and a program must not send that request.
func declinedActions(steps []api.Step) map[int64]bool {
	isDeclined := map[int64]bool{}
	for _, declined := range steps {
		if declined.Kind != api.StepDeclined || declined.Rule == "" {
			continue
		}
		for _, step := range slices.Backward(steps) {
			sendsInput := step.Kind == api.StepAction && step.Action.On != api.OnExpect &&
				step.Action.Method != "waitFor"
			if sendsInput && step.At <= declined.At-declined.DurationMs {
				isDeclined[step.ID] = true
				break
			}
		}
	}
	return isDeclined
}

// answersByRoute gives each answer to the newest route before it that has its key.
func answersByRoute(steps []api.Step) map[int64][]api.Step {
	answers, newest := map[int64][]api.Step{}, map[string]int64{}
	for _, step := range steps {
		if step.Kind == api.StepAction && step.Action.Route != "" {
			newest[step.Action.Route] = step.ID
		} else if step.Kind == api.StepAnswer {
			route := newest[step.Action.Route]
			answers[route] = append(answers[route], step)
		}
	}
	return answers
}

func (r *replay) add(code string) *statement {
	added := &statement{comment: r.comment, code: code}
	r.statements = append(r.statements, added)
	r.comment = ""
	return added
}

func (r *replay) last() *statement {
	if len(r.statements) == 0 {
		return &statement{}
	}
	return r.statements[len(r.statements)-1]
}

// addPause asks for a person. Requests that follow each other become one, which names them all.
func (r *replay) addPause(askFor, testCode string) {
	r.settle()
	last := r.last()
	switch {
	case last.askFor == "" || r.isTest && (last.code == "") != (testCode == ""):
		r.add(testCode).askFor = askFor
	case strings.Contains(last.askFor, askFor):
	case len(last.askFor)+len(askFor) < maxReasonChars-len(andThen):
		last.askFor += andThen + askFor
	default:
		r.add(testCode).askFor = askFor
	}
}

// addUnrepeatable stops a test, which would otherwise pass without having done it all.
func (r *replay) addUnrepeatable(what string) {
	r.addPause(what, "throw "+jscode.Call("new Error", what)+";")
}

func (r *replay) settle() {
	if r.unsettled != "" {
		r.statements = append(r.statements, &statement{code: "await settle(" + r.unsettled + ");"})
		r.unsettled = ""
	}
}

func (r *replay) newVariable(kind string) string {
	r.counts[kind]++
	name := fmt.Sprint(kind, r.counts[kind])
	r.variables = append(r.variables, name)
	return name
}

func (r *replay) contextOf(a *api.Action) string {
	return cmp.Or(r.names[a.Context], firstPage+".context()")
}

// causeOf returns the statement whose input to a tab came last before a time, or nil if a person may
// have been the cause.
func (r *replay) causeOf(tab string, at int64) *statement {
	for _, s := range slices.Backward(r.statements) {
		if s.action != nil && s.action.Tab == tab && s.action.BeganAt <= at {
			return s
		}
		if s.askFor != "" {
			break
		}
	}
	return nil
}

// pageOf returns the variable of an action's tab, after adding what opens that tab if it is new.
func (r *replay) pageOf(a *api.Action) string {
	if name := r.names[a.Tab]; name != "" {
		return name
	}
	hasPaused := slices.ContainsFunc(r.statements, func(s *statement) bool { return s.askFor != "" })
	cause := r.causeOf(a.Opener, a.TabOpenedAt)
	isAtAnAddress := a.Method != "goto" && strings.HasPrefix(a.From, "http")
	name := firstPage
	if a.Context != "" || slices.Contains(slices.Collect(maps.Values(r.names)), firstPage) {
		name = r.newVariable("page")
	}
	r.names[a.Tab] = name
	switch {
	case name == firstPage:
	case cause != nil:
		opened := r.newVariable("popup")
		cause.before = append(cause.before, fmt.Sprintf("%s = %s.waitForEvent('popup');", opened, cause.page))
		r.add(fmt.Sprintf("%s = await %s;", name, opened))
		return name
	case hasPaused && isAtAnAddress:
		r.add(fmt.Sprintf("%s = %s.pages().at(-1);", name, r.contextOf(a)))
	default:
		r.add(fmt.Sprintf("%s = await %s.newPage();", name, r.contextOf(a)))
	}
	if isAtAnAddress && !hasPaused {
		r.add("await " + jscode.Call(name+".goto", a.From) + ";")
	}
	return name
}

var (
	placeholder = regexp.MustCompile(`\[password (\d+)\]`)
	// leavingMethods would cut off what the page is still sending.
	leavingMethods = []string{"goto", "reload", "goBack", "goForward", "close"}
	inputMethod    = regexp.MustCompile(
		`(?i)click|check|tap|press|type|fill|select|drag|drop|Files|mouse\.up|insertText`,
	)
)

func (r *replay) addAction(step api.Step) {
	a := r.withAnswers(step)
	switch {
	case a.IsOptional && a.Unrepeatable != "":
		r.add(jscode.Comment("Left out, because " + a.Unrepeatable + ": " + step.Title))
		return
	case a.Unrepeatable != "":
		r.addUnrepeatable("This cannot be repeated, because " + a.Unrepeatable + ": " + step.Title)
		return
	}
	r.actions++
	if slices.Contains(leavingMethods, a.Method) {
		r.settle()
	}
	switch a.On {
	case api.OnBrowser:
		r.names[a.Context] = r.newVariable("context")
		r.addCode(r.names[a.Context]+" = await "+a.Code("browser")+";", step)
	case api.OnContext:
		r.addCode("await "+a.Code(r.contextOf(a))+";", step)
	case api.OnDialog, api.OnFileChooser, api.OnDownload:
		r.addAnswerToEvent(step)
	default:
		r.addPageAction(a, step)
	}
}

func (r *replay) addPageAction(a *api.Action, step api.Step) {
	page := r.pageOf(a)
	if a.Method == "emulate" {
		r.addEmulation(page, a)
		return
	}
	// A locator inside another starts at "page", and quoted text may say anything.
	code := replaceOutsideStrings(a.Code("page"), "page", page)
	added := r.addCode("await "+code+";", step)
	if a.On == api.OnPage && a.Method != "waitFor" {
		added.action, added.page = a, page
	}
	if a.On == api.OnPage && inputMethod.MatchString(a.Method) && added.askFor == "" {
		r.unsettled = page
	}
}

// replaceOutsideStrings renames a variable.
func replaceOutsideStrings(code, from, to string) string {
	stringOrName := regexp.MustCompile(`'(?:[^'\\]|\\.)*'|\b` + from + `\b:?`)
	return stringOrName.ReplaceAllStringFunc(code, func(found string) string {
		if found == from {
			return to
		}
		return found
	})
}

// addCode adds a statement. In a script, one with a password in it is left to a person.
func (r *replay) addCode(code string, step api.Step) *statement {
	if r.isTest || !placeholder.MatchString(code) {
		return r.add(code)
	}
	askFor := "Do this, with the real password: " + step.Title
	if a := step.Action; a.On == api.OnExpect {
		return r.add(jscode.Comment("Left out, because it has a password: " + step.Title))
	} else if a.Method == "fill" || a.Method == "pressSequentially" {
		askFor = "Type the password into " + a.Locator + ", and hand back without sending the form"
	}
	r.addPause(askFor, "")
	return r.last()
}

// addEmulation uses page.emulate in a script. Playwright can emulate only from the start of a test.
func (r *replay) addEmulation(page string, a *api.Action) {
	hasBegun := slices.ContainsFunc(r.statements, func(s *statement) bool { return s.action != nil })
	switch {
	case !r.isTest:
		r.addCode("await "+a.Code(page)+";", api.Step{Title: "page.emulate()", Action: a})
	case hasBegun || page != firstPage:
		r.addUnrepeatable("Playwright cannot emulate another device in the middle of a test")
	default:
		r.emulation = append(r.emulation, a.Args...)
	}
}

// addAnswerToEvent deals with a dialog, a file picker or a download. Playwright must be listening before
// the action that causes it.
func (r *replay) addAnswerToEvent(step api.Step) {
	a := step.Action
	cause := r.causeOf(a.Tab, a.EventAt)
	switch {
	case cause == nil || cause.askFor != "":
		r.add(jscode.Comment("Left out, because no action of the agent's led to it: " + step.Title))
	case a.On == api.OnDialog && (r.isTest || !placeholder.MatchString(step.Title)):
		cause.dialogAnswers = append(cause.dialogAnswers, "(dialog) => "+a.Code("dialog"))
	case a.On == api.OnDialog:
		r.addUnrepeatable("Answer the dialog, with the real password: " + step.Title)
	default:
		key := fmt.Sprint(a.On, a.EventAt)
		if r.names[key] == "" {
			r.names[key] = r.newVariable(a.On)
			event := map[string]string{api.OnFileChooser: "filechooser", api.OnDownload: "download"}[a.On]
			cause.before = append(
				cause.before,
				fmt.Sprintf("%s = %s.waitForEvent('%s');", r.names[key], cause.page, event),
			)
		}
		added := r.addCode("await "+a.Code("(await "+r.names[key]+")")+";", step)
		if a.On == api.OnFileChooser {
			added.action, added.page, r.unsettled = a, cause.page, cause.page
		}
	}
}

// withAnswers gives a route, as its function, the answers that the agent's own function gave.
func (r *replay) withAnswers(step api.Step) *api.Action {
	a := *step.Action
	if a.Route == "" || len(a.Args) == 0 {
		return &a
	}
	var answers []string
	for _, answer := range r.answers[step.ID] {
		a.Unrepeatable = cmp.Or(a.Unrepeatable, answer.Action.Unrepeatable)
		line := fmt.Sprintf(
			"\n  [%s, %s, (route) => %s],",
			jscode.String(answer.Title),
			jscode.String(answer.URL),
			answer.Action.Code("route"),
		)
		answers = append(answers, line)
	}
	a.Args = slices.Insert(slices.Clone(a.Args), 1, "answerWith(["+strings.Join(answers, "")+"\n])")
	return &a
}
