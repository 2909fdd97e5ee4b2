package export

import (
	"bufio"
	"fmt"
	"io"
	"strings"
	"time"
	"unicode"

	"wheelhouse/internal/api"
)

// WriteText writes a record for a terminal.
func WriteText(to io.Writer, record Record) error {
	out := bufio.NewWriter(to)
	// A page's text must not reach the terminal as an escape sequence.
	printable := func(r rune) rune {
		if r == '\n' || r == '\t' || unicode.IsPrint(r) {
			return r
		}
		return ' '
	}
	write := func(prefix, text string) {
		for line := range strings.Lines(strings.Map(printable, strings.TrimSpace(text))) {
			fmt.Fprintln(out, prefix+strings.TrimSuffix(line, "\n"))
			prefix = strings.Repeat(" ", len(prefix))
		}
	}
	withDetails := func(text string, step api.Step) string {
		if details := detailsOf(step); details != "" {
			return text + " (" + details + ")"
		}
		return text
	}
	write("", strings.Join(record.omissions(), "\n"))
	actions := record.actionsByCall()
	for _, step := range record.Steps {
		if step.Parent != 0 || step.Kind == api.StepTurn {
			continue
		}
		write(time.UnixMilli(step.At).Format(time.DateTime)+"  ", withDetails(headingOf(step), step))
		write("  code:    ", step.Code)
		for _, action := range actions[step.ID] {
			write("  action:  ", withDetails(action.Title, action))
		}
		write("  address: ", step.URL)
		if step.Outcome == api.OutcomeError {
			write("  error:   ", step.Result)
		} else {
			write("  result:  ", step.Result)
		}
	}
	return out.Flush()
}
