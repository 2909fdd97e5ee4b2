package mcpserver

import (
	"context"
	"encoding/json"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"wheelhouse/internal/api"
)

// This file handles the card's two tools. A host gives a result's content to the model, and its _meta
// only to the card. So the content is fixed text, and all else is in _meta.

// cardKey is the key, in a result's _meta, of what is meant for the card.
const cardKey = "wheelhouse/card"

// A Card has what the server needs to show the panel in a chat.
type Card struct {
	// Page returns the card's HTML.
	Page func() string
	// Locate returns the URL of a session in the panel, with no credential. isLocal is false for a
	// fleet, where the connection is only an agent's, and the card gets only that URL.
	Locate func(ctx context.Context, session string) (panelURL string, isLocal bool, err error)
	// Tokens and Answer are needed only if Locate can report isLocal. Answer returns the reply to a
	// request of a card that may control that session.
	Tokens *CardTokens
	Answer func(ctx context.Context, service api.Service, session string, request json.RawMessage) any
}

// A CardStart is what a card is told when it is shown.
type CardStart struct {
	Session  string `json:"session"`
	PanelURL string `json:"panelUrl"`
	// Token is missing through a fleet.
	Token string `json:"token,omitempty"`
}

// A CardRefusal is what a card is told of a request that was not looked at.
type CardRefusal struct {
	Refused api.Code `json:"refused"`
}

func textResult(text string) *mcp.CallToolResult {
	return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: text}}}
}

// skipQueue takes a card's call out of its session's queue, where it would wait for a cell that is
// itself waiting for the person.
func (s *server) skipQueue(req *mcp.CallToolRequest) {
	if s.ordered != nil {
		s.ordered.leaveQueue(req.ID)
	}
}

func (s *server) showCard(ctx context.Context, req *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
	s.skipQueue(req)
	call, err := s.template()
	if err != nil {
		return ToMCPResult(call.Failure(err)), nil
	}
	session := sessionOf(call.Session, requestContext(req.Params.Meta)).ID
	panelURL, isLocal, err := s.card.Locate(ctx, session)
	if err != nil {
		return ToMCPResult(call.Failure(err)), nil
	}
	start := CardStart{Session: session, PanelURL: panelURL}
	result := textResult("The card links to the panel, where the user can sign in, watch, approve and take over.")
	if isLocal {
		start.Token = s.card.Tokens.issue(s.clientID, session, time.Now())
		result = textResult("The card is for the user, who can watch, approve and take over in it.")
	}
	result.Meta = mcp.Meta{cardKey: start}
	return result, nil
}

func (s *server) answerCard(ctx context.Context, req *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
	s.skipQueue(req)
	if req.Params.Meta[oversizedKey] != nil {
		return refusal(api.PayloadLimit, errOversized.Message), nil
	}
	var arguments struct {
		Token   string          `json:"token"`
		Request json.RawMessage `json:"request"`
	}
	_ = json.Unmarshal(req.Params.Arguments, &arguments) // malformed arguments have no valid token
	session, isValid := s.card.Tokens.sessionOf(s.clientID, arguments.Token, time.Now())
	if !isValid {
		return refusal(api.Unauthorized, "Nothing was done, because only a card that is still valid can use "+
			"this tool. To give the user a card, call "+showTool+"."), nil
	}
	defer s.card.Tokens.openRequests.Add(-1)
	if s.card.Tokens.openRequests.Add(1) > maxOpenCardRequests {
		return refusal(api.RunnerBusy, "Nothing was done, because cards have too many requests open. Try again."), nil
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(s.clientCtx, cancel)()
	result := textResult("Answered.")
	result.Meta = mcp.Meta{cardKey: s.card.Answer(ctx, s.service, session, arguments.Request)}
	return result, nil
}

// refusal returns an error with a code for the card, and a text for a model that has called its tool.
func refusal(code api.Code, text string) *mcp.CallToolResult {
	result := textResult(text)
	result.IsError = true
	result.Meta = mcp.Meta{cardKey: CardRefusal{code}}
	return result
}
