package injected

import (
	"encoding/json"
	"fmt"
	"reflect"
	"slices"

	jsonv2 "github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"wheelhouse/internal/api"
	"wheelhouse/internal/browser/selector"
)

// None is the parameters, or the result, of an operation that has none.
type None struct{}

// An Op is an operation on a whole document, with parameters P and result R.
type Op[P, R any] struct{ name string }

// An ElementOp is an operation on the elements that a locator matches. In TypeScript, its argument
// has the fields of both P and Located.
type ElementOp[P, R any] struct{ name string }

// Nodes is the result type of an operation that returns an array of DOM elements, and not JSON.
type Nodes struct{}

// An Enum is a string type with a fixed set of values. In TypeScript it is the union of those.
type Enum interface{ Values() []string }

// Located is the part of an ElementOp's argument that says which elements it is about.
type Located struct {
	// Steps may be nil, which is null in JSON, for an operation that also works without an element.
	Steps []selector.Step `json:"steps"`
	// Revision changes after anything that may restyle the page. See match-cache.ts.
	Revision string `json:"revision,omitempty"`
}

// A Declaration describes an operation to the generator of TypeScript types.
type Declaration struct {
	Name           string
	Params, Result reflect.Type
	// IsElementOp is set if the argument also has the fields of Located.
	IsElementOp bool
}

// declarations is filled while packages are initialised, and only read afterwards.
var declarations []Declaration

// Declarations returns the operations of all the packages that the program imports.
func Declarations() []Declaration { return slices.Clone(declarations) }

// NewOp declares an operation that main.ts has under that name. It is for package-level variables.
func NewOp[P, R any](name string) Op[P, R] {
	declarations = append(declarations, Declaration{name, reflect.TypeFor[P](), reflect.TypeFor[R](), false})
	return Op[P, R]{name}
}

// NewElementOp is NewOp for an ElementOp.
func NewElementOp[P, R any](name string) ElementOp[P, R] {
	declarations = append(declarations, Declaration{name, reflect.TypeFor[P](), reflect.TypeFor[R](), true})
	return ElementOp[P, R]{name}
}

// A Request is an operation with its arguments, as the JSON that main.ts takes.
type Request []byte

// Request encodes a call of the operation.
func (op Op[P, R]) Request(params P) Request { return encode(op.name, params) }

// Request encodes a call of the operation.
func (op ElementOp[P, R]) Request(elements Located, params P) Request {
	return encode(op.name, params, elements)
}

func encode(parts ...any) Request {
	encoded, _ := json.Marshal(parts) // parameters are plain data, which cannot fail
	return encoded
}

// An Envelope is the JSON in which main.ts answers. It has a value, a NotActionable, or an error.
type Envelope []byte

// NotActionable says that an element cannot be used yet, but may be in a moment.
type NotActionable struct {
	Reason string `json:"reason"`
	// Missing is set if no element matched.
	Missing bool `json:"missing"`
}

func (e *NotActionable) Error() string { return e.Reason }

// Decode returns the value in an envelope. Its error is a *NotActionable or an *api.Error if the
// operation threw one. See errors.ts.
func Decode[R any](envelope Envelope) (value R, err error) {
	var decoded struct {
		Value         jsontext.Value `json:"value"`
		NotActionable *NotActionable `json:"notActionable"`
		Error         *api.Error     `json:"error"`
	}
	lenient := jsontext.AllowInvalidUTF8(true) // a page's text may hold a lone surrogate
	if err := jsonv2.Unmarshal(envelope, &decoded, lenient); err != nil {
		return value, fmt.Errorf("reading the page script's answer: %w", err)
	}
	_, wantsNothing := any(value).(None)
	switch {
	case decoded.NotActionable != nil:
		return value, decoded.NotActionable
	case decoded.Error != nil:
		return value, decoded.Error
	case decoded.Value == nil || wantsNothing:
		return value, nil
	}
	err = jsonv2.Unmarshal(decoded.Value, &value, lenient)
	return value, err
}
