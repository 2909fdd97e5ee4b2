package export

import (
	"bufio"
	"context"
	_ "embed"
	"encoding/base64"
	"fmt"
	"html"
	"io"
	"time"

	"wheelhouse/internal/api"
)

//go:embed report.css
var reportStyle string

// reportHead has a policy under which the file can run no script and load nothing.
const reportHead = `<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; img-src data:; style-src 'unsafe-inline'">
`

// An htmlWriter escapes every text that it is given.
type htmlWriter struct{ *bufio.Writer }

func (w htmlWriter) write(format string, texts ...string) {
	escaped := make([]any, len(texts))
	for i, text := range texts {
		escaped[i] = html.EscapeString(text)
	}
	fmt.Fprintf(w, format+"\n", escaped...)
}

func (w htmlWriter) writeBlock(heading, text string) {
	if text != "" {
		w.write("<h2>%s</h2><pre>%s</pre>", heading, text)
	}
}

func writeHTML(ctx context.Context, to io.Writer, record Record) error {
	w := htmlWriter{bufio.NewWriter(to)}
	fmt.Fprintf(w, "%s<style>\n%s</style>\n", reportHead, reportStyle)
	w.write("<title>%s</title>\n<h1>%[1]s</h1>", record.Session)
	w.write("<p>A record of what an agent did, from wheelhouse. Times are in UTC.</p>")
	for _, omission := range record.omissions() {
		w.write("<p>%s</p>", omission)
	}
	actions := record.actionsByCall()
	for _, step := range record.Steps {
		if step.Parent != 0 || step.Kind == api.StepTurn {
			continue
		}
		at := time.UnixMilli(step.At).UTC().Format(time.DateTime)
		if step.Kind != api.StepCall {
			w.write(
				`<div class="step %s"><time>%s</time> %s <small>%s</small></div>`,
				step.Outcome,
				at,
				headingOf(step),
				step.Result,
			)
			continue
		}
		picture, err := record.pictureOf(ctx, step)
		if err != nil {
			return err
		}
		w.write(`<details class="%s"><summary><time>%s</time> %s <small>%s</small></summary>`,
			step.Outcome, at, headingOf(step), detailsOf(step))
		w.writeCall(step, actions[step.ID], picture)
		w.write("</details>")
	}
	return w.Flush()
}

func (w htmlWriter) writeCall(call api.Step, actions []api.Step, picture []byte) {
	w.writeBlock("Code", call.Code)
	if call.Outcome == api.OutcomeError {
		w.writeBlock("Error", call.Result)
	} else {
		w.writeBlock("Result", call.Result)
	}
	if len(actions) > 0 {
		w.write("<h2>Actions</h2><ol>")
		for _, action := range actions {
			w.write(
				`<li class="%s"><code>%s</code> <small>%s</small></li>`,
				action.Outcome,
				action.Title,
				detailsOf(action),
			)
		}
		w.write("</ol>")
	}
	w.writeBlock("Address", call.URL)
	if picture != nil {
		w.write(
			`<img alt="The page after this call" src="data:image/jpeg;base64,%s">`,
			base64.StdEncoding.EncodeToString(picture),
		)
	}
}
