// Package alert tells webhooks once of each failure, rejection, lateness and problem, and once more when it is over.
package alert

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"net/url"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"github.com/partita-dev/partita/internal/project"
)

// Event is what a message is about.
type Event string

// The events.
const (
	Failed    Event = "failed"
	Rejected  Event = "rejected"
	Late      Event = "late"
	Trouble   Event = "problem"
	Recovered Event = "recovered"
)

// Notes keeps what was sent, so that neither a restart nor another server repeats an alert.
type Notes interface {
	Note(ctx context.Context, name string) ([]byte, error)
	SetNote(ctx context.Context, name string, value []byte) error
}

// Audience is whom to tell, and what every message says.
type Audience struct {
	Project *project.Project
	// Page is the address of the server's page, or "".
	Page string
	Now  int64
}

func (a Audience) name() string { return filepath.Base(a.Project.Root) }

// link returns the address at which the page shows a dataset's partitions. Either may be "".
func (a Audience) link(dataset, spec string) string {
	if a.Page == "" {
		return ""
	}
	page := strings.TrimSuffix(a.Page, "/") + "/"
	if dataset == "" {
		return page
	}
	place := url.Values{"dataset": {dataset}}
	if spec != "" {
		place.Set("spec", spec)
	}
	return page + "#" + place.Encode()
}

// Sender paces each webhook, from one call to the next. It is not safe for concurrent use.
type Sender struct {
	// Interval is the least time between two messages to one webhook. The default is a second.
	Interval time.Duration
	hooks    map[string]*pacedHook
}

func (sender *Sender) hook(url string) *pacedHook {
	if sender.hooks == nil {
		sender.hooks = map[string]*pacedHook{}
	}
	if sender.hooks[url] == nil {
		sender.hooks[url] = &pacedHook{url: url, interval: cmp.Or(sender.Interval, defaultInterval)}
	}
	return sender.hooks[url]
}

// teller keeps one webhook up to date.
type teller struct {
	to      Audience
	webhook project.Webhook
	hook    *pacedHook
	// digest names the webhook in the ledger, since its URL is a secret.
	digest string
}

// each calls tell for all the webhooks side by side.
func (sender *Sender) each(to Audience, tell func(*teller) error) error {
	failures := make([]error, len(to.Project.Notify))
	var telling sync.WaitGroup
	for i, webhook := range to.Project.Notify {
		digest := sha256.Sum256([]byte(webhook.URL))
		t := &teller{to: to, webhook: webhook, hook: sender.hook(webhook.URL), digest: fmt.Sprintf("%x", digest[:8])}
		telling.Go(func() {
			if err := tell(t); err != nil {
				failures[i] = fmt.Errorf("webhook %d of notify: %w", i+1, err)
			}
		})
	}
	telling.Wait()
	return errors.Join(failures...)
}
