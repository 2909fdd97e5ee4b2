package jsapi

import (
	"fmt"
	"path/filepath"
	"slices"

	"wheelhouse/internal/api"
	"wheelhouse/internal/browser"
)

// maxNamedLeftOut bounds the names in the notice of what a folder's upload left out.
const maxNamedLeftOut = 5

// expandFolder replaces an upload of one folder by uploads of the files in it, and returns
// any other uploads as they are. The notice, if not empty, says what was left out.
func (r *request) expandFolder(uploads []upload) (expanded []upload, notice string, err error) {
	isFolder := func(u upload) bool {
		if u.Path == "" {
			return false
		}
		entry, err := r.Files.Stat(u.Path)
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
	tree, err := r.Files.Tree(folder)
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
