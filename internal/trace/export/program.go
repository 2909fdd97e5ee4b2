package export

import (
	"context"
	"crypto/sha256"
	_ "embed"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"
	"time"

	"golang.org/x/tools/txtar"

	"wheelhouse/internal/api"
	"wheelhouse/internal/jscode"
	"wheelhouse/internal/textutil"
)

// This file writes a replay as a script for `wheelhouse js --file`, or as a test for @playwright/test.

//go:embed helpers.txtar
var helperFiles []byte

// maxReasonChars is the most that agent.human.ask takes.
const maxReasonChars = 500

// helpersFor returns the definition of each helper that the body of a program calls.
func helpersFor(body, kind string) (definitions string) {
	code := jscode.ReplaceInStrings(body, func(string) string { return "''" })
	for _, file := range txtar.Parse(helperFiles).Files {
		if name := strings.TrimPrefix(file.Name, kind+" "); strings.Contains(code, name+"(") {
			definitions += "\n" + string(file.Data)
		}
	}
	return definitions
}

// stepsToRepeat returns the last opening of the session that has an action, or all of them.
func stepsToRepeat(record Record) (steps []api.Step, heading []string, err error) {
	isAction := func(step api.Step) bool { return step.Kind == api.StepAction && step.Outcome == api.OutcomeOK }
	isOpening := func(step api.Step) bool { return step.Kind == api.StepOpen }
	steps = record.Steps
	if !slices.ContainsFunc(steps, isAction) {
		return nil, nil, api.Errorf(api.InvalidArgument,
			"the record of session %.300q has no action that succeeded, so there is nothing to repeat", record.Session)
	}
	start, end := 0, len(steps)
	for i, step := range slices.Backward(steps) {
		if record.AllOpenings || !isOpening(step) {
			continue
		}
		if slices.ContainsFunc(steps[i:end], isAction) {
			start = i
			break
		}
		end = i
	}
	heading = []string{fmt.Sprintf("What the agent did in the session %s, from %s UTC.",
		record.Session, time.UnixMilli(steps[start].At).UTC().Format(time.DateTime))}
	if slices.ContainsFunc(steps[:start], isAction) {
		heading = append(
			heading,
			"The session closed before that. `wheelhouse trace export --all` includes the earlier actions.",
		)
	}
	if !isOpening(steps[start]) {
		heading = append(heading, "The start of the record is gone, so the first actions may be missing.")
	}
	if slices.ContainsFunc(steps[start:end], func(step api.Step) bool { return step.Rule != "" }) {
		heading = append(heading, "The session had --confirm rules. Without them, nobody is asked before an action.")
	}
	return steps[start:end], append(heading, record.omissions()...), nil
}

func commentsOf(lines ...string) (text string) {
	for _, line := range lines {
		text += jscode.Comment(line) + "\n"
	}
	return text
}

func indented(text string) string {
	return "  " + strings.ReplaceAll(strings.TrimSuffix(text, "\n"), "\n", "\n  ") + "\n"
}

// setup returns a statement's comment, and what comes before its code.
func (s *statement) setup() (text string) {
	if s.comment != "" {
		text = commentsOf(s.comment)
	}
	for _, line := range s.before {
		text += line + "\n"
	}
	switch len(s.dialogAnswers) {
	case 0:
	case 1:
		text += fmt.Sprintf("%s.once('dialog', %s);\n", s.page, s.dialogAnswers[0])
	default:
		text += fmt.Sprintf("answerDialogs(%s, [%s]);\n", s.page, strings.Join(s.dialogAnswers, ", "))
	}
	return text
}

var assignment = regexp.MustCompile(`(?m)^[a-z]+\d+ = `)

// withDeclarations declares each variable where it is set. A program with one page calls that "page".
func (r *replay) withDeclarations(body string) string {
	body = assignment.ReplaceAllString(body, "const $0")
	if r.counts["page"] > 1 {
		return "const " + firstPage + " = page;\n" + body
	}
	var lines []string
	for line := range strings.Lines(body) {
		if !strings.HasPrefix(line, "//") { // a comment may have a lone quote
			line = replaceOutsideStrings(line, firstPage, "page")
		}
		lines = append(lines, line)
	}
	return strings.Join(lines, "")
}

func writeScript(_ context.Context, to io.Writer, record Record) error {
	steps, heading, err := stepsToRepeat(record)
	if err != nil {
		return err
	}
	r := newReplay(steps, false)
	variables := strings.Join(r.variables, ", ")
	parts := []string{""}
	for _, s := range r.statements {
		last := len(parts) - 1
		if s.askFor == "" {
			parts[last] += s.setup() + s.code + "\n"
			continue
		}
		reason := textutil.Truncate(s.askFor, maxReasonChars)
		parts[last] += s.setup() + "await " + jscode.Call(
			"askPerson",
			len(parts)+1,
			reason,
			jscode.Raw("["+variables+"]"),
		) + ";\n"
		parts = append(parts, "")
	}
	body := r.withDeclarations(parts[0])
	if len(parts) > 1 {
		body = fmt.Sprintf(
			"let [%s] = resumed?.places.map((place) => contextsAndPages()[place]) ?? [page];\n",
			variables,
		)
		for i, part := range parts {
			if part != "" {
				body += fmt.Sprintf("if (firstPart <= %d) {\n%s}\n", i+1, indented(part))
			}
		}
	}
	heading = append(heading, "Run it with: wheelhouse js "+secretsFlagFor(body)+"--timeout-ms 120000 --file FILE")
	definitions := helpersFor(body, "script")
	if len(parts) > 1 { // a pause that another script left must not be taken for this one's
		definitions = fmt.Sprintf("\nconst SCRIPT_ID = '%.6x';\n", sha256.Sum256([]byte(body))) + definitions
	}
	_, err = fmt.Fprintf(to, "%s%s\npage.context().setDefaultTimeout(15000);\n%s'The script has finished.';\n",
		commentsOf(heading...), definitions, body)
	return err
}

var secretCall = regexp.MustCompile(`\bsecret\('([\pL\d_.-]+)'\)`)

// secretsFlagFor returns the flag that gives a script its secrets, or "" if it has none.
func secretsFlagFor(body string) string {
	var names []string
	for _, found := range secretCall.FindAllStringSubmatch(body, -1) {
		names = append(names, found[1])
	}
	if names == nil {
		return ""
	}
	slices.Sort(names)
	return "--secrets " + strings.Join(slices.Compact(names), ",") + " "
}

func writeTest(_ context.Context, to io.Writer, record Record) error {
	steps, heading, err := stepsToRepeat(record)
	if err != nil {
		return err
	}
	r := newReplay(steps, true)
	var body, use string
	for _, s := range r.statements {
		body += s.setup()
		if s.askFor != "" && s.code == "" {
			body += commentsOf(
				"A person is needed, so run the test with --headed: "+s.askFor,
			) + "await " + firstPage + ".pause();\n"
		} else {
			body += s.code + "\n"
		}
	}
	for _, options := range r.emulation {
		use += "\ntest.use(" + options + ");\n"
	}
	body, use = withPasswordsFromVariables(r.withDeclarations(body)), withPasswordsFromVariables(use)
	fixtures := "page"
	if r.counts["context"] > 0 {
		fixtures = "page, browser"
	}
	const secondsForEachAction = 3
	_, err = fmt.Fprintf(
		to,
		"%simport { expect, test } from '@playwright/test';\n%s%s\ntest(%s, async ({ %s }) => {\n  test.setTimeout(%d);\n%s});\n",
		commentsOf(heading...),
		helpersFor(body+use, "test"),
		use,
		jscode.String(record.Session),
		fixtures,
		(30+secondsForEachAction*r.actions)*1000,
		indented(body),
	)
	return err
}

// withPasswordsFromVariables has a test read password 1 from the variable PASSWORD, and password 2 from PASSWORD_2.
func withPasswordsFromVariables(code string) (replaced string) {
	fromVariable := func(found string) string {
		variable := strings.TrimSuffix("PASSWORD_"+placeholder.FindStringSubmatch(found)[1], "_1")
		return "' + " + jscode.Call("password", variable) + " + '"
	}
	for line := range strings.Lines(code) {
		if !strings.HasPrefix(line, "//") && !strings.HasPrefix(line, "throw ") {
			line = jscode.ReplaceInStrings(line, func(literal string) string {
				joined := placeholder.ReplaceAllStringFunc(literal, fromVariable)
				return strings.TrimSuffix(strings.TrimPrefix(joined, "'' + "), " + ''")
			})
		}
		replaced += line
	}
	return replaced
}
