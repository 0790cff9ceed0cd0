package alert

import (
	"context"
	"slices"

	"github.com/partita-dev/partita/internal/partition"
	"github.com/partita-dev/partita/internal/plan"
	"github.com/partita-dev/partita/internal/server/survey"
)

// A source that stays silent opens an incident each period. Beyond so many, the oldest are merged.
const maxIncidents = 50

// Explain says in a sentence why a partition is not fresh.
type Explain func(dataset, partition string) string

// incident is the partitions that one message was about. It is over when all of them are.
type incident struct {
	Event Event    `json:"event"`
	Specs []string `json:"specs"`
}

// Send tells each webhook what has changed since it was last told. What cannot be delivered is sent by a later call.
func (sender *Sender) Send(ctx context.Context, notes Notes, to Audience, s *survey.Survey, explain Explain) error {
	return sender.each(to, func(t *teller) error {
		return (&partitionTeller{teller: t, notes: notes, explain: explain, key: "alerts/" + t.digest}).tellAll(ctx, s)
	})
}

// partitionTeller tells one webhook of partitions.
type partitionTeller struct {
	*teller
	notes   Notes
	explain Explain
	key     string
	open    map[string][]incident // by dataset, oldest first
}

func (t *partitionTeller) tellAll(ctx context.Context, s *survey.Survey) error {
	t.open = map[string][]incident{}
	if err := load(ctx, t.notes, t.key, &t.open); err != nil {
		return err
	}
	for _, d := range s.Datasets {
		if d.Unknown() {
			continue
		}
		if err := t.tellRecovery(ctx, d); err != nil {
			return err
		}
		if !t.webhook.Hears(d.Declared.Owner) {
			continue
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

func (t *partitionTeller) tellTrouble(ctx context.Context, d *survey.Dataset, event Event, untold partition.Set) error {
	open := t.open[d.Name]
	for _, i := range open {
		if i.Event == event && !untold.Empty() {
			untold = untold.Subtract(d.SetOf(i.Specs))
		}
	}
	if untold.Empty() {
		return nil
	}
	// While a dataset's tasks fail alike one after another, the first message stands for them all.
	streak := slices.IndexFunc(open, func(i incident) bool {
		return i.Event == Failed && !d.SetOf(i.Specs).Intersect(d.InStreak).Empty()
	})
	if event == Failed && streak >= 0 && (d.RestsUntil != 0 || d.Busy()) && untold.Subtract(d.InStreak).Empty() {
		open[streak].Specs = d.Specs(d.SetOf(open[streak].Specs).Union(untold))
		return t.save(ctx, d, open)
	}
	cause := t.explain(d.Name, d.Grid.ID(untold.First()))
	if err := t.hook.send(ctx, t.message(event, d, untold, cause)); err != nil {
		return err
	}
	return t.save(ctx, d, mergeOldest(d, append(open, incident{event, d.Specs(untold)})))
}

func (t *partitionTeller) tellRecovery(ctx context.Context, d *survey.Dataset) error {
	if len(t.open[d.Name]) == 0 {
		return nil
	}
	// What is late is there once it is not late, but what failed must also be fresh, and checked. A partition that was both recovers once.
	unwell := d.Late
	for _, i := range t.open[d.Name] {
		if i.Event != Late {
			unwell = unwell.Union(d.SetOf(i.Specs).Intersect(d.Gaps().Union(d.Unchecked)))
		}
	}
	var over, lasting partition.Set
	open := slices.DeleteFunc(slices.Clone(t.open[d.Name]), func(i incident) bool {
		set := d.SetOf(i.Specs)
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
		if err := t.hook.send(ctx, t.message(Recovered, d, back, "")); err != nil {
			return err
		}
	}
	return t.save(ctx, d, open)
}

func (t *partitionTeller) save(ctx context.Context, d *survey.Dataset, open []incident) error {
	t.open[d.Name] = open
	if len(open) == 0 {
		delete(t.open, d.Name)
	}
	return save(ctx, t.notes, t.key, t.open)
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
	open[first].Specs = d.Specs(d.SetOf(open[first].Specs).Union(d.SetOf(open[second].Specs)))
	return slices.Delete(open, second, second+1)
}
