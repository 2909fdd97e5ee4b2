package runner

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"net/url"
	"time"

	"golang.org/x/time/rate"

	"wheelhouse/internal/task"
)

const (
	notifyTimeout  = 10 * time.Second
	notifyAttempts = 3
	// An account may send a burst of notifications, and then one in each interval.
	notifyBurst    = 20
	notifyInterval = 3 * time.Second
)

// A notification is the body that notifyUrl gets.
type notification struct {
	Session string `json:"session"`
	Reason  string `json:"reason"`
	URL     string `json:"url"`
	// Account is set on a fleet.
	Account string `json:"account,omitempty"`
}

// newNotifier returns the function that tells notifyUrl of a request for a person, or nil if there is no such URL.
func (r *Runner) newNotifier() func(session, reason, url string) {
	address := r.machine.options.NotifyURL
	if address == "" {
		return nil
	}
	limiter := rate.NewLimiter(rate.Every(notifyInterval), notifyBurst)
	return func(session, reason, url string) {
		if !limiter.Allow() {
			slog.Warn(
				"notifyUrl was not told of a request for a person, because there are too many",
				"session",
				session,
			)
			return
		}
		body, _ := json.Marshal(notification{session, reason, url, r.account.Name}) // plain data cannot fail
		task.Go(func() {
			if err := postWithRetries(r.life, address, body); err != nil {
				slog.Warn("notifyUrl was not told of a request for a person", "session", session, "error", err)
			}
		})
	}
}

func postWithRetries(ctx context.Context, address string, body []byte) error {
	for attempt := 1; ; attempt++ {
		err := post(ctx, address, body)
		if err == nil || attempt == notifyAttempts {
			return err
		}
		select {
		case <-time.After(time.Duration(attempt) * time.Second):
		case <-ctx.Done():
			return err
		}
	}
}

func post(ctx context.Context, address string, body []byte) error {
	ctx, cancel := context.WithTimeout(ctx, notifyTimeout)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, address, bytes.NewReader(body))
	if err != nil {
		return err
	}
	request.Header.Set("Content-Type", "application/json")
	response, err := http.DefaultClient.Do(request)
	if failed, isURLError := errors.AsType[*url.Error](err); isURLError {
		return failed.Err // the URL may hold a key, which must not reach the log
	}
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode >= http.StatusMultipleChoices {
		return fmt.Errorf("it answered %s", response.Status)
	}
	return nil
}
