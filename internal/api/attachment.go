package api

import (
	"crypto/rand"
	"crypto/sha256"
	"fmt"
	"regexp"
	"strings"
)

// An Attachment is a file that a fleet keeps for an account.
type Attachment struct {
	// FileID is a random key, a slash and the name. In a session's folder it is also the file's path.
	FileID   string `json:"fileId"`
	Name     string `json:"name"`
	MimeType string `json:"mimeType"`
	Size     int64  `json:"size"`
	SHA256   string `json:"sha256"`
	Data     []byte `json:"data,omitempty"`
}

// AttachmentKey matches the key in a FileID.
var AttachmentKey = regexp.MustCompile(`\batt-[a-z2-7]{26}\b`)

// NewAttachment returns an Attachment with a new key. The name must be safe as a file's name.
func NewAttachment(name, mimeType string, data []byte) Attachment {
	return Attachment{
		"att-" + strings.ToLower(rand.Text()) + "/" + name,
		name,
		mimeType,
		int64(len(data)),
		fmt.Sprintf("%x", sha256.Sum256(data)),
		data,
	}
}
