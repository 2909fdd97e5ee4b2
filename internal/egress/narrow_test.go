package egress

import (
	"fmt"
	"strings"
	"testing"

	"wheelhouse/internal/api"
)

func TestAClientCanOnlyNarrow(t *testing.T) {
	// Each network is its policy, its --allow and its --only.
	parse := func(text string) api.Network {
		parts := strings.Split(text, "|")
		return api.Network{
			Policy: api.Policy(parts[0]),
			Allow:  strings.Fields(parts[1]),
			Only:   strings.Fields(parts[2]),
		}
	}
	for _, c := range [][3]string{
		{"managed|a.test|b.test", "||", "managed [a.test] [b.test]"},
		{"local||", "managed||x.test", "managed [] [x.test]"},
		{"managed||", "local||", "forbidden"},
		{"managed||", "|localhost|", "forbidden"},
		{
			"managed|10.1.0.0/16 *.corp.test|",
			"|10.1.2.3:80 wiki.corp.test|",
			"managed [10.1.2.3:80 wiki.corp.test] []",
		},
		{"managed|10.1.0.0/16|", "|10.0.0.0/8|", "forbidden"},
		{"managed|a.test:8080|", "|a.test|", "forbidden"},
		{"managed|*.corp.test|", "|evilcorp.test|", "forbidden"},
		{"managed|wiki.corp.test|", "|*.corp.test|", "forbidden"},
		{"managed||*.a.test b.test", "||www.a.test c.test *.test", "managed [] [*.a.test b.test www.a.test]"},
		{"managed||*.a.test", "||c.test", "forbidden"},
		{"managed||", "||a_b!", "invalid_argument"},
	} {
		network, err := Narrow(parse(c[0]), parse(c[1]))
		got := fmt.Sprint(network.Policy, " ", network.Allow, network.Only)
		if err != nil {
			got = string(api.AsError(err, "").Code)
		}
		if got != c[2] {
			t.Errorf("%s, narrowed by %s, is %s and not %s", c[0], c[1], got, c[2])
		}
	}
}
