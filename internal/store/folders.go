package store

import (
	"cmp"
	"encoding/json"
)

// A Folder holds files of a session, which outlast it. It is stored as JSON.
type Folder struct {
	// Name is the folder's name within the folder of all sessions.
	Name string `json:"name"`
	// IsPersons is set for the folder of what people downloaded, which no cell can read.
	IsPersons bool `json:"isPersons,omitempty"`
}

// SaveFolder records that a folder belongs to a session.
func (d *DB) SaveFolder(session string, folder Folder) error {
	encoded, _ := json.Marshal(folder) // plain data cannot fail
	return d.exec("REPLACE INTO folders VALUES (?, ?, ?)", folder.Name, session, encoded)
}

// Folders returns the folders of a session.
func (d *DB) Folders(session string) ([]Folder, error) {
	return queryAll[Folder](&d.file, "SELECT folder FROM folders WHERE session = ?", session)
}

// ForgetFolders forgets the folders that no longer exist.
func (d *DB) ForgetFolders(isGone func(name string) bool) error {
	all, err := queryAll[Folder](&d.file, "SELECT folder FROM folders")
	for _, folder := range all {
		if isGone(folder.Name) {
			err = cmp.Or(err, d.exec("DELETE FROM folders WHERE dir = ?", folder.Name))
		}
	}
	return err
}
