package session

import (
	"cmp"
	"log/slog"
	"path/filepath"
	"slices"

	"wheelhouse/internal/api"
	"wheelhouse/internal/browser"
	"wheelhouse/internal/files"
	"wheelhouse/internal/store"
)

// This file lists a session's files for a person. A session gets new folders each time it opens, and the
// list covers them all.

func (h *Host) newFolder(session string, isPersons bool) *files.Folder {
	folder := files.NewFolder(h.FoldersDir, session)
	folder.OnCreate = func() {
		if err := h.DB.SaveFolder(
			session,
			store.Folder{Name: filepath.Base(folder.Dir()), IsPersons: isPersons},
		); err != nil {
			slog.Warn("a session's files will not be listed once it has closed", "session", session, "error", err)
		}
	}
	return folder
}

// FolderDirs returns the paths of the session's own folder, and of the one for what people download.
func (s *Session) FolderDirs() []string { return []string{s.folder.Dir(), s.personsFolder.Dir()} }

// Files lists a session's files, newest first. open is nil if the session has closed.
func (h *Host) Files(session string, open *Session) (all []files.Listed) {
	stored, _ := h.DB.Folders(session) // without a database there is no history
	isPersons := map[string]bool{}
	for _, folder := range stored {
		isPersons[filepath.Join(h.FoldersDir, folder.Name)] = folder.IsPersons
	}
	var hidden, discarded []string
	if open != nil {
		isPersons[open.folder.Dir()], isPersons[open.personsFolder.Dir()] = false, true
		hidden = idsOf(open.summary.screenshotPaths())
		discarded = idsOf(browser.Gather(open.browsers, (*browser.Context).DiscardedAtClose))
	}
	type content struct {
		name string
		size int64
	}
	byPerson := map[content]bool{}
	for dir := range isPersons {
		for _, file := range files.List(dir) {
			file.By, file.GoesAtClose = api.ByAgent, slices.Contains(discarded, file.ID)
			if isPersons[dir] {
				file.By, byPerson[content{file.Name, file.Size}] = api.ByPerson, true
			}
			all = append(all, file)
		}
	}
	// The agent's copy of a person's download is not listed beside it.
	all = slices.DeleteFunc(all, func(file files.Listed) bool {
		return slices.Contains(hidden, file.ID) || file.By == api.ByAgent && byPerson[content{file.Name, file.Size}]
	})
	slices.SortFunc(
		all,
		func(a, b files.Listed) int { return cmp.Or(cmp.Compare(b.At, a.At), cmp.Compare(a.ID, b.ID)) },
	)
	return all
}

func idsOf(paths []string) (ids []string) {
	for _, path := range paths {
		ids = append(ids, files.IDOf(path))
	}
	return ids
}
