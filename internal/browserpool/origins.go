package browserpool

import (
	"slices"
	"sync"

	"wheelhouse/internal/logins"
	"wheelhouse/internal/profile"
)

// An originList has the origins that a profile has loaded, oldest first. Chromium does not list those that have
// storage, and an export needs them.
type originList struct {
	file profile.File

	mu        sync.Mutex
	origins   []string
	isUnsaved bool
}

func loadOrigins(file profile.File) *originList {
	list := &originList{file: file}
	_ = file.Read(&list.origins) // without it, an export goes by the cookies
	return list
}

func (l *originList) add(origin string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if origin != "" && !slices.Contains(l.origins, origin) {
		l.origins = append(l.origins[max(0, len(l.origins)+1-logins.MaxOrigins):], origin)
		l.isUnsaved = true
	}
}

func (l *originList) all() []string {
	l.mu.Lock()
	defer l.mu.Unlock()
	return slices.Clone(l.origins)
}

// save writes the list if it has changed. Only one goroutine may call it.
func (l *originList) save() error {
	l.mu.Lock()
	wasUnsaved := l.isUnsaved
	l.isUnsaved = false
	l.mu.Unlock()
	if !wasUnsaved {
		return nil
	}
	err := l.file.Write(l.all())
	l.mu.Lock()
	defer l.mu.Unlock()
	l.isUnsaved = l.isUnsaved || err != nil
	return err
}
