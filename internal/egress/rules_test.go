package egress

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"wheelhouse/internal/api"
)

// The resolver and the dialer are a fakeNetwork's, so no address here is ever contacted.
func TestAddressesOfLocalNetworksNAT64AndClouds(t *testing.T) {
	local, managed := api.Network{}, api.Network{Policy: api.Managed}
	proxied := api.Network{HTTPProxy: "proxy.test:3128"}
	for _, c := range []struct {
		network   api.Network
		addresses string
		// dialled lists every address that is tried, when the first of them is down.
		dialled, refusal string
	}{
		{local, "fe80::1 192.168.1.7", "192.168.1.7:80", ""},
		{local, "169.254.169.254 10.0.0.1", "10.0.0.1:80", ""},
		{managed, "fe80::1 93.184.0.1", "93.184.0.1:80", ""},
		{managed, "fe80::1 192.168.1.7", "", "--allow site.test:80"},
		{
			api.Network{Policy: api.Managed, Allow: []string{"site.test"}},
			"fe80::1 192.168.1.7",
			"192.168.1.7:80",
			"",
		},
		{proxied, "127.0.0.1 fe80::1", "127.0.0.1:80", ""},
		{proxied, "93.184.0.1 169.254.169.254", "", "link-local"},

		{managed, "93.184.0.1 64:ff9b::93.184.0.1", "93.184.0.1:80 [64:ff9b::5db8:1]:80", ""},
		{managed, "64:ff9b:1::93.184.0.1", "[64:ff9b:1::5db8:1]:80", ""},
		{managed, "64:ff9b::10.0.0.1", "", "not on the public internet"},
		{managed, "64:ff9b::93.184.0.9", "", "not on the public internet"},
		{local, "64:ff9b::169.254.169.254", "", "link-local"},

		{managed, "168.63.129.16", "", "metadata service"},
		{managed, "64:ff9b::168.63.129.16", "", "metadata service"},
		{local, "168.63.129.16", "", "metadata service"},
		{local, "fd00:ec2::254", "", "metadata service"},
		{api.Network{Allow: []string{"site.test"}}, "100.100.100.200", "", "metadata service"},
		{api.Network{Allow: []string{"100.100.100.200"}}, "100.100.100.200", "100.100.100.200:80", ""},
	} {
		first, _, _ := strings.Cut(c.dialled, " ")
		w := &fakeNetwork{names: map[string]string{"site.test": c.addresses}, down: first}
		r, err := newConnector(w.options(c.network))
		if err != nil {
			t.Fatal(err)
		}
		_, err = r.connect(t.Context(), target{"site.test", 80}, false)
		_, refused := errors.AsType[*Refusal](err)
		if dialled := strings.Join(w.dialed, " "); dialled != c.dialled {
			t.Errorf("%s: dialled %q, want %q", c.addresses, dialled, c.dialled)
		}
		if refused != (c.refusal != "") || !strings.Contains(fmt.Sprint(err), c.refusal) {
			t.Errorf("%s: got %v, want the refusal %q", c.addresses, err, c.refusal)
		}
	}
}

func TestGNOMEsSOCKSAddressIsSOCKS5(t *testing.T) {
	w := &fakeNetwork{down: "proxy.test:1080"}
	r, err := newConnector(w.options(api.Network{HTTPSProxy: "socks://proxy.test/"}))
	if err != nil {
		t.Fatal(err)
	}
	_, err = r.connect(t.Context(), target{"site.test", 443}, true)
	if fmt.Sprint(w.dialed) != "[proxy.test:1080]" || !strings.Contains(fmt.Sprint(err), "socks connect") {
		t.Errorf("dialled %v, and got %v", w.dialed, err)
	}
	err = Check(api.Network{HTTPSProxy: "socks4://proxy.test"})
	if !strings.Contains(fmt.Sprint(err), "ALL_PROXY") {
		t.Errorf("the error does not name every source of the address: %v", err)
	}
}
