package httpapi

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"wheelhouse/internal/api"
)

// This file lets the card in a chat call a session's routes. The card has no network, so its requests
// arrive as the arguments of an MCP tool.

// chatCardAgent is the User-Agent of a card's requests.
const chatCardAgent = "wheelhouse-chat-card"

// chatCardRouteIDs names the routes of Controls that a card may call.
var chatCardRouteIDs = []string{
	"getSession", "prepareBrowser", "doBrowserAction",
	"takeControl", "renewControl", "sendInput", "releaseControl", "giveBackControl",
	"listApprovals", "answerApproval", "getApprovalPicture",
}

// A ChatCardRequest is an HTTP request to a route of the card's session.
type ChatCardRequest struct {
	// Route is the path and the query that follow the session's id, such as /computer/take.
	Route string `json:"route"`
	// Body is JSON. A request with a body is a POST, and any other is a GET.
	Body string `json:"body,omitempty"`
}

// A ChatCardReply is the response to a ChatCardRequest. It has either JSON or a JPEG.
type ChatCardReply struct {
	Status int    `json:"status"`
	JSON   string `json:"json,omitempty"`
	JPEG   []byte `json:"jpeg,omitempty"`
}

// AnswerChatCard answers an encoded ChatCardRequest with a ChatCardReply. The caller has checked that
// the card may control that session. A request cannot name another.
func AnswerChatCard(ctx context.Context, service api.Service, session string, encoded json.RawMessage) any {
	response := &bufferedResponse{header: http.Header{}, status: http.StatusOK}
	request, err := httpRequestOf(ctx, encoded)
	if err != nil {
		Fail(response, err)
	} else {
		chatCardMux(service, session).ServeHTTP(response, request)
	}
	if response.header.Get("Content-Type") == "image/jpeg" {
		return ChatCardReply{Status: response.status, JPEG: response.Bytes()}
	}
	return ChatCardReply{Status: response.status, JSON: response.String()}
}

func httpRequestOf(ctx context.Context, encoded json.RawMessage) (*http.Request, error) {
	invalid := api.Errorf(api.InvalidArgument, "the request must be {route, body}, with a route that starts with /")
	var given ChatCardRequest
	if json.Unmarshal(encoded, &given) != nil || !strings.HasPrefix(given.Route, "/") {
		return nil, invalid
	}
	method := http.MethodGet
	if given.Body != "" {
		method = http.MethodPost
	}
	request, err := http.NewRequestWithContext(ctx, method, given.Route, strings.NewReader(given.Body))
	if err != nil {
		return nil, invalid
	}
	request.Header.Set("User-Agent", chatCardAgent)
	return request, nil
}

func chatCardMux(service api.Service, session string) *http.ServeMux {
	serviceFor := func(*http.Request) api.Service { return service }
	mux := http.NewServeMux()
	handle := func(pattern string, handler http.HandlerFunc) {
		mux.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) {
			r.SetPathValue("id", session)
			handler(w, r)
		})
	}
	for _, route := range Controls(serviceFor, 0) {
		if slices.Contains(chatCardRouteIDs, route.ID) {
			path := cmp.Or(strings.TrimPrefix(route.Path, Session), "/{$}")
			handle(route.Method+" "+path, route.Handler)
		}
	}
	// A card cannot open the WebSocket, so it asks for each scene and each frame.
	a := &handlers{serviceFor: serviceFor}
	handle("GET /next-scene", jsonHandler(a, maxBodyBytes, nextScene))
	handle("GET /next-frame", jsonHandler(a, maxBodyBytes, nextFrame))
	mux.HandleFunc("/", NoRoute)
	return mux
}

// A polledScene has its cursor as text, because JavaScript would round so large a number.
type polledScene struct {
	Scene  api.Scene `json:"scene"`
	Cursor uint64    `json:"cursor,string,omitempty"`
}

func nextScene(r controlRequest) (polledScene, error) {
	// A missing or malformed cursor becomes zero, which means the current scene.
	after, _ := strconv.ParseUint(r.URL.Query().Get("cursor"), 10, 64)
	scene, err := r.operator.NextScene(r.Context(), r.ref, after)
	return polledScene{Scene: scene, Cursor: scene.Cursor}, err
}

func nextFrame(r controlRequest) (api.Frame, error) {
	var sequence int64
	if err := r.numbers(map[string]*int64{"sequence": &sequence}); err != nil {
		return api.Frame{}, err
	}
	return r.operator.NextFrame(r.Context(), r.ref, uint64(sequence))
}

// A bufferedResponse is an http.ResponseWriter that keeps the response in memory.
type bufferedResponse struct {
	bytes.Buffer
	header http.Header
	status int
}

func (b *bufferedResponse) Header() http.Header { return b.header }

func (b *bufferedResponse) WriteHeader(status int) { b.status = status }
