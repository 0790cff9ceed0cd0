package graph

import (
	"slices"

	"github.com/partita-dev/partita/internal/calendar"
)

// This file finds settings that keep a partition which was published early from being corrected.

const protectLater = "protect it only once it has settled, such as with `protect: 7d`"

func (n *node) protectsAtOnce() bool { return n.HasJob && n.Protect != nil && n.Protect.IsZero() }

func (n *node) warnOfProvisional(r *report) {
	goesAhead := slices.ContainsFunc(n.Inputs, func(in Input) bool { return in.NoWait })
	if n.protectsAtOnce() && (n.Open || goesAhead || n.Refresh != nil) {
		r.add(at("protect"), protectLater,
			"%s is published before it has settled, and `protect: true` keeps its first figures for good", n.Name)
	}
	for _, age := range n.Refresh {
		if n.Retention != nil && age.Shortest() >= n.Retention.Shortest() {
			r.add(at("refresh"), "refresh it sooner, or keep it longer",
				"%s has passed its retention after %s, so it is not refreshed then", n.Name, age)
		}
	}
	if n.Refresh != nil && n.SkipsMissedRuns {
		r.add(at("refresh"), "remove catch_up: false, or refresh",
			"%s builds only its latest run unasked, so it does not refresh earlier ones", n.Name)
	}
}

func (p pairing) warnOfProvisionalInput(input *Input, r *report) {
	if input.NoWait && input.IgnoreChange {
		r.add(at("inputs", input.Alias, "wait"), "remove one of the two; to stop corrections after a time, use `protect: 7d`",
			"%s does not wait for %s and ignores its changes, so it keeps for good the part that was due when it was built", p.out.Name, p.in.Name)
	}
	spanOf := p.spans(input, 0)
	if spanOf == nil || !p.out.HasJob {
		return
	}
	if p.out.Calendar == nil && p.in.protectsAtOnce() && !p.in.Open && input.Time.Kind != TimeValues {
		const now = 15 * calendar.DaySeconds // any instant will do
		if p.spans(input, now)(0).Contains(now) {
			r.add(at("inputs", input.Alias), "end the range before the partition in progress, or read `all`; or "+protectLater,
				"%s has no time, so it has the partition of %s that is in progress built early, and `protect: true` keeps that for good",
				p.out.Name, p.in.Name)
		}
	}
}

// warnOfShortReach finds a step forward that is lost inside the output, since it counts from the output's start.
func (p pairing) warnOfShortReach(input *Input, r *report) {
	rule := input.Time
	if rule.Kind != TimeRange || rule.To.N >= 0 || p.out.Calendar == nil || p.in.Calendar == nil {
		return
	}
	spanOf := p.spans(input, 0)
	for _, y := range p.throughTheYear() {
		if spanOf(y).Bounds().Hi > p.out.Calendar.End(y) {
			return
		}
	}
	r.add(at("inputs", input.Alias, "time"), "step by the output's own grain; or give it `data_window: {max_delay: …}`",
		"%s counts from the start of each partition of %s, so it reads nothing after that partition", rule, p.out.Name)
}
