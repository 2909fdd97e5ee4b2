package secrets

import (
	"cmp"
	"crypto/rand"
	"crypto/sha256"
	"encoding/base64"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"time"

	"github.com/zalando/go-keyring"
	"golang.org/x/crypto/chacha20poly1305"

	"wheelhouse/internal/api"
	"wheelhouse/internal/atomicfile"
	"wheelhouse/internal/task"
	"wheelhouse/internal/textutil"
)

const (
	// Keyring is the setting that keeps the key in the system's keyring.
	Keyring        = "keyring"
	keyringService = "wheelhouse"
	// keyringTimeout leaves a person the time to unlock the keyring.
	keyringTimeout = 30 * time.Second
	// keyPrefix starts the text of a key, and gives the version of its format. The rest is 32 bytes in base64.
	keyPrefix = "wheelhouse-key-1:"
)

// A Key says where the key is that encrypts secrets. It is read at each use, from that place and no other.
// While a key is being replaced, that place has several, one on each line.
type Key struct {
	// File is the path of the key's file. If it is empty, the key is the keyring's entry for KeyringAccount.
	File           string
	KeyringAccount string
	// IsInUse, if set, reports whether the home has anything encrypted. A key that is missing is then not made anew.
	IsInUse func() bool
	// CurrentID, if set, is the key with which Seal encrypts.
	CurrentID string
}

// A Box is a value encrypted with XChaCha20-Poly1305. It is stored, so its JSON is part of the formats.
type Box struct {
	// KeyID tells one key from another, and gives neither away.
	KeyID string `json:"keyId"`
	// Data is the nonce, followed by the ciphertext.
	Data []byte `json:"data"`
}

// creating keeps two first uses from making two keys.
var creating sync.Mutex

func (k Key) String() string { return cmp.Or(k.File, "the system's keyring") }

func (k Key) unavailable(format string, args ...any) error {
	return api.Errorf(api.SecretUnavailable, "the key for secrets, in %s, %s", k, fmt.Sprintf(format, args...))
}

const startAfresh = "Restore it, or correct secretKey in the settings. " +
	"If it is lost for good, remove every secret and each profile's passkeys.json, and set them again"

// Seal encrypts a value. Open needs the same label. usedKeyID is that of the boxes which are stored already.
// Only if it is empty may a key that is missing be made.
func (k Key) Seal(label string, value []byte, usedKeyID string) (Box, error) {
	key, err := k.forSealing(usedKeyID)
	if err != nil {
		return Box{}, err
	}
	cipher, _ := chacha20poly1305.NewX(key) // read has checked the length
	nonce := make([]byte, cipher.NonceSize())
	_, _ = rand.Read(nonce) // it never fails
	return Box{KeyID: idOf(key), Data: cipher.Seal(nonce, nonce, value, []byte(label))}, nil
}

// forSealing returns the key for a new box, after making it if Seal's rule allows that.
func (k Key) forSealing(usedKeyID string) ([]byte, error) {
	creating.Lock()
	defer creating.Unlock()
	usedKeyID = cmp.Or(k.CurrentID, usedKeyID)
	keys, err := k.read()
	if errors.Is(err, fs.ErrNotExist) && usedKeyID == "" && (k.IsInUse == nil || !k.IsInUse()) {
		keys, err = k.create()
	}
	if err != nil {
		return nil, k.explain(err)
	}
	return k.choose(keys, cmp.Or(usedKeyID, idOf(keys[0])))
}

// ErrDamaged is the failure of Open if the key is the right one.
var ErrDamaged = api.Errorf(api.SecretUnavailable, "what is stored has been damaged or edited. Set it again")

// Open decrypts a value.
func (k Key) Open(label string, box Box) ([]byte, error) {
	keys, err := k.read()
	if err != nil {
		return nil, k.explain(err)
	}
	key, err := k.choose(keys, box.KeyID)
	if err != nil {
		return nil, err
	}
	cipher, _ := chacha20poly1305.NewX(key) // read has checked the length
	split := min(cipher.NonceSize(), len(box.Data))
	nonce := make([]byte, cipher.NonceSize())
	copy(nonce, box.Data[:split])
	value, err := cipher.Open(nil, nonce, box.Data[split:], []byte(label))
	if err != nil {
		return nil, ErrDamaged
	}
	return value, nil
}

// IDs returns the ID of each key, in the order of their lines. There is at least one.
func (k Key) IDs() (ids []string, _ error) {
	keys, err := k.read()
	if err != nil {
		return nil, k.explain(err)
	}
	for _, key := range keys {
		ids = append(ids, idOf(key))
	}
	return ids, nil
}

// explain words a failure to read the keys.
func (k Key) explain(readErr error) error {
	if errors.Is(readErr, fs.ErrNotExist) {
		return k.unavailable("is missing. %s", startAfresh)
	}
	return k.unavailable("cannot be used: %v", readErr)
}

func (k Key) choose(keys [][]byte, id string) ([]byte, error) {
	for _, key := range keys {
		if idOf(key) == id {
			return key, nil
		}
	}
	return nil, k.unavailable("is not the one that was used before. %s", startAfresh)
}

func idOf(key []byte) string { return fmt.Sprintf("%.8x", sha256.Sum256(key)) }

// read returns at least one key, or fs.ErrNotExist if there is none.
func (k Key) read() (keys [][]byte, _ error) {
	text, err := k.readText()
	if err != nil {
		return nil, err
	}
	errFormat := fmt.Errorf("it must be %s and then 32 bytes in base64", keyPrefix)
	for _, line := range strings.Fields(text) {
		encoded, hasPrefix := strings.CutPrefix(line, keyPrefix)
		key, err := base64.StdEncoding.DecodeString(encoded)
		if !hasPrefix || err != nil || len(key) != chacha20poly1305.KeySize {
			return nil, fmt.Errorf("%w, with each key on a line of its own", errFormat)
		}
		keys = append(keys, key)
	}
	if len(keys) == 0 {
		return nil, errFormat
	}
	return keys, nil
}

func (k Key) readText() (string, error) {
	if k.File == "" {
		return askKeyring(func() (string, error) { return keyring.Get(keyringService, k.KeyringAccount) })
	}
	info, err := os.Stat(k.File)
	if err != nil {
		return "", err
	}
	if runtime.GOOS != "windows" && info.Mode().Perm()&0o007 != 0 {
		return "", errors.New("every user can read it. Run chmod 600 on it")
	}
	data, err := os.ReadFile(k.File)
	return string(textutil.DecodeFile(data)), err
}

// NewKeyText returns a new key, as a line of its file.
func NewKeyText() string {
	key := make([]byte, chacha20poly1305.KeySize)
	_, _ = rand.Read(key) // it never fails
	return keyPrefix + base64.StdEncoding.EncodeToString(key)
}

func (k Key) create() (keys [][]byte, err error) {
	text := NewKeyText()
	if k.File == "" {
		_, err = askKeyring(func() (string, error) { return "", keyring.Set(keyringService, k.KeyringAccount, text) })
	} else if err = os.MkdirAll(filepath.Dir(k.File), 0o700); err == nil {
		err = atomicfile.Write(k.File, []byte(text+"\n"), atomicfile.Options{})
	}
	if err != nil {
		return nil, err
	}
	return k.read()
}

// askKeyring bounds the wait for a keyring, whose library has no way to give up.
func askKeyring(ask func() (string, error)) (string, error) {
	var text string
	var err error
	answered := make(chan struct{})
	task.Go(func() {
		text, err = ask()
		close(answered)
	})
	select {
	case <-answered:
	case <-time.After(keyringTimeout):
		return "", fmt.Errorf("it did not answer within %s. Unlock it", keyringTimeout)
	}
	if errors.Is(err, keyring.ErrNotFound) {
		return "", fs.ErrNotExist
	}
	if err != nil { // the cause is not wrapped, since a missing socket must not pass for a missing key
		return "", errors.New(err.Error())
	}
	return text, nil
}
