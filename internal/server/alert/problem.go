package alert

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
)

// Problem is something that keeps Partita itself from working.
type Problem struct {
	// Kind is a word for programs, and Title the same for people.
	Kind, Title string
	// Dataset is the one whose store it is, or "". Owners is theirs whom that holds up.
	Dataset string
	Owners  []string
	Detail  string
	// Settled is set once it has lasted long enough to be told. Until then it only keeps an earlier message from being taken back.
	Settled bool
}

// outage is the problems that one message was about. It is over when all of them are.
type outage struct {
	Kind     string   `json:"kind"`
	Title    string   `json:"title"`
	Datasets []string `json:"datasets"`
}

func (o outage) covers(p Problem) bool {
	return o.Kind == p.Kind && slices.Contains(o.Datasets, p.Dataset)
}

// SendProblems tells each webhook of the problems that it has not heard of, and, if the list is complete, of those that are over.
func (sender *Sender) SendProblems(ctx context.Context, notes Notes, to Audience, problems []Problem, complete bool) error {
	return sender.each(to, func(t *teller) error {
		return t.tellProblems(ctx, notes, "problems/"+t.digest, problems, complete)
	})
}

// SendLedgerProblem is SendProblems for the one problem that no ledger can remember. It is nil if there is none.
func (sender *Sender) SendLedgerProblem(ctx context.Context, to Audience, problem *Problem) error {
	var problems []Problem
	if problem != nil {
		problems = append(problems, *problem)
	}
	return sender.each(to, func(t *teller) error { return t.tellProblems(ctx, &t.hook.memory, "", problems, true) })
}

// memory is Notes for one note, which lasts as long as the process.
type memory struct{ note []byte }

func (m *memory) Note(context.Context, string) ([]byte, error) { return m.note, nil }

func (m *memory) SetNote(_ context.Context, _ string, note []byte) error {
	m.note = note
	return nil
}

func (t *teller) tellProblems(ctx context.Context, notes Notes, key string, problems []Problem, complete bool) error {
	var open []outage
	if err := load(ctx, notes, key, &open); err != nil {
		return err
	}
	problems = slices.DeleteFunc(slices.Clone(problems), func(p Problem) bool {
		return p.Dataset != "" && !slices.ContainsFunc(p.Owners, t.webhook.Hears)
	})
	for i, o := range slices.Backward(open) {
		if !complete || slices.ContainsFunc(problems, o.covers) {
			continue
		}
		if err := t.hook.send(ctx, t.problemMessage(Recovered, o, "")); err != nil {
			return err
		}
		open = slices.Delete(open, i, i+1)
		if err := save(ctx, notes, key, open); err != nil {
			return err
		}
	}
	for _, first := range problems {
		told := func(p Problem) bool { return slices.ContainsFunc(open, func(o outage) bool { return o.covers(p) }) }
		if !first.Settled || told(first) {
			continue
		}
		// When one server fails many datasets, they share a message.
		o := outage{Kind: first.Kind, Title: first.Title}
		for _, p := range problems {
			if p.Kind == first.Kind && !told(p) {
				o.Datasets = append(o.Datasets, p.Dataset)
			}
		}
		if err := t.hook.send(ctx, t.problemMessage(Trouble, o, first.Detail)); err != nil {
			return err
		}
		open = append(open, o)
		if err := save(ctx, notes, key, open); err != nil {
			return err
		}
	}
	return nil
}

func (t *teller) problemMessage(event Event, o outage, cause string) Message {
	m := Message{Event: event, Problem: o.Kind, Partitions: []string{}, Cause: cause, At: t.to.Project.Zone.Format(t.to.Now)}
	text := o.Title
	if o.Datasets[0] != "" {
		m.Dataset, m.Datasets = o.Datasets[0], o.Datasets
		text += " (" + some(o.Datasets) + ")"
	}
	if event == Recovered {
		text = "No longer so: " + text
	} else {
		text += ": " + strings.Join(strings.Fields(cause), " ")
	}
	m.Link = t.to.link(m.Dataset, "")
	m.Text = plain(t.to.name()+": "+text, m.Link)
	return m
}

func load(ctx context.Context, notes Notes, key string, into any) error {
	note, err := notes.Note(ctx, key)
	if err != nil || note == nil {
		return err
	}
	if err := json.Unmarshal(note, into); err != nil {
		return fmt.Errorf("the ledger's record of sent alerts cannot be read: %w", err)
	}
	return nil
}

// save follows a message that is out, so it is done even if the server is stopping.
func save(ctx context.Context, notes Notes, key string, value any) error {
	note, err := json.Marshal(value)
	if err != nil {
		return err
	}
	return notes.SetNote(context.WithoutCancel(ctx), key, note)
}
