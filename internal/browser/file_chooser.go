package browser

import (
	"encoding/json"
	"time"

	"wheelhouse/internal/api"
	"wheelhouse/internal/browser/driver"
)

// A FileChooser is a file picker that the page asked for, and that was never shown.
type FileChooser struct {
	api.FileChooser

	frame *frame
	// input is zero for a picker that a script opened with no element. See scriptPickerAdvice.
	input      driver.NodeID
	isAnswered bool
}

// scriptPickerAdvice is about the File System Access API, whose pickers have no input element. A driver
// can only cancel them.
const scriptPickerAdvice = "showOpenFilePicker(), showSaveFilePicker() or showDirectoryPicker(), " +
	"which wheelhouse cannot answer, so the page was told that the user cancelled. " +
	"Look for another way that the page offers, such as a file input or a download link"

func (t *Tab) onFileChooserLocked(e driver.FileChooserOpened) {
	c := t.context
	f, isPaused := t.frames[e.Frame], c.isPaused()
	if f == nil || e.Input == 0 && isPaused {
		return
	}
	chooser := &FileChooser{
		FileChooser: api.FileChooser{ID: c.set.NextID("c"), Multiple: e.Multiple},
		frame:       f,
		input:       e.Input,
	}
	t.history.ChooserAt = time.Now()
	t.chooser = chooser
	// While the agent is locked out, the chooser is the person's to answer.
	if t.emitLocked("filechooser", chooser.FileChooser) != Ignoring || isPaused {
		return
	}
	if e.Input == 0 {
		c.addNoticeLocked(noticef("Tab %s called %s.", t.ID, scriptPickerAdvice))
		return
	}
	loader := f.document.loader
	isWaiting := func() bool { return t.chooser == chooser && !chooser.isAnswered && t.showsLocked(f, loader) }
	asked := noticef("Tab %s asked for a file. Give one with: await (await page.fileChooser()).setFiles(path)", t.ID)
	c.addNoticeLocked(asked.while(isWaiting))
}

// FileChooser describes the file picker that the page last asked for, or returns nil.
func (t *Tab) FileChooser() *api.FileChooser {
	t.context.mu.Lock()
	defer t.context.mu.Unlock()
	if t.chooser == nil {
		return nil
	}
	return new(t.chooser.FileChooser)
}

// DismissFileChooser forgets the file picker, as when a person cancels it.
func (t *Tab) DismissFileChooser() { t.context.update(func() { t.chooser = nil }) }

// AnswerFileChooser gives files to the file picker with that id.
func (t *Tab) AnswerFileChooser(call Call, id string, files []File) error {
	locator, err := t.locatorOfChooser(call, id)
	if err != nil {
		return err
	}
	return t.attemptSetFiles(call, locator, files)
}

// FileChooserRef returns the ref of a file picker's input.
func (t *Tab) FileChooserRef(call Call, id string) (string, error) {
	input, err := t.inputOfChooser(call, id)
	if err != nil {
		return "", err
	}
	return input.context.refOf(input.number), nil
}

// FileChooserAccept returns the JSON of the accept attribute of a file picker's input.
func (t *Tab) FileChooserAccept(call Call, id string) (json.RawMessage, error) {
	locator, err := t.locatorOfChooser(call, id)
	if err != nil {
		return nil, err
	}
	return runOn(call, locator, opRead, readParams{propertyParams{"attribute"}, "accept"})
}

func (t *Tab) locatorOfChooser(call Call, id string) (*resolvedLocator, error) {
	input, err := t.inputOfChooser(call, id)
	if err != nil {
		return nil, err
	}
	locator := input.context.locatorOf(input.number)
	locator.steps[0].States = map[string]any{"detached": true} // it may never have been put in the document
	return locator, nil
}

func (t *Tab) inputOfChooser(call Call, id string) (input element, err error) {
	chooser := locked(t.context, func() *FileChooser { return t.chooser })
	if chooser == nil || chooser.ID != id {
		return input, api.Errorf(api.ExecutionError, "that file chooser is gone. Click what opens it again")
	}
	if chooser.input == 0 {
		return input, api.Errorf(api.CapabilityUnsupported, "no file was given: the page called %s", scriptPickerAdvice)
	}
	input.context, err = t.isolatedContext(call, chooser.frame)
	if err != nil {
		return input, err
	}
	input.number, err = input.context.numberOfNode(call, chooser.input)
	return input, err
}

// noteFilesGiven records that an input of a frame got files, through its picker or directly.
func (t *Tab) noteFilesGiven(f *frame) {
	t.context.update(func() {
		if t.chooser != nil && t.chooser.frame == f {
			t.chooser.isAnswered = true
		}
	})
}
