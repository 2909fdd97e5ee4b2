package service

import (
	"maps"
	"net/http"
	"regexp"
	"slices"
	"strings"

	"wheelhouse/internal/api"
	"wheelhouse/internal/httpapi"
	"wheelhouse/internal/version"
)

type object = httpapi.Object

var pathParameter = regexp.MustCompile(`\{(\w+)(\.\.\.)?\}`)

// pathParameters describes each parameter that a route's path can have.
var pathParameters = map[string]string{
	"id":         "the session's name",
	"tool":       "the tool's name",
	"fileId":     "as its upload, its export or the list of files gave it",
	"approvalId": "as the list of approvals gave it",
	"name":       "the secret's name",
	"runner":     "the runner's name",
	"pool":       "the pool's name",
	"account":    "the account's name",
	"loginId":    "as the list of logins gave it",
	"tokenId":    "as the list of admins' tokens gave it",
}

// withOpenAPI adds the route of the OpenAPI document to a table. origin is where the routes are served,
// and tokens says where each audience gets its token.
func withOpenAPI(table []route, origin string, tokens map[audience]string) []route {
	table = append(table, route{anybody, httpapi.Route{
		ID: "getOpenApiDocument", Method: "GET", Path: "/openapi.json", Summary: "Get this document",
		Reply: object{},
	}})
	table[len(table)-1].Handler = func(w http.ResponseWriter, _ *http.Request) {
		reply(w, openAPIDocument(table, origin, tokens), nil)
	}
	return table
}

func openAPIDocument(table []route, origin string, tokens map[audience]string) object {
	schemas := newSchemaSet()
	paths := map[string]object{}
	for _, r := range table {
		path := pathParameter.ReplaceAllString(r.Path, "{$1}")
		if paths[path] == nil {
			paths[path] = object{}
		}
		paths[path][strings.ToLower(r.Method)] = r.operation(schemas)
	}
	securitySchemes := map[audience]object{}
	for name, source := range tokens {
		securitySchemes[name] = object{"type": "http", "scheme": "bearer", "description": source}
	}
	failure := object{
		"description": "A refusal or a failure. With uncertain, the request may have had its effect",
		"content":     contentOf(api.Error{}, schemas),
	}
	return object{
		"openapi": "3.1.0",
		"info":    object{"title": "wheelhouse", "version": version.String()},
		"servers": []object{{"url": origin}},
		"paths":   paths,
		"components": object{
			"schemas":         schemas.byName,
			"securitySchemes": securitySchemes,
			"responses":       object{"Failure": failure},
		},
	}
}

func (r route) operation(schemas *schemaSet) object {
	security := []object{}
	for scheme := range strings.FieldsSeq(string(r.audience)) {
		security = append(security, object{scheme: []string{}})
	}
	responses := object{"default": object{"$ref": "#/components/responses/Failure"}}
	if r.Socket {
		responses["101"] = object{"description": "A WebSocket"}
	} else {
		responses["200"] = object{"description": "Done", "content": contentOf(r.Reply, schemas)}
	}
	operation := object{
		"operationId": r.ID,
		"summary":     r.Summary,
		"parameters":  r.parameters(),
		"security":    security,
		"responses":   responses,
	}
	if r.Body != nil {
		operation["requestBody"] = object{"content": contentOf(r.Body, schemas)}
	}
	return operation
}

func (r route) parameters() []object {
	parameters := []object{}
	add := func(in, name, description string) {
		parameters = append(parameters, object{
			"in":          in,
			"name":        name,
			"description": description,
			"required":    in == "path",
			"schema":      object{"type": "string"},
		})
	}
	for _, match := range pathParameter.FindAllStringSubmatch(r.Path, -1) {
		add("path", match[1], pathParameters[match[1]])
	}
	for _, name := range slices.Sorted(maps.Keys(r.Query)) {
		add("query", name, r.Query[name])
	}
	if r.audience == agents && r.Method == http.MethodPost {
		add("header", operationHeader, "an id under which the call runs at most once, and a repeat gets its outcome")
	}
	return parameters
}

// contentOf describes a route's Body or Reply.
func contentOf(value any, schemas *schemaSet) object {
	switch value := value.(type) {
	case httpapi.Bytes:
		if strings.HasPrefix(string(value), "text/") {
			return object{string(value): object{"schema": object{"type": "string"}}}
		}
		return object{string(value): object{"schema": object{"type": "string", "format": "binary"}}}
	case httpapi.Events:
		// OpenAPI 3.1 cannot describe the items of a stream, so an extension names their schemas.
		events := object{}
		for name, data := range value {
			events[name] = schemas.of(data)
		}
		return object{"text/event-stream": object{"schema": object{"type": "string"}, "x-events": events}}
	}
	return object{"application/json": object{"schema": schemas.of(value)}}
}
