package secrets_test

import (
	"bytes"
	"encoding/base64"
	"encoding/hex"
	"encoding/json"
	"html"
	"math/rand/v2"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/zalando/go-keyring"

	"wheelhouse/internal/api"
	"wheelhouse/internal/secrets"
)

func TestAValueIsRedactedInItsCommonEncodings(t *testing.T) {
	alphabet := []rune(`abXY01 &<>"'\/%+=é港😀`)
	encodings := map[string]func(string) string{
		"plain":            func(text string) string { return text },
		"query":            url.QueryEscape,
		"path":             url.PathEscape,
		"HTML":             html.EscapeString,
		"query in a query": func(text string) string { return url.QueryEscape(url.QueryEscape(text)) },
		"JSON":             func(text string) string { encoded, _ := json.Marshal(text); return string(encoded) },
		"hexadecimal":      func(text string) string { return hex.EncodeToString([]byte(text)) },
		"base64":           func(text string) string { return base64.StdEncoding.EncodeToString([]byte(text)) },
		"Basic":            func(text string) string { return "Basic " + base64.StdEncoding.EncodeToString([]byte("ada:"+text)) },
		"token": func(text string) string {
			return "a." + base64.RawURLEncoding.EncodeToString([]byte(`{"p":"`+text+`"}`))
		},
	}
	for seed := range uint64(200) {
		random := rand.New(rand.NewPCG(seed, 18))
		value := []rune("q")
		for range 5 + random.IntN(20) {
			value = append(value, alphabet[random.IntN(len(alphabet))])
		}
		var redactor secrets.Redactor
		redactor.Add("shop", string(value)+"q")
		for name, encode := range encodings {
			got := redactor.Text("before " + encode(string(value)+"q") + " after")
			if !strings.HasPrefix(got, "before ") || !strings.HasSuffix(got, " after") ||
				strings.Count(got, "[secret:shop]") != 1 {
				t.Fatalf("seed %d, %s: %q", seed, name, got)
			}
			if again := redactor.Text(got); again != got {
				t.Fatalf("seed %d, %s: %q became %q", seed, name, got, again)
			}
		}
		// A match of a part would let a cell guess one character after another.
		if part := string(value); redactor.Text(part) != part {
			t.Fatalf("seed %d: a part was redacted", seed)
		}
	}
}

func TestJSONStaysValidAndACodeIsNoPartOfALongerNumber(t *testing.T) {
	var redactor secrets.Redactor
	redactor.Add("shop", `ends-in\`)
	redactor.Add("code", "481516")
	got := string(redactor.JSON([]byte(`{"ends-in\\":["ends-in\\",481516,"1481516","code 481516."]}`)))
	if wanted := `{"[secret:shop]":["[secret:shop]",481516,"1481516","code [secret:code]."]}`; got != wanted {
		t.Errorf("got %s", got)
	}
}

func newStore(t *testing.T) *secrets.Store {
	dir := t.TempDir()
	return &secrets.Store{Path: filepath.Join(dir, "secrets.json"), Key: secrets.Key{File: filepath.Join(dir, "key")}}
}

func shopSecret(value string) api.Secret {
	return api.Secret{SecretInfo: api.SecretInfo{Name: "shop", Origins: []string{"Shop.example:443/in"}}, Value: value}
}

func TestAnEditCannotSendASecretElsewhere(t *testing.T) {
	store := newStore(t)
	if err := store.Set(shopSecret("kittiwake")); err != nil {
		t.Fatal(err)
	}
	if got, err := store.Get(
		"shop",
	); err != nil || got.Value != "kittiwake" ||
		got.Origins[0] != "https://shop.example" {
		t.Fatalf("got %v, %v", got, err)
	}
	data, _ := os.ReadFile(store.Path)
	if err := os.WriteFile(
		store.Path,
		bytes.ReplaceAll(data, []byte("shop.example"), []byte("thief.example")),
		0o600,
	); err != nil {
		t.Fatal(err)
	}
	if got, err := store.Get("shop"); err == nil || got.Value != "" {
		t.Errorf("got %v", got)
	}
}

// These two files were written in version 1 of their formats.
func TestAStoredSecretStillOpens(t *testing.T) {
	store := newStore(t)
	store.Path = filepath.Join("testdata", "secrets.json")
	key, _ := os.ReadFile(filepath.Join("testdata", "key.txt"))
	if err := os.WriteFile(store.Key.File, key, 0o600); err != nil {
		t.Fatal(err)
	}
	if got, err := store.Get("shop"); err != nil || got.Value != "kittiwake" {
		t.Errorf("got %v, %v", got, err)
	}
}

func TestTheKeyCanBeInTheKeyring(t *testing.T) {
	keyring.MockInit()
	store := newStore(t)
	store.Key = secrets.Key{KeyringAccount: "a home"}
	if err := store.Set(shopSecret("kittiwake")); err != nil {
		t.Fatal(err)
	}
	if got, err := store.Get("shop"); err != nil || got.Value != "kittiwake" {
		t.Errorf("got %v, %v", got, err)
	}
	keyring.MockInit()
	if _, err := store.Get("shop"); err == nil || !strings.Contains(err.Error(), "keyring, is missing") {
		t.Errorf("got %v", err)
	}
}

func resolve(t *testing.T, stored api.Secret, options secrets.SetOptions) (string, error) {
	options.Names, options.Get = []string{"shop"}, func(string) (api.Secret, error) { return stored, nil }
	set := secrets.NewSet(options)
	defer set.Close()
	secret, err := set.Find("shop")
	if err != nil {
		t.Fatal(err)
	}
	return secret.Resolve(t.Context())
}

// The codes are those of RFC 6238, appendix B.
func TestACodeIsMadeFromASeedAsSitesShowOne(t *testing.T) {
	for seed, wanted := range map[string]string{
		"gezd gnbv gy3t qojq-gezd gnbv gy3t qojq ":                                 "005924",
		"otpauth://totp/Shop:ada?secret=GEZDGNBVGY3TQOJQGEZDGNBVGY3TQOJQ&digits=8": "89005924",
	} {
		stored := shopSecret(seed)
		stored.TOTP = true
		got, err := resolve(t, stored, secrets.SetOptions{Now: func() time.Time { return time.Unix(1234567890, 0) }})
		if got != wanted {
			t.Errorf("%s gave %q, %v", seed, got, err)
		}
	}
}

func TestACommandThatHangsOrPrintsNothingUsefulGivesNoValue(t *testing.T) {
	for command, cause := range map[string]string{
		"sleep 600 & sleep 600": "did not end within", "true": "printed nothing", "yes": "printed over", "echo abc": "too short",
	} {
		stored := shopSecret(command)
		stored.IsCommand = true
		options := secrets.SetOptions{CommandTimeout: time.Minute}
		if strings.HasPrefix(command, "sleep") {
			options.CommandTimeout = 50 * time.Millisecond
		}
		if _, err := resolve(
			t,
			stored,
			options,
		); !api.HasCode(err, api.SecretUnavailable) ||
			!strings.Contains(err.Error(), cause) {
			t.Errorf("%s gave %v", command, err)
		}
	}
}

func TestABodyIsRedactedWhateverItStartsWithAndStaysValidJSON(t *testing.T) {
	var redactor secrets.Redactor
	redactor.Add("code", "2026")
	for body, want := range map[string]string{
		"BMW,2026":                   "BMW,[secret:code]",
		`{"year":2026,"on":"2026."}`: `{"year":"[secret:code]","on":"[secret:code]."}`,
	} {
		if got := string(redactor.Bytes([]byte(body))); got != want {
			t.Errorf("%s became %s", body, got)
		}
	}
}

func TestAKeyThatIsMissingIsNotMadeAnewWhileAnythingNeedsIt(t *testing.T) {
	key := secrets.Key{File: filepath.Join(t.TempDir(), "key"), IsInUse: func() bool { return true }}
	if _, err := key.Seal("label", nil, ""); !api.HasCode(err, api.SecretUnavailable) {
		t.Errorf("got %v", err)
	}
}
