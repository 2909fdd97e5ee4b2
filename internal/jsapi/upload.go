package jsapi

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"

	"wheelhouse/internal/api"
	"wheelhouse/internal/browser"
	"wheelhouse/internal/command"
	"wheelhouse/internal/files"
)

const (
	// maxUploadFiles bounds the files of one upload, all of which are open until it ends.
	maxUploadFiles = 10_000
	// maxNamedLeftOut bounds the names in the notice of what a folder's upload left out.
	maxNamedLeftOut = 5
)

type uploadParams struct {
	Query browser.Query `json:"query"`
	// Chooser, if set, is the id of the file picker that gets the files, in place of Query's input.
	Chooser string        `json:"chooser"`
	Files   []upload      `json:"files"`
	Drop    *browser.Drop `json:"drop"`
}

// An upload is either a path to read, or a file's name and contents.
type upload struct {
	browser.File
	Path string `json:"path"`
}

// uploadFiles opens the files that a cell names, and gives them to the page.
func uploadFiles(r *command.Request, p uploadParams) (none command.None, err error) {
	uploads, leftOut, err := expandFolder(r.Files, p.Files)
	if err != nil {
		return none, err
	}
	if len(uploads) > maxUploadFiles {
		return none, api.Errorf(
			api.InvalidArgument,
			"nothing was uploaded: one call takes at most %d files",
			maxUploadFiles,
		)
	}
	tooLarge := api.Errorf(api.InvalidArgument,
		"nothing was uploaded: the files are over the limit of %d bytes (maxFileBytes in config.json)", r.MaxFileBytes)

	params := command.SetFilesParams{Query: p.Query, Chooser: p.Chooser, Drop: p.Drop}
	if !slices.ContainsFunc(p.Files, func(u upload) bool { return u.Path == "" }) {
		for _, u := range p.Files {
			params.Paths = append(params.Paths, u.Path)
		}
	}
	var totalBytes int64
	for _, u := range uploads {
		size := int64(len(u.Data))
		if u.Path != "" {
			source, err := r.Files.Open(u.Path, r.MaxFileBytes)
			if api.HasCode(err, "EFBIG") {
				return none, tooLarge
			}
			if err != nil {
				return none, err
			}
			defer source.Close()
			u.Name = filepath.Base(u.Path)
			u.Content = source.Content()
			size = u.Content.Size()
		}
		totalBytes += size
		if totalBytes > r.MaxFileBytes {
			return none, tooLarge
		}
		u.MimeType = cmp.Or(u.MimeType, files.TypeOf(u.Name))
		params.Files = append(params.Files, u.File)
	}

	_, err = command.SetFiles.RunWithin(r, command.OnTab(r.Tab), params)
	if err == nil && leftOut != "" {
		r.Tab.Notify(r.Ctx, "%s", leftOut)
	}
	return none, err
}

// expandFolder replaces an upload of one folder with uploads of the files in it, and returns any other
// uploads as they are. The notice, if it is not empty, says what was left out.
func expandFolder(view *files.View, uploads []upload) (expanded []upload, notice string, err error) {
	isFolder := func(u upload) bool {
		if u.Path == "" {
			return false
		}
		entry, err := view.Stat(u.Path)
		return err == nil && entry.Kind == "directory"
	}
	if !slices.ContainsFunc(uploads, isFolder) {
		return uploads, "", nil
	}
	if len(uploads) > 1 {
		return nil, "", api.Errorf(api.InvalidArgument,
			"nothing was uploaded: a folder must be given alone, with no other folder or file")
	}

	folder := uploads[0].Path
	tree, err := view.Tree(folder)
	if err != nil {
		return nil, "", err
	}
	if len(tree.Files) == 0 {
		return nil, "", api.Errorf(api.InvalidArgument,
			"nothing was uploaded: the folder %.200q holds no file that a cell may read", folder)
	}
	for _, name := range tree.Files {
		file := browser.File{RelativePath: tree.Name + "/" + name}
		expanded = append(expanded, upload{File: file, Path: filepath.Join(folder, name)})
	}
	if count := len(tree.LeftOut); count > 0 {
		notice = fmt.Sprintf("The upload of %.200q left out %d of its entries, which are links, special files "+
			"or names that a cell may not read: %.200q", folder, count, tree.LeftOut[:min(count, maxNamedLeftOut)])
	}
	return expanded, notice, nil
}
