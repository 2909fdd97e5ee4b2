package egress

import (
	"context"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/sha256"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/base64"
	"time"
)

// Chromium has no flag that adds a CA. It has only one that trusts any chain containing a given
// public key, whether or not that key signed anything. So the proxy itself verifies a site against
// the private CA. If the site passes, the proxy terminates the browser's TLS, with a key that never
// leaves this machine. Other sites are tunnelled unchanged, for the browser to verify.

// An Identity is the key and the certificate with which the proxy terminates TLS.
type Identity struct {
	// Fingerprint is the value for --ignore-certificate-errors-spki-list.
	Fingerprint string
	certificate tls.Certificate
}

// NewIdentity makes a new key.
func NewIdentity() (*Identity, error) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return nil, err
	}
	template := &x509.Certificate{
		Subject:   pkix.Name{CommonName: loginName},
		NotBefore: time.Now().Add(-time.Hour),
		NotAfter:  time.Now().AddDate(1, 0, 0),
	}
	certificate, err := x509.CreateCertificate(rand.Reader, template, template, &key.PublicKey, key)
	if err != nil {
		return nil, err
	}
	public, err := x509.MarshalPKIXPublicKey(&key.PublicKey)
	sum := sha256.Sum256(public)
	return &Identity{
		base64.StdEncoding.EncodeToString(sum[:]),
		tls.Certificate{Certificate: [][]byte{certificate}, PrivateKey: key},
	}, err
}

// tlsHandshake is the first byte that a TLS client sends.
const tlsHandshake = 0x16

func (p *Proxy) tunnel(ctx context.Context, browser *socket, site *link, r *request) {
	browser.writeHead("200 Connection Established")
	if p.privateCA == nil {
		splice(browser, site)
		return
	}
	if first, err := browser.in.Peek(1); err != nil || first[0] != tlsHandshake {
		splice(browser, site)
		return
	}
	bounded, cancel := context.WithTimeout(ctx, connectTimeout)
	defer cancel()
	outer := tls.Client(
		site,
		&tls.Config{ServerName: r.to.host, RootCAs: p.privateCA, NextProtos: []string{"http/1.1"}},
	)
	if outer.HandshakeContext(bounded) == nil {
		splice(
			tls.Server(
				browser,
				&tls.Config{
					Certificates: []tls.Certificate{p.Identity.certificate},
					NextProtos:   []string{"http/1.1"},
				},
			),
			outer,
		)
		return
	}
	site.Close()
	if again, err := p.open(ctx, r); err == nil {
		splice(browser, again)
	}
}
