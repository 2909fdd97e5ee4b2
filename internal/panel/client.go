package panel

import (
	"bytes"
	"context"
	"encoding/json"
	"net/http"

	"wheelhouse/internal/api"
)

// A Client calls a panel's routes with its token.
type Client struct{ URL, Token string }

// Call posts body as JSON, or sends a GET if body is nil. It decodes the reply into result, unless
// that is nil.
func (c Client) Call(ctx context.Context, path string, body, result any) error {
	method, encoded := http.MethodGet, []byte(nil)
	if body != nil {
		method = http.MethodPost
		encoded, _ = json.Marshal(body) // plain data cannot fail
	}
	req, err := http.NewRequestWithContext(ctx, method, c.URL+path, bytes.NewReader(encoded))
	if err != nil {
		return err
	}
	req.Header.Set("Authorization", "Bearer "+c.Token)
	response, err := http.DefaultClient.Do(req) // DefaultClient uses no proxy for loopback
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		failure := &api.Error{Message: response.Status}
		// If this fails, the HTTP status is the message.
		_ = json.NewDecoder(response.Body).Decode(failure)
		return failure
	}
	if result == nil {
		return nil
	}
	return json.NewDecoder(response.Body).Decode(result)
}

// Link returns a single-use login URL. If session is not empty, the URL opens that session.
func (c Client) Link(ctx context.Context, session string) (string, error) {
	var link struct{ URL string }
	err := c.Call(ctx, "/api/app/links", map[string]string{"session": session}, &link)
	return link.URL, err
}
