package browser

import (
	"bytes"
	"cmp"
	"crypto/rand"
	"errors"
	"io"
	"os"
	"path/filepath"

	"wheelhouse/internal/api"
	"wheelhouse/internal/browser/driver"
	"wheelhouse/internal/browser/injected"
	"wheelhouse/internal/textutil"
)

// An upload has two stages. First the bytes of each file are staged in the injected script, under the
// upload's id. Then the input gets all the files at once. The browser never opens a path that a cell chose.

const (
	// uploadChunkBytes is how much of a file one message to the browser carries.
	uploadChunkBytes = 512 << 10
	// uploadSliceBytes is how much of a file the injected script reads from the disk at once.
	uploadSliceBytes = 8 << 20
)

// A File is something to upload.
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

type uploadParams struct {
	Upload string `json:"upload"`
}

type checkFileInputParams struct {
	Count    int  `json:"count"`
	IsFolder bool `json:"isFolder"`
}

// A stagedFile names one file of an upload, by its index.
type stagedFile struct {
	uploadParams
	File int `json:"file"`
}

type stageChunkParams struct {
	stagedFile
	Data []byte `json:"data"`
}

type stageSliceParams struct {
	stagedFile
	Start int64 `json:"start"`
	End   int64 `json:"end"`
}

type fileDescription struct {
	Name     string `json:"name"`
	MimeType string `json:"mimeType"`
}

type finishUploadParams struct {
	uploadParams
	Files []fileDescription `json:"files"`
}

type setFilesParams struct {
	uploadParams
	IsFolder bool `json:"isFolder"`
}

var (
	opCheckFileInput = injected.NewElementOp[checkFileInputParams, injected.None]("checkFileInput")
	opStageChunk     = injected.NewOp[stageChunkParams, injected.None]("stageChunk")
	// opStagingInput returns the upload's own file input, which is in no document.
	opStagingInput = injected.NewOp[uploadParams, injected.Nodes]("stagingInput")
	// opStageSlice stages a part of the file that the staging input has.
	opStageSlice = injected.NewOp[stageSliceParams, injected.None]("stageSlice")
	// opFinishUpload joins the staged parts into files, and puts them in the staging input.
	opFinishUpload = injected.NewOp[finishUploadParams, injected.None]("finishUpload")
	opSetFiles     = injected.NewElementOp[setFilesParams, injected.None]("setFiles")
	opDropUpload   = injected.NewOp[uploadParams, injected.None]("dropUpload")
)

// SetFiles gives files to the query's file input.
func (t *Tab) SetFiles(call Call, q Query, files []File) error {
	return t.retry(call, q, "set the files of", func(call Call, l *resolvedLocator) error {
		return t.attemptSetFiles(call, l, files)
	})
}

func (t *Tab) attemptSetFiles(call Call, l *resolvedLocator, files []File) error {
	call = call.withResponseTimeoutAtLeast(driver.BrowserTimeout)
	ec := l.executionContext
	// The input is checked first, so that no bytes are sent while it is missing or disabled.
	isFolder := len(files) > 0 && files[0].RelativePath != ""
	if _, err := runOn(call, l, opCheckFileInput, checkFileInputParams{len(files), isFolder}); err != nil {
		return err
	}

	upload := uploadParams{t.context.set.NextID("u")}
	defer sendWithoutWaiting(ec, opDropUpload, upload)
	if err := ec.stageFiles(call, upload, files); err != nil {
		return err
	}
	if isFolder {
		if err := ec.giveRelativePaths(call, upload); err != nil {
			return err
		}
	}

	t.noteFilesGiven(l.frame)
	_, err := changeByScript(call, l, opSetFiles, setFilesParams{upload, isFolder})
	return err
}

func (ec *executionContext) stagingInput(call Call, upload uploadParams) (driver.NodeID, error) {
	inputs, err := ec.findNodes(call, opStagingInput.Request(upload))
	if err != nil {
		return 0, err
	}
	return inputs[0], nil
}

// giveRelativePaths makes an upload's files look to the page like those of a chosen folder. The browser
// still knows each file by its whole path, which is the name that a form sends for a folder.
func (ec *executionContext) giveRelativePaths(call Call, upload uploadParams) error {
	input, err := ec.stagingInput(call, upload)
	if err != nil {
		return err
	}
	page, err := ec.tab.mainContext(call, ec.frame)
	if err != nil {
		return err
	}
	return page.world.SplitFilePaths(ec.tab.waiter(call), input)
}

// stageFile hands one file to the injected script. A browser of ours reads a large one from the disk,
// which is many times as fast as decoding it from messages.
func (ec *executionContext) stageFile(call Call, place stagedFile, file File) error {
	if ec.tab.context.Kind.IsOurs() && file.reader().Size() > uploadChunkBytes {
		return ec.stageFromDisk(call, place, file)
	}
	return ec.stageInChunks(call, place, file)
}

// stageFromDisk copies a file to the browser's own folder, and has the injected script read that copy
// through the staging input.
func (ec *executionContext) stageFromDisk(call Call, place stagedFile, file File) error {
	path := filepath.Join(ec.tab.browser.SharedDir(), "upload_"+rand.Text())
	defer os.Remove(path)
	if err := copyToNewFile(path, file.reader()); err != nil {
		return api.Errorf(api.ExecutionError, "nothing was uploaded: %s could not be copied for the browser (%v). "+
			"Check that the temporary folder has room", textutil.Quote(file.Name), err)
	}
	input, err := ec.stagingInput(call, place.uploadParams)
	if err != nil {
		return err
	}
	if err := ec.world.SetInputFile(ec.tab.waiter(call), input, path); err != nil {
		return err
	}
	for start := int64(0); start < file.reader().Size(); start += uploadSliceBytes {
		if _, err := run(call, ec, opStageSlice, stageSliceParams{place, start, start + uploadSliceBytes}); err != nil {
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

// stageInChunks sends a file in messages, and waits for each in turn.
func (ec *executionContext) stageInChunks(call Call, place stagedFile, file File) error {
	content := file.reader()
	buffer := make([]byte, min(uploadChunkBytes, content.Size()))
	for left := content.Size(); left > 0; left -= uploadChunkBytes {
		chunk := buffer[:min(left, uploadChunkBytes)]
		if _, err := io.ReadFull(content, chunk); err != nil {
			return api.Errorf(api.ExecutionError, "nothing was uploaded: %s could not be read to its end (%v). "+
				"Try again when nothing is writing to it", textutil.Quote(file.Name), err)
		}
		if _, err := run(call, ec, opStageChunk, stageChunkParams{place, chunk}); err != nil {
			return err
		}
	}
	return nil
}

// stageFiles gives the injected script the files of an upload. The caller drops the upload afterwards.
func (ec *executionContext) stageFiles(call Call, upload uploadParams, files []File) error {
	descriptions := make([]fileDescription, len(files))
	for i, file := range files {
		descriptions[i] = fileDescription{cmp.Or(file.RelativePath, file.Name), file.MimeType}
		if err := ec.stageFile(call, stagedFile{upload, i}, file); err != nil {
			return err
		}
	}
	_, err := run(call, ec, opFinishUpload, finishUploadParams{upload, descriptions})
	return err
}
