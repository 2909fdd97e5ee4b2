package main

import (
	"cmp"
	"encoding"
	"encoding/json"
	"errors"
	"fmt"
	"go/token"
	"maps"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"time"

	"wheelhouse/internal/browser/injected"
)

// An export adds one type or constant to a TypeScript file.
type export struct {
	// goType and name are set for a type that does not keep its Go name.
	goType reflect.Type
	name   string
	add    func(*typeFile)
}

// typeOf exports the JSON form of a named Go type, under its Go name with a capital.
func typeOf[T any]() export { return typeAs[T]("") }

// typeAs is typeOf under another name. The whole file then uses that name for the type.
func typeAs[T any](name string) export {
	t := reflect.TypeFor[T]()
	return export{goType: t, name: name, add: func(f *typeFile) { f.declare(t) }}
}

// constant exports the JSON of a value.
func constant(name string, value any) export {
	return export{add: func(f *typeFile) {
		encoded, err := json.Marshal(value)
		if err != nil {
			f.failf("%s: %w", name, err)
		}
		f.declarations[name] = fmt.Sprintf("export const %s = %s as const;\n", name, encoded)
	}}
}

// operations exports the interface Operations, which has the argument and result of each operation
// of the injected script, and NODE_OPERATIONS, which names those that return DOM elements.
func operations(declared []injected.Declaration) export {
	return export{add: func(f *typeFile) {
		lines := map[string]string{}
		returningNodes := []string{}
		for _, op := range declared {
			if lines[op.Name] != "" {
				f.failf("the operation %s is declared twice", op.Name)
			}
			lines[op.Name] = fmt.Sprintf("  %s: { args: %s; result: %s };\n",
				op.Name, f.argumentOf(op), f.reference(op.Result))
			if op.Result == reflect.TypeFor[injected.Nodes]() {
				returningNodes = append(returningNodes, op.Name)
			}
		}
		f.declarations["Operations"] = "export interface Operations {\n" + joinByKey(lines, "") + "}\n"
		slices.Sort(returningNodes)
		constant("NODE_OPERATIONS", returningNodes).add(f)
	}}
}

// A typeFile collects the declarations of one TypeScript file.
type typeFile struct {
	comments *docComments
	renamed  map[reflect.Type]string
	// goTypes and declarations are keyed by TypeScript name.
	goTypes      map[string]reflect.Type
	declarations map[string]string
	errs         []error
}

// typeScript returns the text of a file with those exports, in alphabetical order.
func typeScript(exports []export, comments *docComments) (string, error) {
	f := &typeFile{
		comments:     comments,
		renamed:      map[reflect.Type]string{},
		goTypes:      map[string]reflect.Type{},
		declarations: map[string]string{},
	}
	for _, e := range exports {
		if e.name != "" {
			f.renamed[e.goType] = e.name
		}
	}
	for _, e := range exports {
		e.add(f)
	}
	return "\n" + joinByKey(f.declarations, "\n"), errors.Join(f.errs...)
}

func joinByKey(texts map[string]string, separator string) string {
	var sorted []string
	for _, key := range slices.Sorted(maps.Keys(texts)) {
		sorted = append(sorted, texts[key])
	}
	return strings.Join(sorted, separator)
}

func (f *typeFile) failf(format string, args ...any) {
	f.errs = append(f.errs, fmt.Errorf(format, args...))
}

func (f *typeFile) argumentOf(op injected.Declaration) string {
	var parts []string
	if op.IsElementOp {
		parts = append(parts, f.reference(reflect.TypeFor[injected.Located]()))
	}
	if op.Params != reflect.TypeFor[injected.None]() {
		parts = append(parts, f.reference(op.Params))
	}
	return cmp.Or(strings.Join(parts, " & "), "object")
}

// fixedTypes are the Go types whose TypeScript does not follow from their definition.
var fixedTypes = map[reflect.Type]string{
	reflect.TypeFor[injected.None]():  "void",
	reflect.TypeFor[injected.Nodes](): "Element[]",
	reflect.TypeFor[time.Time]():      "string",
}

// reference returns the TypeScript for a use of a type. It declares the type if that has a name,
// unless it is a plain string, number or boolean.
func (f *typeFile) reference(t reflect.Type) string {
	if fixed, ok := fixedTypes[t]; ok {
		return fixed
	}
	isPlain := (primitiveOf(t) != "" || t.Kind() == reflect.Interface) && !implements[injected.Enum](t)
	if t.Name() == "" || isPlain || implements[json.Marshaler](t) {
		return f.definition(t)
	}
	return f.declare(t)
}

// declare adds a named type to the file, once, and returns its TypeScript name.
func (f *typeFile) declare(t reflect.Type) string {
	name := cmp.Or(f.renamed[t], t.Name())
	if !token.IsIdentifier(name) {
		f.failf("%s needs a name: list it with typeAs", t)
		return "never"
	}
	name = strings.ToUpper(name[:1]) + name[1:]
	if other, ok := f.goTypes[name]; ok {
		if other != t {
			f.failf("%s and %s are both named %s: list one with typeAs", other, t, name)
		}
		return name
	}
	f.goTypes[name] = t // before the definition, which may refer to the type itself

	definition := f.definition(t)
	declaration := fmt.Sprintf("export type %s = %s;\n", name, definition)
	if t.Kind() == reflect.Struct && strings.HasPrefix(definition, "{") {
		declaration = fmt.Sprintf("export interface %s %s\n", name, definition)
	}
	f.declarations[name] = f.docComment(t, "", "") + declaration
	return name
}

// definition returns the TypeScript for the JSON of a type. A nil slice or map is not allowed for,
// although encoding/json writes it as null.
func (f *typeFile) definition(t reflect.Type) string {
	switch {
	case implements[injected.Enum](t):
		var values []string
		for _, value := range reflect.New(t).Interface().(injected.Enum).Values() {
			values = append(values, strconv.Quote(value))
		}
		return strings.Join(values, " | ")
	case implements[json.Marshaler](t):
		return "unknown"
	case implements[encoding.TextMarshaler](t):
		return "string"
	case primitiveOf(t) != "":
		return primitiveOf(t)
	}
	switch t.Kind() {
	case reflect.Interface:
		return "unknown"
	case reflect.Pointer:
		return f.reference(t.Elem()) + " | null"
	case reflect.Slice:
		if t.Elem().Kind() == reflect.Uint8 {
			return "string" // base64
		}
		element := f.reference(t.Elem())
		if strings.Contains(element, " | ") {
			return "Array<" + element + ">"
		}
		return element + "[]"
	case reflect.Array:
		return "[" + strings.Join(slices.Repeat([]string{f.reference(t.Elem())}, t.Len()), ", ") + "]"
	case reflect.Map:
		return "{ [key: string]: " + f.reference(t.Elem()) + " }"
	case reflect.Struct:
		return "{\n" + f.properties(t, false) + "}"
	default:
		f.failf("%s has no JSON form", t)
		return "never"
	}
}

// properties returns a line for each field that a struct has in JSON. The fields of an embedded
// struct are its own, and are all optional if it is embedded by pointer.
func (f *typeFile) properties(t reflect.Type, allOptional bool) string {
	var text strings.Builder
	for field := range t.Fields() {
		tag := field.Tag.Get("json")
		name, rest, _ := strings.Cut(tag, ",")
		options := strings.Split(rest, ",")
		isPointer := field.Type.Kind() == reflect.Pointer
		pointee := field.Type
		if isPointer {
			pointee = field.Type.Elem()
		}
		if field.Anonymous && name == "" && pointee.Kind() == reflect.Struct {
			text.WriteString(f.properties(pointee, allOptional || isPointer))
			continue
		}
		if tag == "-" || !field.IsExported() {
			continue
		}

		name = cmp.Or(name, field.Name)
		if !token.IsIdentifier(name) && !token.IsKeyword(name) {
			name = strconv.Quote(name)
		}
		isOmitted := slices.Contains(options, "omitzero") || slices.Contains(options, "omitempty")
		if isOmitted || allOptional {
			name += "?"
		}
		valueType := field.Type
		if isOmitted {
			valueType = pointee // a nil pointer is left out, so it is never null
		}
		if slices.Contains(options, "string") {
			valueType = reflect.TypeFor[string]()
		}
		fmt.Fprintf(&text, "%s  %s: %s;\n", f.docComment(t, field.Name, "  "), name, f.reference(valueType))
	}
	return text.String()
}

// docComment returns the Go comment of a type, or of one of its fields, as JSDoc.
func (f *typeFile) docComment(t reflect.Type, field, indent string) string {
	text, err := f.comments.find(t, field)
	if err != nil {
		f.errs = append(f.errs, err)
	}
	text = strings.ReplaceAll(strings.TrimSpace(text), "*/", `*\/`)
	switch {
	case text == "":
		return ""
	case !strings.Contains(text, "\n"):
		return indent + "/** " + text + " */\n"
	}
	comment := indent + "/**\n"
	for line := range strings.SplitSeq(text, "\n") {
		comment += strings.TrimRight(indent+" * "+line, " ") + "\n"
	}
	return comment + indent + " */\n"
}

// implements reports whether a type, or a pointer to it, has the methods of I. It is false for a
// pointer type, so that its null is not lost.
func implements[I any](t reflect.Type) bool {
	return reflect.PointerTo(t).Implements(reflect.TypeFor[I]())
}

// primitiveOf returns string, number or boolean, or "" for any other kind of type.
func primitiveOf(t reflect.Type) string {
	zero := reflect.Zero(t)
	switch {
	case t.Kind() == reflect.String:
		return "string"
	case t.Kind() == reflect.Bool:
		return "boolean"
	case zero.CanInt() || zero.CanUint() || zero.CanFloat():
		return "number"
	}
	return ""
}
