// Package extension is the runner's side of the browser extension, whose own code is in ./src.
//
//	listener := extension.NewListener(folder, onListen)
//	transport, err := listener.Open(ctx) // speaks CDP, as a browser would
//
// The extension dials a port on loopback. Each side proves that it has the secret that was written
// into the extension's folder, so no page and no other user can impersonate either. The person
// decides, in the extension, which tabs may be used.
package extension

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/sha256"
	"crypto/x509"
	"embed"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	mathrand "math/rand/v2"
	"net"
	"os"
	"path/filepath"

	"wheelhouse/internal/api"
)

const (
	pairingFile   = "pairing.json"
	pairingFormat = 1
)

//go:embed static
var static embed.FS

// A Pairing ties one copy of the extension to one home. It is a stored format.
type Pairing struct {
	Format int    `json:"format"`
	Port   int    `json:"port"`
	Secret string `json:"secret"`
	// Key is the public key from which a browser derives the extension's ID, and so its origin.
	// Nothing is signed with it.
	Key []byte `json:"key"`
}

// NewPairing creates a pairing, with a free port below the system's ephemeral range.
func NewPairing() (Pairing, error) {
	p := Pairing{Format: pairingFormat, Secret: rand.Text() + rand.Text()}
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err == nil {
		p.Key, err = x509.MarshalPKIXPublicKey(&key.PublicKey)
	}
	for tries := 0; err == nil; tries++ {
		p.Port = 12000 + mathrand.N(7000)
		if listener, failure := net.Listen("tcp", p.address()); failure == nil {
			return p, listener.Close()
		} else if tries == 100 {
			err = failure
		}
	}
	return p, err
}

// ReadPairing reads the pairing in an extension's folder.
func ReadPairing(folder string) (p Pairing, _ error) {
	path := filepath.Join(folder, pairingFile)
	raw, err := os.ReadFile(path)
	if err != nil {
		return p, err
	}
	if json.Unmarshal(raw, &p) != nil || p.Format != pairingFormat || p.Secret == "" {
		return p, api.Errorf(
			api.StorageInvalid,
			"%s is damaged, or of a later wheelhouse. Run `wheelhouse extension --reset`, and pair again",
			path,
		)
	}
	return p, nil
}

func (p Pairing) address() string { return fmt.Sprint("127.0.0.1:", p.Port) }

// Origin returns the extension's origin.
func (p Pairing) Origin() string {
	sum, id := sha256.Sum256(p.Key), make([]byte, 0, 32)
	for _, b := range sum[:16] {
		id = append(id, 'a'+b>>4, 'a'+b&15)
	}
	return "chrome-extension://" + string(id)
}

// Write writes the extension to a folder that is new, empty, or has the extension already.
func (p Pairing) Write(folder string) error {
	if entries, _ := os.ReadDir(folder); len(entries) > 0 {
		if _, err := os.Stat(filepath.Join(folder, pairingFile)); err != nil {
			return api.Errorf(
				api.InvalidArgument, "%s has other files in it. Name a new folder", folder,
			)
		}
	}
	pairing, _ := json.Marshal(p) // plain data cannot fail
	err := errors.Join(
		os.MkdirAll(folder, 0o700),
		os.WriteFile(filepath.Join(folder, pairingFile), pairing, 0o600),
	)
	entries, _ := fs.ReadDir(static, "static") // it is embedded
	for _, entry := range entries {
		data, _ := static.ReadFile("static/" + entry.Name())
		if entry.Name() == "manifest.json" {
			var manifest map[string]any
			_ = json.Unmarshal(data, &manifest) // it is ours
			manifest["key"] = p.Key
			data, _ = json.MarshalIndent(manifest, "", "  ")
		}
		if err == nil {
			err = os.WriteFile(filepath.Join(folder, entry.Name()), data, 0o600)
		}
	}
	return err
}
