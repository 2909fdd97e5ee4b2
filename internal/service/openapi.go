package service

import (
	"encoding/json"
	"maps"
	"net/http"
	"reflect"
	"regexp"
	"slices"
	"strings"

	"github.com/google/jsonschema-go/jsonschema"

	"wheelhouse/internal/api"
	"wheelhouse/internal/httpapi"
	"wheelhouse/internal/version"
)

type object = httpapi.Object

var pathParameter = regexp.MustCompile(`\{(\w+)(\.\.\.)?\}`)

func (s *service) serveOpenAPI(w http.ResponseWriter, _ *http.Request) {
	paths := map[string]object{}
	for _, r := range s.routes() {
		path := pathParameter.ReplaceAllString(r.Path, "{$1}")
		if paths[path] == nil {
			paths[path] = object{}
		}
		paths[path][strings.ToLower(r.Method)] = r.operation()
	}
	bearer := func(from string) object {
		return object{
			"type":        "http",
			"scheme":      "bearer",
			"description": "From `wheelhouse admin " + from + "`",
		}
	}
	reply(w, object{
		"openapi": "3.1.0",
		"info":    object{"title": "wheelhouse", "version": version.String()},
		"servers": []object{{"url": s.PublicURL}},
		"paths":   paths,
		"components": object{
			"securitySchemes": map[audience]object{
				agents:  bearer("account add"),
				people:  bearer("account login"),
				runners: bearer("runner add"),
			},
			"responses": object{
				"Failure": object{
					"description": "A refusal or a failure. With uncertain, the request may have had its effect",
					"content":     contentOf(api.Error{}),
				},
			},
		},
	}, nil)
}

func (r route) operation() object {
	parameters, security := []object{}, []object{}
	parameter := func(in, name, description string) {
		parameters = append(
			parameters,
			object{
				"in":          in,
				"name":        name,
				"description": description,
				"required":    in == "path",
				"schema":      object{"type": "string"},
			},
		)
	}
	for _, match := range pathParameter.FindAllStringSubmatch(r.Path, -1) {
		parameter(
			"path",
			match[1],
			map[string]string{
				"id":         "the session's name",
				"tool":       "the tool's name",
				"fileId":     "as its upload, its export or the list of files gave it",
				"approvalId": "as the list of approvals gave it",
				"name":       "the secret's name",
			}[match[1]],
		)
	}
	for _, name := range slices.Sorted(maps.Keys(r.Query)) {
		parameter("query", name, r.Query[name])
	}
	if r.audience == agents && r.Method == http.MethodPost {
		parameter(
			"header",
			operationHeader,
			"an id under which the call runs at most once, and a repeat gets its outcome",
		)
	}
	for scheme := range strings.FieldsSeq(string(r.audience)) {
		security = append(security, object{scheme: []string{}})
	}
	responses := object{"default": object{"$ref": "#/components/responses/Failure"}}
	if r.Socket {
		responses["101"] = object{"description": "A WebSocket"}
	} else {
		responses["200"] = object{"description": "Done", "content": contentOf(r.Reply)}
	}
	operation := object{
		"summary":    r.Summary,
		"parameters": parameters,
		"security":   security,
		"responses":  responses,
	}
	if r.Body != nil {
		operation["requestBody"] = object{"content": contentOf(r.Body)}
	}
	return operation
}

func contentOf(value any) object {
	if mediaType, isBytes := value.(httpapi.Bytes); isBytes {
		return object{string(mediaType): object{}}
	}
	overrides := map[reflect.Type]*jsonschema.Schema{
		reflect.TypeFor[json.RawMessage](): {Type: "object"},
		reflect.TypeFor[[]byte]():          {Type: "string", ContentEncoding: "base64"},
	}
	// A test checks that every route's types have a schema.
	schema, _ := jsonschema.ForType(
		reflect.TypeOf(value), &jsonschema.ForOptions{TypeSchemas: overrides},
	)
	return object{"application/json": object{"schema": allowExtraProperties(schema)}}
}

// allowExtraProperties lets a schema's objects have more fields, as they will in later versions.
func allowExtraProperties(schema *jsonschema.Schema) *jsonschema.Schema {
	if schema != nil {
		schema.AdditionalProperties = nil
		allowExtraProperties(schema.Items)
		for _, property := range schema.Properties {
			allowExtraProperties(property)
		}
	}
	return schema
}
