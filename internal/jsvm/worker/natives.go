package worker

import (
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"strconv"
	"strings"
	"time"

	"github.com/nlnwa/whatwg-url/url"
	"golang.org/x/text/collate"
	"golang.org/x/text/encoding/htmlindex"
	"golang.org/x/text/language"
	"modernc.org/quickjs"
	"modernc.org/quickjs/intl"

	"wheelhouse/internal/jsvm"
	"wheelhouse/internal/wire"
)

var (
	errStopped      = errors.New("the cell was stopped")
	errCallTooLarge = fmt.Errorf("nothing was done: one call can carry at most %d MiB out of a cell. "+
		"Send the data in parts, or pass the path of a file", jsvm.MaxMessageBytes>>20)
)

// native is the program's one door to Go. Bytes cross it as base64.
func (e *engine) native(raw []any) (any, error) {
	var args [6]string
	for i := range min(len(raw), len(args)) {
		args[i], _ = raw[i].(string)
	}
	switch args[0] {
	case "call": // id, method, JSON, bytes
		return nil, e.send(args[1], args[2], args[3], args[4])
	case "callSync": // the same; returns the answer, a line break, and its bytes
		return e.callSync(args[1], args[2], args[3], args[4])
	case "settled":
		e.settled = true
	case "wake": // milliseconds
		ms, err := strconv.Atoi(args[1])
		e.wake.Reset(time.Duration(ms) * time.Millisecond)
		return nil, err
	case "encodeUTF8":
		return base64.StdEncoding.EncodeToString([]byte(args[1])), nil
	case "encoding": // a label; returns its standard name, or ""
		name := ""
		if found, err := htmlindex.Get(args[1]); err == nil {
			name, _ = htmlindex.Name(found) // it has just come from this index
		}
		return name, nil
	case "decode": // bytes, encoding
		return decode(args[1], args[2])
	case "collate": // two texts, a language or "" for the root order, "numeric" or "", sensitivity
		return e.worker.collator(args[3], args[4], args[5]).CompareString(args[1], args[2]), nil
	case "usage":
		return usage(e.vm)
	case "url": // address, base, part to change, its value
		return parseURL(args[1], args[2], args[3], args[4])
	case "intl":
		return nil, withoutLines(e.vm, func() error {
			if intl.Register(e.vm, intl.TimeZone(e.worker.timeZone)) == nil {
				return nil
			}
			return intl.Register(e.vm, intl.TimeZone(time.Now().Format("-07:00"))) // TZ held no zone's name
		})
	default:
		return nil, fmt.Errorf("unknown native %q", args[0])
	}
	return quickjs.Undefined{}, nil
}

func (e *engine) send(id, method, params, encoded string) error {
	number, err := strconv.Atoi(id)
	if err != nil {
		return err
	}
	data, err := base64.StdEncoding.DecodeString(encoded)
	if err != nil {
		return err
	}
	err = e.worker.conn.Send(
		jsvm.Message{Kind: jsvm.KindCall, ID: number, Method: method, Body: json.RawMessage(params)},
		data,
	)
	if errors.Is(err, wire.ErrTooLarge) {
		return errCallTooLarge
	}
	return err
}

func (e *engine) callSync(id, method, params, encoded string) (any, error) {
	if e.worker.stopping.Load() {
		return nil, errStopped
	}
	if err := e.send(id, method, params, encoded); err != nil {
		return nil, err
	}
	for {
		switch f := <-e.worker.inbox; {
		case f.Kind == jsvm.KindStop:
			return nil, errStopped
		case f.Kind == jsvm.KindReply && strconv.Itoa(f.ID) == id:
			return f.answer() + "\n" + base64.StdEncoding.EncodeToString(f.data), nil
		case f.Kind == jsvm.KindReply || len(e.backlog) < inboxFrames:
			e.backlog = append(e.backlog, f)
		}
	}
}

func decode(encoded, label string) (any, error) {
	data, err := base64.StdEncoding.DecodeString(encoded)
	if err != nil {
		return nil, err
	}
	encoding, err := htmlindex.Get(label)
	if err == nil {
		data, err = encoding.NewDecoder().Bytes(data)
	}
	return string(data), err
}

// collator orders text as a language does. A sort asks for the same one many times.
func (w *worker) collator(tag, numeric, sensitivity string) *collate.Collator {
	if key := tag + " " + numeric + " " + sensitivity; w.collation == nil || w.collationKey != key {
		options := map[string][]collate.Option{"base": {collate.Loose}, "accent": {collate.IgnoreCase}, "case": {collate.IgnoreDiacritics}}[sensitivity]
		if numeric != "" {
			options = append(options, collate.Numeric)
		}
		w.collation, w.collationKey = collate.New(language.Make(tag), options...), key
	}
	return w.collation
}

// usage returns what process.memoryUsage() and process.resourceUsage() can know inside the jail.
func usage(vm *quickjs.VM) (any, error) {
	used := heapBytes(vm)
	text, err := json.Marshal(map[string]map[string]int64{
		"memory":    {"rss": used, "heapUsed": used, "heapTotal": jsvm.MemoryBytes, "external": 0, "arrayBuffers": 0},
		"resources": {"maxRSS": used >> 10},
	})
	return string(text), err
}

var urlSetters = map[string]func(*url.Url, string){
	"protocol": (*url.Url).SetProtocol, "username": (*url.Url).SetUsername, "password": (*url.Url).SetPassword,
	"host": (*url.Url).SetHost, "hostname": (*url.Url).SetHostname, "port": (*url.Url).SetPort,
	"pathname": (*url.Url).SetPathname, "search": (*url.Url).SetSearch, "hash": (*url.Url).SetHash,
}

// parseURL returns the parts of an address as JSON, or "" if it is not valid.
func parseURL(address, base, part, value string) (any, error) {
	u, err := url.ParseRef(base, address)
	if err != nil {
		return "", nil //nolint:nilerr // an invalid address is an answer
	}
	if set := urlSetters[part]; set != nil {
		set(u, value)
	}
	parts, err := json.Marshal(map[string]string{
		"href": u.Href(
			false,
		),
		"protocol": u.Protocol(),
		"username": u.Username(),
		"password": u.Password(),
		"host":     u.Host(),
		"hostname": u.Hostname(),
		"port":     u.Port(),
		"pathname": u.Pathname(),
		"search":   u.Search(),
		"hash":     u.Hash(),
	})
	return string(parts), err
}

// localTimeZone loads the host's time zone and returns its name, or else its present offset.
func localTimeZone() string {
	offset := time.Now().Format("-07:00")
	if name := strings.TrimPrefix(os.Getenv("TZ"), ":"); name != "" {
		return name
	}
	target, _ := os.Readlink("/etc/localtime")
	if _, name, found := strings.Cut(target, "zoneinfo/"); found {
		return name
	}
	return offset
}
