package files

import (
	"cmp"
	"mime"
	"path/filepath"
	"strings"
)

// commonTypes are fixed here, so that they do not depend on the machine's MIME tables.
var commonTypes = map[string]string{
	".txt": "text/plain",
	".csv": "text/csv",
	".md":  "text/markdown",
	".zip": "application/zip",
}

// TypeOf guesses a file's media type from its name.
func TypeOf(name string) string {
	extension := strings.ToLower(filepath.Ext(name))
	guessed, _, _ := strings.Cut(mime.TypeByExtension(extension), ";")
	return cmp.Or(commonTypes[extension], guessed, "application/octet-stream")
}
