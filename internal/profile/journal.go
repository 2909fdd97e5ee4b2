package profile

import (
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"wheelhouse/internal/atomicfile"
)

// The cookie journal exists because Chromium writes its cookies up to 30 s late, and drops session
// cookies when it exits.
const (
	journalFile         = "cookies.json"
	previousJournalFile = "cookies.old.json"
)

type journal struct {
	Format  int             `json:"format"`
	SHA256  string          `json:"sha256"`
	Cookies json.RawMessage `json:"cookies"`
}

func digest(data []byte) string { return fmt.Sprintf("%x", sha256.Sum256(data)) }

func (l *Lease) readJournal(name string) (json.RawMessage, error) {
	raw, err := os.ReadFile(filepath.Join(l.dir, name))
	if err != nil {
		return nil, err
	}
	var j journal
	if json.Unmarshal(raw, &j) != nil || j.Format != format || j.SHA256 != digest(j.Cookies) {
		return nil, errors.New("it is damaged")
	}
	return j.Cookies, nil
}

// Cookies returns the JSON that was last saved, or nil if there is none. If the newest version
// cannot be read it returns the one before, and a warning.
func (l *Lease) Cookies() (cookies json.RawMessage, warning string) {
	cookies, err := l.readJournal(journalFile)
	if err == nil {
		l.saved = cookies
		return cookies, ""
	}
	cookies, olderErr := l.readJournal(previousJournalFile)
	switch {
	case errors.Is(err, fs.ErrNotExist) && (olderErr == nil || errors.Is(olderErr, fs.ErrNotExist)):
		return cookies, ""
	case olderErr == nil:
		return cookies, fmt.Sprintf(
			"The cookie journal of profile %q could not be read (%v), so the version before it was used. "+
				"The newest login may be missing.",
			l.Name,
			err,
		)
	}
	return nil, fmt.Sprintf(
		"The cookie journal of profile %q is damaged, so only the cookies that the browser itself had saved were "+
			"kept. Some logins may be missing.",
		l.Name,
	)
}

// Save writes the cookies to disk, if they have changed. They must be compact JSON.
func (l *Lease) Save(cookies json.RawMessage) error {
	if bytes.Equal(cookies, l.saved) {
		return nil
	}
	path := filepath.Join(l.dir, journalFile)
	keepPrevious := func() error {
		if l.saved != nil { // otherwise the current file is missing or damaged
			// A failure is ignored, because saving the new version matters more.
			_ = os.Rename(path, filepath.Join(l.dir, previousJournalFile))
		}
		return nil
	}
	data := fmt.Appendf(nil, `{"format":%d,"sha256":%q,"cookies":%s}`, format, digest(cookies), cookies)
	err := atomicfile.Write(path, data, atomicfile.Options{BeforeRename: keepPrevious})
	if err == nil {
		l.saved = cookies
	}
	return err
}
