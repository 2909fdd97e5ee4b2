package takeover

import (
	"cmp"
	"encoding/json"
	"time"

	"wheelhouse/internal/browser"
	"wheelhouse/internal/command"
	"wheelhouse/internal/files"
	"wheelhouse/internal/tools"
)

// This file has the actions that a person would do in the browser's own interface and not in the page: using
// the toolbar, and answering a dialog, a picker, a file chooser or a login prompt.

func (r *Remote) newBrowserUIActions() command.Actions {
	return command.Actions{
		command.NewAction("dialog", command.Write, r.answerDialog),
		command.NewAction("choose", command.Write, r.answerPicker),
		command.NewAction("files", command.Write, r.answerFileChooser),
		command.NewAction("viewport", command.Write, r.fitViewport),
		command.NewAction("accept", command.Read, acceptedFiles),
		command.NewAction("login", command.Write, r.answerLogin),
		command.NewAction("go", command.Write, r.startNavigation),
		command.NewAction("stop", command.Write, func(request *command.Request, _ command.None) (*tools.Ack, error) {
			return tools.OnActiveTab(r.options.Tools, request, stopLoading, command.None{})
		}),
	}
}

type dialogArguments struct {
	ID     string        `json:"id"`
	Accept bool          `json:"accept"`
	Text   *command.Text `json:"text,omitzero"`
}

func (r *Remote) answerDialog(request *command.Request, a dialogArguments) (*tools.Ack, error) {
	params := command.AnswerDialogParams{ID: a.ID, Accept: a.Accept, Text: (*string)(a.Text)}
	return tools.OnActiveTab(r.options.Tools, request, command.AnswerDialog, params)
}

// pickerArguments answer a browser.Picker: a select with an option's index, and any other with a text.
type pickerArguments struct {
	Ref   string        `json:"ref"`
	Index *int          `json:"index,omitzero"`
	Text  *command.Text `json:"text,omitzero"`
}

func (r *Remote) answerPicker(request *command.Request, a pickerArguments) (*tools.Ack, error) {
	q := browser.ByRef(a.Ref)
	if a.Text != nil {
		return tools.OnActiveTab(r.options.Tools, request, command.Fill, command.FillParams{
			Query: q,
			Value: string(*a.Text),
		})
	}
	if a.Index == nil {
		return nil, command.Invalid("choose needs an option's index, or a text")
	}
	options := browser.SelectOptions{Choices: []browser.OptionChoice{{Index: a.Index}}, Force: true}
	params := command.SelectOptionParams{Query: q, SelectOptions: options}
	return tools.OnActiveTab(r.options.Tools, request, command.SelectOption, params)
}

// filesArguments with no files cancel the file chooser.
type filesArguments struct {
	ID    string         `json:"id"`
	Files []browser.File `json:"files"`
}

var giveFiles = command.New(command.Spec{Name: "person.files", Scope: command.TabScope, Effect: command.Input},
	func(r *command.Request, a filesArguments) (none command.None, err error) {
		if len(a.Files) > 0 {
			err = r.Tab.AnswerFileChooser(r.Ctx, a.ID, a.Files)
		}
		if err == nil {
			r.Tab.DismissFileChooser()
		}
		return none, err
	})

func (r *Remote) answerFileChooser(request *command.Request, a filesArguments) (*tools.Ack, error) {
	var totalBytes int64
	for i, file := range a.Files {
		a.Files[i].MimeType = cmp.Or(file.MimeType, files.TypeOf(file.Name))
		totalBytes += int64(len(file.Data))
	}
	if totalBytes > request.MaxFileBytes {
		return nil, tools.UploadTooLarge(request)
	}
	return tools.OnActiveTab(r.options.Tools, request, giveFiles, a)
}

// viewportArguments make a page fit the person's screen until control changes. With no size, the tab
// gets its own back at once.
type viewportArguments struct {
	Width  int64 `json:"width,omitzero"`
	Height int64 `json:"height,omitzero"`
}

var restoreViewport = command.New(
	command.Spec{Name: "person.restoreViewport", Scope: command.TabScope, Effect: command.Input},
	func(r *command.Request, _ command.None) (command.None, error) {
		return command.None{}, r.Tab.ClearPersonViewport(r.Ctx)
	})

func (r *Remote) fitViewport(request *command.Request, a viewportArguments) (*tools.Ack, error) {
	if a == (viewportArguments{}) {
		return tools.OnActiveTab(r.options.Tools, request, restoreViewport, command.None{})
	}
	return tools.OnActiveTab(r.options.Tools, request, command.SetViewport, browser.Size(a))
}

var readAccept = command.New(command.Spec{Name: "person.accept", Scope: command.TabScope},
	func(r *command.Request, p command.IDParams) (json.RawMessage, error) {
		return r.Tab.FileChooserAccept(r.Ctx, p.ID)
	})

// acceptedFiles returns the accept attribute of a file chooser's input.
func acceptedFiles(request *command.Request, p command.IDParams) (map[string]json.RawMessage, error) {
	tab, err := tools.ActiveTab(request)
	if err != nil {
		return nil, err
	}
	accept, err := readAccept.RunWithin(request, command.OnTab(tab), p)
	return map[string]json.RawMessage{"accept": accept}, err
}

type loginArguments struct {
	ID       string `json:"id"`
	Username string `json:"username"`
	Password string `json:"password"`
}

var signIn = command.New(command.Spec{Name: "person.login", Scope: command.TabScope, Effect: command.Input},
	func(r *command.Request, a loginArguments) (command.None, error) {
		return command.None{}, r.Tab.AnswerLogin(r.Ctx, a.ID, a.Username, a.Password)
	})

func (r *Remote) answerLogin(request *command.Request, a loginArguments) (*tools.Ack, error) {
	return tools.OnActiveTab(r.options.Tools, request, signIn, a)
}

// navigationPatience is how long a person's navigation waits for a slow server, before their next action runs.
const navigationPatience = time.Second

// goArguments have a URL, or else a Delta as for the DOM's history.go().
type goArguments struct {
	URL   string `json:"url,omitzero"`
	Delta int    `json:"delta,omitzero"`
}

// startNavigation leaves a page loading if it is slow, as a browser's own toolbar does.
func (r *Remote) startNavigation(request *command.Request, a goArguments) (*tools.Ack, error) {
	options := browser.NavigateOptions{WaitUntil: "commit", Patience: navigationPatience}
	if a.URL != "" {
		return tools.OnActiveTab(
			r.options.Tools,
			request,
			command.Goto,
			command.GotoParams{NavigateOptions: options, URL: a.URL},
		)
	}
	params := command.HistoryParams{NavigateOptions: options, Delta: a.Delta}
	return tools.OnActiveTab(r.options.Tools, request, command.MoveInHistory, params)
}

var stopLoading = command.New(command.Spec{Name: "person.stop", Scope: command.TabScope, Effect: command.Write},
	func(r *command.Request, _ command.None) (command.None, error) {
		return command.None{}, r.Tab.StopLoading(r.Ctx)
	})
