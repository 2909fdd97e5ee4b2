package browser

import (
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"io"
	"os"
	"path/filepath"

	protocol "github.com/chromedp/cdproto/cdp"
	"github.com/chromedp/cdproto/dom"
	"github.com/chromedp/cdproto/page"
	"github.com/chromedp/cdproto/runtime"

	"wheelhouse/internal/api"
	"wheelhouse/internal/browser/selector"
	"wheelhouse/internal/cdp"
)

const (
	// uploadChunkBytes is how much of a file one CDP message carries.
	uploadChunkBytes = 512 << 10
	// uploadSliceBytes is how much of a file the page script reads from the disk at once.
	uploadSliceBytes = 8 << 20
)

// A File is an upload. Its bytes are copied into the page, so the browser opens no path that a cell chose.
type File struct {
	Name     string `json:"name"`
	MimeType string `json:"mimeType"`
	Data     []byte `json:"data"`
	// Content, if set, is read in place of Data, one chunk at a time.
	Content *io.SectionReader `json:"-"`
	// RelativePath is set for a file of an uploaded folder. It starts with the folder's name.
	RelativePath string `json:"-"`
}

// reader returns a new reader of the file's bytes, from their start.
func (f File) reader() *io.SectionReader {
	if f.Content != nil {
		return io.NewSectionReader(f.Content, 0, f.Content.Size())
	}
	return io.NewSectionReader(bytes.NewReader(f.Data), 0, int64(len(f.Data)))
}

// A chooser is a file picker that the page asked for, and that was never shown.
type chooser struct {
	ID       string `json:"id"`
	Multiple bool   `json:"multiple"`

	frame *frame
	// input is zero for a picker that a script opened with no element: see scriptPickerAdvice.
	input    protocol.BackendNodeID
	answered bool
}

func (t *Tab) watchChoosers(s *cdp.Session) {
	c := t.context
	on(c, s, page.FileChooserOpened, func(e *page.EventFileChooserOpened) {
		f := t.frames[e.FrameID]
		if f == nil || e.BackendNodeID == 0 && c.paused {
			return
		}
		t.chooser = &chooser{ID: c.nextID("c"), Multiple: e.Mode == "selectMultiple", frame: f, input: e.BackendNodeID}
		// While the agent is locked out, the chooser is the person's to answer.
		if t.emit("filechooser", *t.chooser) == Ignoring && !c.paused {
			t.addChooserNoticeLocked(t.chooser)
		}
	})
	c.interceptChoosersIn(s, c.paused)
}

// interceptChoosersIn keeps a target's file pickers from being shown, except while the agent is
// locked out of a visible browser: a person who is at that browser needs its own picker.
func (c *Context) interceptChoosersIn(s *cdp.Session, paused bool) {
	params := page.SetInterceptFileChooserDialogParams{Enabled: c.Kind == Headless || !paused}
	cdp.Send(s, page.SetInterceptFileChooserDialog, params).Forget()
}

// interceptChoosersLocked calls interceptChoosersIn for the page and for each cross-site frame,
// since every target has a setting of its own.
func (t *Tab) interceptChoosersLocked(paused bool) {
	done := map[*cdp.Session]bool{}
	for _, f := range t.frames {
		if !done[f.session] {
			done[f.session] = true
			t.context.interceptChoosersIn(f.session, paused)
		}
	}
}

// Chooser describes the file picker that the page last asked for, or returns nil.
func (t *Tab) Chooser() any {
	return locked(t.context, func() any {
		if t.chooser == nil {
			return nil
		}
		return *t.chooser
	})
}

// SetFiles gives files to the query's file input.
func (t *Tab) SetFiles(ctx context.Context, q Query, files []File) error {
	return t.retry(ctx, q, "set the files of", func(ctx context.Context, s *spot, _ int) error {
		return s.setFiles(withPatience(ctx, max(patienceOf(ctx), browserPatience)), files)
	})
}

// setFiles copies files into the document, and then gives them all to the input at once.
func (s *spot) setFiles(ctx context.Context, files []File) error {
	// The input is checked first, so that no bytes are sent while it is missing or disabled.
	isFolder := len(files) > 0 && files[0].RelativePath != ""
	if err := s.do(ctx, "checkFileInput", map[string]any{"count": len(files), "isFolder": isFolder}, nil); err != nil {
		return err
	}
	upload := s.tab.context.nextID("u")
	defer func() { s.send("dropUpload", map[string]any{"upload": upload}).Forget() }()

	described := make([]File, len(files))
	for i, file := range files {
		described[i] = File{Name: cmp.Or(file.RelativePath, file.Name), MimeType: file.MimeType}
		if err := s.stageFile(ctx, upload, i, file); err != nil {
			return err
		}
	}
	if err := s.run(ctx, "finishUpload", map[string]any{"upload": upload, "files": described}, nil); err != nil {
		return err
	}
	if isFolder {
		if err := s.giveRelativePaths(ctx, upload); err != nil {
			return err
		}
	}
	s.tab.noteFilesGiven(s.frame)
	return s.change(ctx, "setFiles", map[string]any{"upload": upload, "isFolder": isFolder}, nil)
}

// splitPaths runs on the staging input, whose files are named by their relative paths.
const splitPaths = `function () { for (const file of this.files) Object.defineProperties(file, ` +
	`{ webkitRelativePath: { value: file.name }, name: { value: file.name.split('/').pop() } }) }`

// giveRelativePaths makes an upload's files look to the page as those of a chosen folder do.
// No script can set webkitRelativePath, so it is defined on the File objects of the page's own world.
// The browser still knows each file by its whole path, which is the name that a form sends for a folder.
func (r *realm) giveRelativePaths(ctx context.Context, upload string) error {
	inputs, err := r.nodes(ctx, "stagingInput", map[string]any{"upload": upload})
	if err != nil {
		return err
	}
	main, err := r.tab.realm(ctx, r.frame, &r.frame.page)
	if err != nil {
		return err
	}
	input, err := main.adopt(ctx, inputs[0])
	if err != nil {
		return err
	}
	defer main.release(input)
	params := runtime.CallFunctionOnParams{FunctionDeclaration: splitPaths, ObjectID: input}
	reply, err := call(ctx, r.tab, r.session, runtime.CallFunctionOn, params)
	if err == nil && reply.ExceptionDetails != nil {
		return api.Errorf(
			api.ExecutionError,
			"nothing was uploaded: the page threw %s when the files were given their paths",
			quote(thrownText(reply.ExceptionDetails)),
		)
	}
	return err
}

// stageFile hands one file of an upload to the page script. A browser of ours can read a large one
// from the disk, which is many times as fast as decoding it from CDP messages.
func (r *realm) stageFile(ctx context.Context, upload string, index int, file File) error {
	if r.tab.context.Kind.IsOurs() && file.reader().Size() > uploadChunkBytes {
		return r.stageFromDisk(ctx, upload, index, file)
	}
	return r.stageInChunks(ctx, upload, index, file)
}

// stageFromDisk copies a file to the browser's own folder, and has the page script read that copy
// through a file input that is in no document.
func (r *realm) stageFromDisk(ctx context.Context, upload string, index int, file File) error {
	path := filepath.Join(r.tab.browser.Downloads, "upload_"+rand.Text())
	defer os.Remove(path)
	err := copyToNewFile(path, file.reader())
	if err != nil {
		return api.Errorf(api.ExecutionError, "nothing was uploaded: %s could not be copied for the browser (%v). "+
			"Check that the temporary folder has room", quote(file.Name), err)
	}
	inputs, err := r.nodes(ctx, "stagingInput", map[string]any{"upload": upload})
	if err != nil {
		return err
	}
	params := dom.SetFileInputFilesParams{Files: []string{path}, BackendNodeID: inputs[0]}
	if _, err := call(ctx, r.tab, r.session, dom.SetFileInputFiles, params); err != nil {
		return err
	}
	for offset := int64(0); offset < file.reader().Size(); offset += uploadSliceBytes {
		args := map[string]any{"upload": upload, "file": index, "start": offset, "end": offset + uploadSliceBytes}
		if err := r.run(ctx, "stageSlice", args, nil); err != nil {
			return err
		}
	}
	return nil
}

func copyToNewFile(path string, content io.Reader) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	_, err = io.Copy(file, content)
	return errors.Join(err, file.Close())
}

// stageInChunks sends a file in CDP messages, waiting for each in turn.
func (r *realm) stageInChunks(ctx context.Context, upload string, index int, file File) error {
	content := file.reader()
	buffer := make([]byte, min(uploadChunkBytes, content.Size()))
	for left := content.Size(); left > 0; left -= uploadChunkBytes {
		chunk := buffer[:min(left, uploadChunkBytes)]
		if _, err := io.ReadFull(content, chunk); err != nil {
			return api.Errorf(api.ExecutionError, "nothing was uploaded: %s could not be read to its end (%v). "+
				"Try again when nothing is writing to it", quote(file.Name), err)
		}
		args := map[string]any{"upload": upload, "file": index, "data": chunk}
		if err := r.run(ctx, "stageChunk", args, nil); err != nil {
			return err
		}
	}
	return nil
}

// DismissChooser forgets the file picker, as when a person cancels it.
func (t *Tab) DismissChooser() { t.context.update(func() { t.chooser = nil }) }

// Choose answers a file picker with files.
func (t *Tab) Choose(ctx context.Context, id string, files []File) error {
	picker := locked(t.context, func() *chooser { return t.chooser })
	if picker == nil || picker.ID != id {
		return api.Errorf(api.ExecutionError, "that file chooser is gone. Click what opens it again")
	}
	if picker.input == 0 {
		return errScriptPicker
	}
	world, err := t.world(ctx, picker.frame)
	if err != nil {
		return err
	}
	number, err := world.number(ctx, picker.input)
	if err != nil {
		return err
	}
	// The input may never have been put in the document.
	s := &spot{
		realm: world,
		steps: []selector.Step{{Kind: selector.Node, Index: number, States: map[string]any{"detached": true}}},
	}
	return s.setFiles(withPatience(ctx, browserPatience), files)
}
