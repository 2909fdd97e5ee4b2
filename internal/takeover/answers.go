package takeover

import (
	"cmp"

	"wheelhouse/internal/browser"
	"wheelhouse/internal/command"
	"wheelhouse/internal/files"
	"wheelhouse/internal/tools"
)

// This file has the actions by which a person answers what a browser's own window would ask them.

func (r *Remote) newAnswers() command.Actions {
	return command.Actions{
		command.NewAction("dialog", command.Write, r.answerDialog),
		command.NewAction("choose", command.Write, r.answerPicker),
		command.NewAction("files", command.Write, r.answerFileChooser),
		command.NewAction("viewport", command.Write, r.fitViewport),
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
