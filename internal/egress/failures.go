package egress

import (
	"context"
	"errors"
	"net"
	"net/url"
	"strings"
	"sync"
)

const maxFailures = 256

// A Failure is why the proxy made no connection.
type Failure struct {
	// Blocked is set if the rules forbade it.
	Blocked bool
	// NetError is the error that Chromium would report with no proxy, such as
	// net::ERR_CONNECTION_REFUSED.
	NetError string
	// Reason adds detail, where NetError is not enough.
	Reason string
}

// failures holds the last failure of each of the latest maxFailures targets that had one.
type failures struct {
	mu    sync.Mutex // guards last and order
	last  map[target]Failure
	order []target
}

func classify(err error) Failure {
	if refusal, refused := errors.AsType[*Refusal](err); refused {
		return Failure{true, "net::ERR_BLOCKED_BY_CLIENT", refusal.Reason}
	}
	_, upstream := errors.AsType[*upstreamError](err)
	_, unresolved := errors.AsType[*net.DNSError](err)
	timeout, _ := errors.AsType[net.Error](err)
	switch {
	case upstream:
		return Failure{NetError: "net::ERR_PROXY_CONNECTION_FAILED", Reason: err.Error()}
	case unresolved:
		return Failure{NetError: "net::ERR_NAME_NOT_RESOLVED"}
	case errors.Is(err, errNotHTTP):
		return Failure{
			NetError: "net::ERR_INVALID_HTTP_RESPONSE",
			Reason:   errNotHTTP.Error() + ". Check the port, or try https://",
		}
	case errors.Is(err, context.DeadlineExceeded) || timeout != nil && timeout.Timeout():
		return Failure{
			NetError: "net::ERR_CONNECTION_TIMED_OUT",
			Reason:   "the server did not take the connection",
		}
	case strings.Contains(err.Error(), "refused"): // the errno differs between systems
		return Failure{NetError: "net::ERR_CONNECTION_REFUSED"}
	}
	return Failure{NetError: "net::ERR_CONNECTION_FAILED", Reason: err.Error()}
}

func (f *failures) add(to target, err error) Failure {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.last == nil {
		f.last = map[target]Failure{}
	}
	if _, known := f.last[to]; !known {
		f.order = append(f.order, to)
		if len(f.order) > maxFailures {
			delete(f.last, f.order[0])
			f.order = f.order[1:]
		}
	}
	f.last[to] = classify(err)
	return f.last[to]
}

// proxySymptoms are the errors that Chromium reports when the proxy fails a tunnel or a plain
// request.
var proxySymptoms = []string{
	"net::ERR_TUNNEL_CONNECTION_FAILED",
	"net::ERR_RESPONSE_HEADERS_MULTIPLE_CONTENT_LENGTH",
}

// Explain rewrites Chromium's error text for a URL. If the proxy caused the error, Explain replaces
// the generic symptom with the real cause, which it also returns.
func (p *Proxy) Explain(address, message string) (string, Failure) {
	for _, symptom := range proxySymptoms {
		if !strings.Contains(message, symptom) {
			continue
		}
		scheme, rest, _ := strings.Cut(address, "://")
		authority, _, _ := strings.Cut(rest, "/")
		u, err := url.Parse("//" + authority)
		if err != nil {
			break
		}
		var defaultPort uint16 = 80
		if scheme == "https" || scheme == "wss" {
			defaultPort = 443
		}
		to, _ := parseTarget(u.Host, defaultPort)
		p.failures.mu.Lock()
		failure, known := p.failures.last[to]
		p.failures.mu.Unlock()
		if known {
			return strings.Replace(message, symptom, failure.NetError, 1), failure
		}
	}
	return message, Failure{}
}
