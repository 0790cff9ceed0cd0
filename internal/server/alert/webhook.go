package alert

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/partita-dev/partita/internal/partition"
	"github.com/partita-dev/partita/internal/server/survey"
)

const (
	postLimit = 10 * time.Second
	// A message names so many ranges, and counts the rest.
	maxRanges = 5
)

// Message is what a webhook is sent. Slack shows Text and ignores the rest.
type Message struct {
	Text       string   `json:"text"`
	Event      Event    `json:"event"`
	Dataset    string   `json:"dataset"`
	Owner      string   `json:"owner,omitempty"`
	Partitions []string `json:"partitions"`
	Count      int64    `json:"count"`
	Cause      string   `json:"cause,omitempty"`
	At         string   `json:"at"`
	Link       string   `json:"link,omitempty"`
	// These are for a problem and its recovery.
	Problem  string   `json:"problem,omitempty"`
	Datasets []string `json:"datasets,omitempty"`
}

func (t *teller) message(event Event, d *survey.Dataset, set partition.Set, cause string) Message {
	specs := d.Specs(set)
	m := Message{
		Event: event, Dataset: d.Name, Owner: d.Declared.Owner, Partitions: specs[:min(len(specs), maxRanges)],
		Count: set.Count(), Cause: cause, At: d.Frame.Zone.Format(t.to.Now), Link: t.to.link(d.Name, specs[0]),
	}
	text := d.Name + " " + some(specs)
	if m.Count > 1 {
		text += fmt.Sprintf(" (%d partitions)", m.Count)
	}
	text += map[Event]string{Failed: " failed", Rejected: " is rejected", Late: " is late", Recovered: " has recovered"}[event]
	if cause != "" {
		text += ": " + cause
	}
	if event == Failed && d.RestsUntil != 0 {
		text += ". Its tasks keep failing so: it rests, and tries one at growing intervals"
	}
	m.Text = plain(text, m.Link)
	return m
}

// some lists the first few of some names.
func some(names []string) string {
	if len(names) > maxRanges {
		return strings.Join(names[:maxRanges], ", ") + ", …"
	}
	return strings.Join(names, ", ")
}

// plain writes a message's text. Slack reads <...> as a link or a mention, which a key value or a job's output must not become.
func plain(text, link string) string {
	escape := strings.NewReplacer("&", "&amp;", "<", "&lt;", ">", "&gt;").Replace
	if link == "" {
		return escape(text)
	}
	return escape(text) + " <" + escape(link) + "|open>"
}

// post delivers a message, and returns the pause that the webhook asks for.
// Its URL is a secret, so no error repeats it.
func post(ctx context.Context, webhook string, m Message) (pause time.Duration, err error) {
	body, err := json.Marshal(m)
	if err != nil {
		return 0, err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, webhook, bytes.NewReader(body))
	if err != nil {
		return 0, errors.New("its URL cannot be read")
	}
	request.Header.Set("Content-Type", "application/json")
	// A redirect would turn the POST into a GET, and lose the message without a word.
	stay := func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	client := http.Client{Timeout: postLimit, CheckRedirect: stay}
	response, err := client.Do(request)
	if failure, ok := errors.AsType[*url.Error](err); ok {
		return 0, failure.Err
	} else if err != nil {
		return 0, err
	}
	_ = response.Body.Close() // only the status matters
	switch {
	case response.StatusCode == http.StatusTooManyRequests:
		return retryAfter(response.Header.Get("Retry-After"), time.Now()), errThrottled
	case response.StatusCode >= http.StatusMultipleChoices:
		return 0, fmt.Errorf("it answered %s", response.Status)
	}
	return 0, nil
}
