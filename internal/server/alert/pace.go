package alert

import (
	"context"
	"errors"
	"net/http"
	"strconv"
	"time"
)

const (
	// Slack takes one message a second on each webhook, and may drop those of a burst.
	defaultInterval = time.Second
	// A pause that is longer than this is left to a later round, and shown as a problem meanwhile.
	longestWait = 10 * time.Second
	// longestPause keeps a mistaken Retry-After from silencing a webhook for good.
	longestPause = time.Hour
	// A message that is throttled this often is left to a later round.
	maxPosts = 3
)

var errThrottled = errors.New("it answered 429 Too Many Requests")

// pacedHook is a webhook that is sent no more than it takes.
type pacedHook struct {
	url      string
	interval time.Duration
	next     time.Time // before which nothing is sent
	// memory has what it was told of the ledger itself.
	memory memory
}

// send delivers a message once its turn has come.
func (h *pacedHook) send(ctx context.Context, m Message) error {
	for range maxPosts {
		wait := time.Until(h.next)
		if wait > longestWait {
			break
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(wait):
		}
		pause, err := post(ctx, h.url, m)
		h.next = time.Now().Add(max(pause, h.interval))
		if !errors.Is(err, errThrottled) {
			return err
		}
	}
	return errThrottled
}

// retryAfter reads a Retry-After header, which holds seconds or a date. It returns 0 for anything else.
func retryAfter(header string, now time.Time) time.Duration {
	if seconds, err := strconv.ParseUint(header, 10, 32); err == nil {
		return min(time.Duration(seconds)*time.Second, longestPause)
	}
	if date, err := http.ParseTime(header); err == nil {
		return min(max(date.Sub(now), 0), longestPause)
	}
	return 0
}
