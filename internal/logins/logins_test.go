package logins_test

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"
	"time"

	"golang.org/x/text/encoding/unicode"

	"wheelhouse/internal/api"
	"wheelhouse/internal/browser"
	"wheelhouse/internal/logins"
)

const (
	cleanLines = "# Netscape HTTP Cookie File\n#HttpOnly_.shop.example\tTRUE\t/\tTRUE\t2000000000\tsid\ta b=c\n" +
		"shop.example\tFALSE\t/cart\tFALSE\t0\tempty\t\n"
	cleanState = `{"cookies":[{"name":"sid","value":"a b=c","domain":".shop.example","path":"/","expires":2000000000,"httpOnly":true,"secure":true},` +
		`{"name":"empty","value":"","domain":"shop.example","path":"/cart","expires":-1,"httpOnly":false,"secure":false}],"origins":null}`
	fromExtension = `[{"name":"sid","value":"a b=c","domain":".shop.example","hostOnly":false,"path":"/","expirationDate":2000000000,` +
		`"httpOnly":true,"secure":true,"sameSite":"unspecified","session":false,"storeId":null},` +
		`{"name":"empty","value":"","domain":"shop.example","hostOnly":true,"path":"/cart","sameSite":null,"session":true}]`
)

func TestAFileAsPeopleSaveItGivesTheSameLogins(t *testing.T) {
	inUTF16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(cleanLines)
	for name, text := range map[string]string{
		"clean": cleanLines, "state": cleanState, "extension": fromExtension, "UTF-16": inUTF16,
		"BOM": "\ufeff" + cleanLines, "state with BOM": "\ufeff\r\n" + cleanState,
		"CRLF": strings.ReplaceAll(cleanLines, "\n", "\r\n"), "CR": strings.ReplaceAll(cleanLines, "\n", "\r"),
		"spaces":       strings.ReplaceAll(cleanLines, "\t", "    "),
		"trimmed":      strings.TrimSpace(cleanLines),
		"blank lines":  strings.ReplaceAll(cleanLines, "\n", " \n\n  "),
		"lower case":   strings.NewReplacer("TRUE", "true", "FALSE", "false").Replace(cleanLines),
		"milliseconds": strings.Replace(cleanLines, "2000000000", "2000000000000", 1),
		"since 1601":   strings.Replace(cleanLines, "2000000000", "13644473600000000", 1),
	} {
		state, err := logins.Parse([]byte(text))
		if encoded, _ := json.Marshal(state); err != nil || string(encoded) != cleanState {
			t.Errorf("%s gave %s, %v", name, encoded, err)
		}
	}
}

func TestAWrongFileNamesItsCauseAndNoValue(t *testing.T) {
	for text, cause := range map[string]string{
		" \n":                        "it is empty",
		"SQLite format 3\x00private": "own database",
		"Cookie: sid=private":        "line 1 is not a cookie",
		"\n\na.example\tyes\t/\tno\t0\tsid\tprivate":     "line 3 needs TRUE or FALSE",
		"a.example\tTRUE\t/\tTRUE\tsoon\tsid\tprivate":   "line 1 needs a number",
		`{"cookies":[{"name":"sid","value":"private"`:    "line 1 is not JSON",
		`{"cookies":[{"name":"sid","value":"private"}]}`: "cookie 1 has no domain",
		`[{"value":"private","domain":"a.example"}]`:     "cookie 1 has no name",
		`{"token":"private"}`:                            "neither cookies nor origins",
	} {
		_, err := logins.Parse([]byte(text))
		if err == nil || !strings.Contains(err.Error(), cause) || strings.Contains(err.Error(), "private") {
			t.Errorf("%q gave %v", text, err)
		}
	}
}

func TestASiteHasItsSubdomainsAndTheCookiesThatAreSentToIt(t *testing.T) {
	sites, err := logins.ParseSites([]string{"https://App.Shop.example:8443/login", "127.0.0.1"})
	if err != nil {
		t.Fatal(err)
	}
	for domain, isTaken := range map[string]bool{
		"app.shop.example": true, "eu.app.shop.example": true, ".shop.example": true, "127.0.0.1": true,
		"shop.example": false, "mail.shop.example": false, "myapp.shop.example": false, "127.0.0.2": false,
	} {
		kept, _ := sites.Select(&browser.StorageState{Cookies: []browser.Cookie{{Domain: domain}}}, time.Now())
		if len(kept.Cookies) == 1 != isTaken {
			t.Errorf("%s is taken: %t", domain, !isTaken)
		}
	}
	for _, name := range []string{"com", "*.co.uk", "github.io", "", "a b"} {
		if _, err := logins.ParseSites([]string{name}); err == nil {
			t.Errorf("%q was taken for a site", name)
		}
	}
}

func FuzzParse(f *testing.F) {
	for _, seed := range []string{cleanLines, cleanState, fromExtension, `{"origins":[{"origin":"https://a.example"}]}`} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		state, err := logins.Parse(data)
		if err != nil {
			if state != nil || !api.HasCode(err, api.InvalidArgument) {
				t.Fatalf("it gave %v with %v", state, err)
			}
			return
		}
		// The command line sends on what it has selected, and the runner reads that again.
		kept, _ := logins.Sites(nil).Select(state, time.Unix(0, 0))
		encoded, err := json.Marshal(kept)
		if err != nil {
			t.Fatal(err)
		}
		again, err := logins.Parse(encoded)
		if err != nil || !slices.Equal(logins.Describe(again), logins.Describe(kept)) {
			t.Fatalf("%s is read again as %v, %v", encoded, again, err)
		}
	})
}
