package cli

import (
	"bytes"
	"cmp"
	"encoding/pem"
	"io"
	"os"
	"strings"

	"wheelhouse/internal/api"
	"wheelhouse/internal/config"
	"wheelhouse/internal/egress"
	"wheelhouse/internal/home"
)

const maxCABytes = 1 << 20

// networkOf returns a session's network settings, with this process's proxy variables. They are
// sent with each call, because a process with another environment may have started the runner.
func networkOf(settings config.Settings) (network api.Network, err error) {
	variable := func(name string) string {
		return cmp.Or(os.Getenv(name), os.Getenv(strings.ToLower(name)))
	}
	network = api.Network{
		Policy:     api.Policy(settings.Policy),
		Allow:      settings.Allow,
		Only:       settings.Only,
		Block:      settings.Block,
		NoProxy:    variable("NO_PROXY"),
		HTTPSProxy: cmp.Or(settings.Proxy, variable("HTTPS_PROXY"), variable("ALL_PROXY")),
	}
	network.HTTPProxy = cmp.Or(
		settings.Proxy, variable("HTTP_PROXY"), variable("ALL_PROXY"), network.HTTPSProxy,
	)
	if settings.CA != "" {
		network.CA, err = readCA(settings.CA)
		if err != nil {
			return network, api.Errorf(
				api.InvalidConfig,
				"--ca: %v. Give the path of a certificate, in PEM or DER",
				err,
			)
		}
	}
	return network, egress.Check(network)
}

// readCA returns a file's certificates as PEM. It drops anything else in the file, such as a key.
func readCA(path string) (string, error) {
	path, err := home.Absolute(path)
	if err != nil {
		return "", err
	}
	file, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer file.Close()
	raw, err := io.ReadAll(io.LimitReader(file, maxCABytes))
	var certificates []byte
	withoutBOM := bytes.TrimPrefix(raw, []byte("\uFEFF"))
	for block, rest := pem.Decode(withoutBOM); block != nil; block, rest = pem.Decode(rest) {
		if block.Type == "CERTIFICATE" {
			certificates = append(certificates, pem.EncodeToMemory(block)...)
		}
	}
	if certificates == nil {
		certificates = pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: raw})
	}
	return string(certificates), err
}

func sourceOf(settings config.Settings) api.Source {
	source := api.Source{Mirror: settings.Mirror, SHA256: strings.TrimSpace(settings.SHA256)}
	if settings.Archive != "" {
		path, _ := home.Absolute(settings.Archive)
		source.Archive = cmp.Or(path, settings.Archive) // the installer reports a bad path
	}
	return source
}
