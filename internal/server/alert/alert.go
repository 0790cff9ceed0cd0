// Package alert tells webhooks of each failure, rejection and lateness once, and once more when it is over.
package alert

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"
	"unicode/utf8"

	"github.com/partita-dev/partita/internal/partition"
	"github.com/partita-dev/partita/internal/plan"
	"github.com/partita-dev/partita/internal/server/survey"
	"github.com/partita-dev/partita/internal/span"
)

// Event is what a message is about.
type Event string

// The events.
const (
	Failed    Event = "failed"
	Rejected  Event = "rejected"
	Late      Event = "late"
	Recovered Event = "recovered"
)

// A source that stays silent opens an incident each period. Beyond so many, the oldest are merged.
const maxIncidents = 50

// Notes keeps what was sent, so that neither a restart nor another server repeats an alert.
type Notes interface {
	Note(ctx context.Context, name string) ([]byte, error)
	SetNote(ctx context.Context, name string, value []byte) error
}

// Explain says in a sentence why a partition is not fresh.
type Explain func(dataset, partition string) string

// incident is the partitions that one message was about. It is over when all of them are.
type incident struct {
	Event Event    `json:"event"`
	Specs []string `json:"specs"`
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

// Send tells each webhook what has changed since it was last told. What cannot be delivered is sent by a later call.
func (sender *Sender) Send(
	ctx context.Context, notes Notes, webhooks []string, s *survey.Survey, explain Explain,
) error {
	failures := make([]error, len(webhooks))
	var telling sync.WaitGroup
	for i, webhook := range webhooks {
		if slices.Contains(webhooks[:i], webhook) {
			continue
		}
		digest := sha256.Sum256([]byte(webhook))
		key := fmt.Sprintf("alerts/%x", digest[:8])
		t := teller{notes: notes, explain: explain, hook: sender.hook(webhook), key: key, now: s.Now}
		telling.Go(func() {
			if err := t.tellAll(ctx, s); err != nil {
				failures[i] = fmt.Errorf("webhook %d of notify: %w", i+1, err)
			}
		})
	}
	telling.Wait()
	return errors.Join(failures...)
}

// teller keeps one webhook up to date.
type teller struct {
	notes   Notes
	explain Explain
	hook    *pacedHook
	key     string
	now     int64
	open    map[string][]incident // by dataset, oldest first
}

func (t *teller) tellAll(ctx context.Context, s *survey.Survey) error {
	note, err := t.notes.Note(ctx, t.key)
	if err != nil {
		return err
	}
	if t.open = map[string][]incident{}; note != nil {
		if err := json.Unmarshal(note, &t.open); err != nil {
			return fmt.Errorf("the ledger's record of sent alerts cannot be read: %w", err)
		}
	}
	for _, d := range s.Datasets {
		if err := t.tellRecovery(ctx, d); err != nil {
			return err
		}
		if err := t.tellTrouble(ctx, d, Failed, d.In(plan.Failed)); err != nil {
			return err
		}
		if err := t.tellTrouble(ctx, d, Rejected, d.In(plan.Rejected)); err != nil {
			return err
		}
		if err := t.tellTrouble(ctx, d, Late, d.Late); err != nil {
			return err
		}
	}
	return nil
}

func (t *teller) tellTrouble(ctx context.Context, d *survey.Dataset, event Event, untold partition.Set) error {
	open := t.open[d.Name]
	for _, i := range open {
		if i.Event == event && !untold.Empty() {
			untold = untold.Subtract(i.partitions(d))
		}
	}
	if untold.Empty() {
		return nil
	}
	cause := t.explain(d.Name, d.Grid.ID(untold.First()))
	if err := t.hook.send(ctx, newMessage(event, d, untold, cause, t.now)); err != nil {
		return err
	}
	return t.save(ctx, d, mergeOldest(d, append(open, incident{event, specsOf(d, untold)})))
}

func (t *teller) tellRecovery(ctx context.Context, d *survey.Dataset) error {
	if len(t.open[d.Name]) == 0 {
		return nil
	}
	// What is late is there once it is not late, but what failed must also be fresh, and checked. A partition that was both recovers once.
	unwell := d.Late
	for _, i := range t.open[d.Name] {
		if i.Event != Late {
			unwell = unwell.Union(i.partitions(d).Intersect(d.Gaps().Union(d.Unchecked)))
		}
	}
	var over, lasting partition.Set
	open := slices.DeleteFunc(slices.Clone(t.open[d.Name]), func(i incident) bool {
		set := i.partitions(d)
		if set.Intersect(unwell).Empty() {
			over = over.Union(set)
			return true
		}
		lasting = lasting.Union(set)
		return false
	})
	if len(open) == len(t.open[d.Name]) {
		return nil
	}
	// A partition that is merely no longer expected has not recovered.
	if back := over.Subtract(lasting).Intersect(d.In(plan.Fresh, plan.Kept, plan.Stale)); !back.Empty() {
		if err := t.hook.send(ctx, newMessage(Recovered, d, back, "", t.now)); err != nil {
			return err
		}
	}
	return t.save(ctx, d, open)
}

func (t *teller) save(ctx context.Context, d *survey.Dataset, open []incident) error {
	if t.open[d.Name] = open; len(open) == 0 {
		delete(t.open, d.Name)
	}
	note, err := json.Marshal(t.open)
	if err != nil {
		return err
	}
	// The message is out, so it must be recorded even if the server is stopping.
	return t.notes.SetNote(context.WithoutCancel(ctx), t.key, note)
}

func mergeOldest(d *survey.Dataset, open []incident) []incident {
	if len(open) <= maxIncidents {
		return open
	}
	// There are so few events that two incidents are soon found to share one.
	first, second := 0, 0
	for first == second {
		second++
		first = slices.IndexFunc(open, func(i incident) bool { return i.Event == open[second].Event })
	}
	open[first].Specs = specsOf(d, open[first].partitions(d).Union(open[second].partitions(d)))
	return slices.Delete(open, second, second+1)
}

// partitions reads the incident's specs, less any that an edit of the project has made meaningless.
func (i incident) partitions(d *survey.Dataset) partition.Set {
	var all partition.Pile
	for _, spec := range i.Specs {
		if selection, err := d.Grid.Select(spec, d.Frame, 0); err == nil {
			all.Add(selection.Named)
		}
	}
	return all.Set()
}

// specsOf writes a set as specs, which outlive the numbering of periods and keys.
func specsOf(d *survey.Dataset, set partition.Set) (specs []string) {
	if tuples := d.Grid.Space.All(); d.Calendar != nil && tuples.Len() > 1 {
		everyKey := set.Time().Subtract(d.Grid.Across(span.All).Subtract(set).Time())
		for _, periods := range everyKey {
			specs = append(specs, d.Grid.TimeSpec(periods))
		}
		set = set.Subtract(partition.Of(tuples.Set(), everyKey))
	}
	for tuple, periods := range set.Runs() {
		specs = append(specs, escapeOdd(d.Grid.Spec(tuple, periods)))
	}
	return specs
}

// escapeOdd writes each byte that is not UTF-8 as %XX. JSON would replace it, and the spec would then name nothing.
func escapeOdd(spec string) string {
	var escaped strings.Builder
	for spec != "" {
		r, size := utf8.DecodeRuneInString(spec)
		if r == utf8.RuneError && size == 1 {
			fmt.Fprintf(&escaped, "%%%02X", spec[0])
		} else {
			escaped.WriteString(spec[:size])
		}
		spec = spec[size:]
	}
	return escaped.String()
}
