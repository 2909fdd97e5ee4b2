package service

import (
	"encoding/json"
	"fmt"
	"reflect"
	"strings"
	"time"

	"wheelhouse/internal/api"
	"wheelhouse/internal/fleet/state"
)

// schemaNames has the names of the schemas that are not named after their Go types. In a generated
// client, most of those names would hide a type of the language.
var schemaNames = map[reflect.Type]string{
	reflect.TypeFor[api.Error]():    "Failure",
	reflect.TypeFor[api.FileList](): "SessionFileList",
	reflect.TypeFor[api.Record]():   "SessionRecord",
	reflect.TypeFor[api.Request]():  "ControlRequest",
	reflect.TypeFor[state.Event]():  "AuditEvent",
	reflect.TypeFor[state.File]():   "Attachment",
}

// A schemaSet collects the named JSON schemas of an OpenAPI document. Each Go struct has one. Every
// schema allows more properties than it lists, since later versions will add some.
type schemaSet struct {
	byName map[string]object
	types  map[string]reflect.Type // by the name of their schema
}

func newSchemaSet() *schemaSet {
	return &schemaSet{byName: map[string]object{}, types: map[string]reflect.Type{}}
}

// of returns the schema of a value's type, and adds the structs that it uses to the set.
func (s *schemaSet) of(value any) object { return s.ofType(reflect.TypeOf(value)) }

// ofType panics for a type that has no schema. A test asks for the schemas of every route.
func (s *schemaSet) ofType(t reflect.Type) object {
	switch t {
	case reflect.TypeFor[json.RawMessage](), reflect.TypeFor[object]():
		return object{"type": "object", "additionalProperties": true}
	case reflect.TypeFor[[]byte]():
		return object{"type": "string", "contentEncoding": "base64"}
	case reflect.TypeFor[time.Time]():
		return object{"type": "string", "format": "date-time"}
	}
	switch t.Kind() {
	case reflect.String:
		return object{"type": "string"}
	case reflect.Bool:
		return object{"type": "boolean"}
	case reflect.Int:
		return object{"type": "integer"}
	case reflect.Int64, reflect.Uint64:
		return object{"type": "integer", "format": "int64"}
	case reflect.Float64:
		return object{"type": "number"}
	case reflect.Pointer:
		return s.ofType(t.Elem())
	case reflect.Slice:
		return object{"type": "array", "items": s.ofType(t.Elem())}
	case reflect.Map:
		return object{"type": "object", "additionalProperties": s.ofType(t.Elem())}
	case reflect.Struct:
		return object{"$ref": "#/components/schemas/" + s.add(t)}
	}
	panic(fmt.Sprintf("%v has no JSON schema. Add its kind to schemaSet.ofType", t))
}

// add adds a struct's schema if the set lacks it, and returns its name.
func (s *schemaSet) add(t reflect.Type) string {
	name, isRenamed := schemaNames[t]
	if !isRenamed {
		name = strings.ToUpper(t.Name()[:1]) + t.Name()[1:]
	}
	if other, isKnown := s.types[name]; isKnown {
		if other != t {
			panic(fmt.Sprintf("%v and %v are both the schema %s. Rename one in schemaNames", other, t, name))
		}
		return name
	}
	s.types[name] = t
	properties := object{}
	s.byName[name] = object{"type": "object", "properties": properties}
	if required := s.addFields(t, properties); len(required) > 0 {
		s.byName[name]["required"] = required
	}
	return name
}

// addFields adds the fields of a struct, and of those that it embeds, to properties. It returns the
// keys that the struct's JSON always has.
func (s *schemaSet) addFields(t reflect.Type, properties object) (required []string) {
	for field := range t.Fields() {
		key, options, _ := strings.Cut(field.Tag.Get("json"), ",")
		kind := field.Type.Kind()
		switch {
		case field.Anonymous && key == "" && kind == reflect.Pointer:
			s.addFields(field.Type.Elem(), properties) // A nil pointer leaves them all out.
		case field.Anonymous && key == "":
			required = append(required, s.addFields(field.Type, properties)...)
		case key == "" || key == "-":
		case strings.Contains(options, "omit"):
			properties[key] = s.ofType(field.Type)
		default:
			schema := s.ofType(field.Type)
			if kind == reflect.Slice || kind == reflect.Map { // Go encodes a nil one as null.
				schema["type"] = []any{schema["type"], "null"}
			}
			properties[key] = schema
			required = append(required, key)
		}
	}
	return required
}
