package cli

import (
	"context"
	"time"

	"github.com/spf13/cobra"

	"github.com/partita-dev/partita/internal/calendar"
	"github.com/partita-dev/partita/internal/engine"
	"github.com/partita-dev/partita/internal/fault"
	"github.com/partita-dev/partita/internal/plan"
)

func withColumns(cmd *cobra.Command, req *engine.Request) *cobra.Command {
	cmd.Flags().StringSliceVar(&req.Columns, "columns", nil, "for Druid, ask about these `METRICS` alone")
	return withWhere(cmd, req)
}

func (a *app) statusCommand() *cobra.Command {
	req := &engine.Request{}
	var check, heatMap bool
	cmd := a.ask("status [TARGET [SPEC]]", "Show what is fresh, stale and missing", cobra.MaximumNArgs(2), req,
		func(ctx context.Context, e *engine.Engine, req engine.Request) error {
			status, err := e.Status(ctx, req)
			if err != nil {
				return err
			}
			err = a.show(status, func() {
				if heatMap {
					a.printCalendars(status)
				} else {
					a.printStatus(status, req)
				}
			})
			if err == nil && check && !status.Complete() {
				return errUnmet
			}
			return err
		})
	flags := cmd.Flags()
	flags.StringVar(&req.Grain, "grain", "", "widen missing time to whole periods of this `GRAIN`")
	flags.BoolVar(&check, "check", false, "exit 1 if anything is missing or stale")
	flags.BoolVar(&heatMap, "calendar", false, "draw a heat map")
	return withColumns(cmd, req)
}

func statusRows(s *engine.DatasetStatus, grain string) (rows [][]string) {
	name := s.Dataset.Name
	add := func(state string, set engine.Set, note string) {
		if !set.Empty() {
			rows, name = append(rows, rowsOf(set, note, name, state)...), ""
		}
	}
	// What is fresh between many gaps is better told by its count than by its ranges.
	if fresh := s.Fresh; len(linesOf(fresh)) > 3 && s.Dataset.Calendar != nil {
		within := "within " + s.Dataset.Grid.TimeSpec(fresh.Bounds())
		rows = [][]string{{name, "fresh", within, plural(fresh.Count(), "partition"), ""}}
		name = ""
	} else {
		add("fresh", fresh, "")
	}
	add("stale", s.Stale, "")
	add("kept", s.Kept, "stale, but not to be overwritten")
	add("missing", s.MissingOutright, "")
	add("rejected", s.Rejected, "failed a check")
	add("unavailable", s.Unavailable, plan.NotServed)
	for _, gap := range s.Gaps {
		add("", gap.Lacks, "lacked by its member "+gap.Member)
	}
	add("late", s.Late, "past its deadline")
	add("failed", s.Failed, "")
	add("running", s.Running, "")
	for i := 0; grain != "" && i < len(s.MissingIntervals); i++ {
		rows = append(rows, []string{"", "", s.MissingIntervals[i], "", "incomplete by " + grain})
	}
	if s.Paused {
		rows, name = append(rows, []string{name, "paused", "the scheduler leaves it alone"}), ""
	}
	if name != "" {
		rows = [][]string{{name, "", "nothing is due"}}
	}
	return rows
}

func (a *app) printStatus(status *engine.Status, req engine.Request) {
	var rows [][]string
	var suggestions []string
	var buildable bool
	var gap, rejected *engine.Set
	for _, s := range status.Order {
		rows, suggestions = append(rows, statusRows(s, req.Grain)...), append(suggestions, s.Suggestions...)
		missing := s.MissingOutright
		buildable = buildable || s.Dataset.HasJob && missing.Count()+s.Stale.Count() > 0
		if gap == nil && !missing.Empty() {
			gap = &missing
		}
		if rejected == nil && !s.Rejected.Empty() {
			rejected = &s.Rejected
		}
	}
	a.table(rows)
	for i, suggestion := range suggestions {
		if i == shownRanges {
			a.printf("hint: … and %d more\n", len(suggestions)-i)
			break
		}
		a.printf("hint: %s\n", printable(suggestion))
	}
	if rejected != nil {
		a.next("%s", a.command("why", rejected.Dataset.Name, firstID(*rejected)))
	} else if buildable {
		a.next("%s", a.again("plan", req))
	} else if gap != nil && gap.Dataset.Composite() {
		a.next("%s", a.command("why", gap.Dataset.Name, firstID(*gap)))
	} else if gap != nil {
		a.next("%s  (what a gap touches)", a.command("impact", gap.Dataset.Name, firstID(*gap)))
	}
}

const (
	firstPause   = 250 * time.Millisecond
	longestPause = 30 * time.Second
)

func (a *app) waitCommand() *cobra.Command {
	req := &engine.Request{}
	var timeout string
	cmd := a.ask("wait DATASET SPEC", "Block until partitions are due, there and fresh", cobra.ExactArgs(2), req,
		func(ctx context.Context, e *engine.Engine, req engine.Request) (err error) {
			limit := time.Duration(1<<63 - 1)
			if timeout != "" {
				if limit, err = calendar.ParseElapsed(timeout); err != nil {
					return err
				}
			}
			awaited, err := a.await(ctx, e, req, limit)
			if err != nil {
				return err
			}
			answer := struct {
				Ready   bool   `json:"ready"`
				Awaited string `json:"waiting_for,omitempty"`
			}{awaited == "", awaited}
			if err := a.show(answer, func() {}); err != nil || answer.Ready {
				return err
			}
			return fault.New(fault.Unmet, "gave up after %s: %s %s", timeout, req.Target, awaited).WithFix("%s", a.again("why", req))
		})
	cmd.Flags().StringVar(&timeout, "timeout", "", "give up after this `DURATION`, such as 2h (default: never)")
	return withColumns(cmd, req)
}

// await looks again and again, less and less often. It returns what it was still waiting for when time ran out.
func (a *app) await(ctx context.Context, e *engine.Engine, req engine.Request, limit time.Duration) (string, error) {
	began, first, told := time.Now(), req.Now, ""
	findings := a.findingTeller(e)
	for pause := firstPause; ; pause = min(pause*3/2, longestPause) {
		// With --now, time runs on from there. The spec keeps the meaning that it had at the start.
		awaited, err := e.Arrived(ctx, req, first+int64(time.Since(began).Seconds()), findings.tell)
		left := limit - time.Since(began)
		if err != nil || awaited == "" || left <= 0 {
			return awaited, err
		}
		if awaited != told {
			told = awaited
			a.tell("waiting: " + req.Target + " " + awaited)
		}
		select {
		case <-time.After(min(pause, left)):
		case <-ctx.Done():
			return "", ctx.Err()
		}
	}
}
