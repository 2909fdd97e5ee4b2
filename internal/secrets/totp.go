package secrets

import (
	"context"
	"strings"
	"time"

	"github.com/pquerna/otp"
	"github.com/pquerna/otp/totp"
)

const (
	defaultPeriodSeconds = 30
	// minSeedChars is the base32 of 80 bits, which is the least that sites give out.
	minSeedChars = 16
	// minCodeLife is how long a code must still be valid to be worth typing.
	minCodeLife = 2 * time.Second
)

// A seed makes the one-time codes of RFC 6238.
type seed struct {
	base32  string
	options totp.ValidateOpts
}

var errBadSeed = invalid("the value is not a seed for one-time codes. Give the key that the site shows beside its " +
	"QR code (16 or more letters and digits from 2 to 7), or the whole otpauth://totp/ address in that code")

// parseSeed takes an otpauth:// address, or a key as sites show one: in any case, with spaces or hyphens.
func parseSeed(text string) (seed, error) {
	text = strings.TrimSpace(text)
	s := seed{text, totp.ValidateOpts{Period: defaultPeriodSeconds, Digits: otp.DigitsSix}}
	if strings.HasPrefix(strings.ToLower(text), "otpauth:") {
		key, err := otp.NewKeyFromURL(text)
		if err != nil || !strings.EqualFold(key.Type(), "totp") {
			return s, errBadSeed
		}
		s = seed{key.Secret(), totp.ValidateOpts{
			Period: uint(key.Period()), Digits: key.Digits(), Algorithm: key.Algorithm(), Encoder: key.Encoder(),
		}}
	}
	s.base32 = strings.Join(strings.Fields(strings.NewReplacer("-", "", "=", "").Replace(s.base32)), "")
	isUsable := len(s.base32) >= minSeedChars && s.options.Period > 0 && s.options.Digits >= 5 && s.options.Digits <= 10
	if !isUsable {
		return s, errBadSeed
	}
	if _, err := totp.GenerateCodeCustom(s.base32, time.Unix(0, 0), s.options); err != nil {
		return s, errBadSeed
	}
	return s, nil
}

// code returns the code for now. If that is about to expire, it waits for the next.
func (s seed) code(ctx context.Context, now time.Time) (string, error) {
	period := int64(s.options.Period)
	expiry := time.Unix((now.Unix()/period+1)*period, 0)
	if left := expiry.Sub(now); left < minCodeLife {
		select {
		case <-time.After(left):
			now = expiry
		case <-ctx.Done():
			return "", context.Cause(ctx)
		}
	}
	return totp.GenerateCodeCustom(s.base32, now, s.options)
}
