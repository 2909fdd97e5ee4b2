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

// native implements __native, the only Go function that the program can call. Bytes are passed as
// base64 in both directions.
func (e *engine) native(raw []any) (any, error) {
	var args [6]string
	for i := range min(len(raw), len(args)) {
		args[i], _ = raw[i].(string)
	}
	switch args[0] {
	case "call": // id, method, JSON, bytes
		return nil, e.send(args[1], args[2], args[3], args[4])
	case "callSync": // the same; returns the reply, a line break, and its bytes
		return e.callSync(args[1], args[2], args[3], args[4])
	case "settled":
		e.settled = true
	case "stay":
		e.stays = true
	case "load": // the name of a part of the program
		return nil, e.loadPart(args[1])
	case "wake": // milliseconds
		ms, err := strconv.Atoi(args[1])
		e.wake.Reset(time.Duration(ms) * time.Millisecond)
		return nil, err
	case "encodeUTF8":
		return base64.StdEncoding.EncodeToString([]byte(args[1])), nil
	case "encoding": // a label; returns its standard name, or ""
		name := ""
		if found, err := htmlindex.Get(args[1]); err == nil {
			name, _ = htmlindex.Name(found) // cannot fail: it came from the same index
		}
		return name, nil
	case "decode": // bytes, encoding
		return decode(args[1], args[2])
	case "collate": // two texts, a language or "" for the root order, "numeric" or "", sensitivity
		return e.worker.collator(args[3], args[4], args[5]).CompareString(args[1], args[2]), nil
	case "usage":
		return usage(e.vm)
	case "url": // URL, base, part to change, its value
		return parseURL(args[1], args[2], args[3], args[4])
	case "intl":
		return nil, withoutLines(e.vm, func() error {
			if intl.Register(e.vm, intl.TimeZone(e.worker.timeZone)) == nil {
				return nil
			}
			return intl.Register(e.vm, intl.TimeZone(time.Now().Format("-07:00"))) // TZ was not a zone name
		})
	default:
		return nil, fmt.Errorf("unknown native %q", args[0])
	}
	return quickjs.Undefined{}, nil
}

func (e *engine) loadPart(name string) (err error) {
	parts := e.worker.parts
	if parts[name] == nil {
		parts[name], err = e.worker.compilePart(e.vm, name)
		if err != nil {
			return err
		}
	}
	_, err = e.vm.EvalBytecode(parts[name])
	return err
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
			return f.replyJSON() + "\n" + base64.StdEncoding.EncodeToString(f.data), nil
		case f.Kind == jsvm.KindReply || len(e.backlog) < inboxSize:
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

// collator returns the collator for a language and options. It caches the last one, because a sort
// asks for the same collator at every comparison.
func (w *worker) collator(tag, numeric, sensitivity string) *collate.Collator {
	key := tag + " " + numeric + " " + sensitivity
	if w.lastCollator != nil && w.lastCollatorKey == key {
		return w.lastCollator
	}
	var options []collate.Option
	switch sensitivity {
	case "base":
		options = append(options, collate.Loose)
	case "accent":
		options = append(options, collate.IgnoreCase)
	case "case":
		options = append(options, collate.IgnoreDiacritics)
	}
	if numeric != "" {
		options = append(options, collate.Numeric)
	}
	w.lastCollator = collate.New(language.Make(tag), options...)
	w.lastCollatorKey = key
	return w.lastCollator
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

// parseURL returns the parts of a URL as JSON, or "" if it is not valid. If part is not empty, it
// first sets that part to value.
func parseURL(address, base, part, value string) (any, error) {
	u, err := url.ParseRef(base, address)
	if err != nil {
		return "", nil //nolint:nilerr // the program throws its own error for ""
	}
	if set := urlSetters[part]; set != nil {
		set(u, value)
	}
	parts, err := json.Marshal(map[string]string{
		"href":     u.Href(false),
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

// localTimeZone loads the host's time zone and returns its name, or else its current UTC offset.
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
