package scheduler

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/partita-dev/partita/internal/engine"
	"github.com/partita-dev/partita/internal/plan"
	"github.com/partita-dev/partita/internal/server/alert"
	"github.com/partita-dev/partita/internal/server/survey"
)

const (
	// defaultAlertDelay is how long a problem must last, or be over, before that is told.
	defaultAlertDelay = 5 * time.Second
	// A server that has just started may need so many delays to find again a problem that it told of before.
	startingDelays = 6
)

// alerter sends a scheduler's alerts, from one goroutine.
type alerter struct {
	*Scheduler
	// duty has its own lease, because a server that does not build alerts all the same.
	duty lease
	// onDuty is as it was last known. It stands while the ledger is down, so that someone tells of that.
	onDuty  bool
	sender  alert.Sender
	damper  damper
	started time.Time
	// These are why the last messages of each sort could not be sent.
	partitionsErr, problemsErr error
}

// sendAlerts runs beside the rounds, so that a slow webhook delays no build.
func (s *Scheduler) sendAlerts(ctx context.Context) {
	delay := cmp.Or(s.AlertDelay, defaultAlertDelay)
	a := &alerter{
		Scheduler: s, duty: lease{name: "alerts"}, sender: alert.Sender{Interval: s.AlertInterval},
		damper: damper{delay: delay, patience: delay + 2*s.Poll}, started: time.Now(),
	}
	defer a.duty.release()
	ticks := time.Tick(delay / 5)
	for wasDown := false; ; {
		select {
		case <-ctx.Done():
			return
		case <-s.alerted:
			a.partitionsErr = a.tellOfPartitions(ctx, s.State())
			a.problemsErr = nil
		case <-ticks:
		}
		state := s.State()
		down := state.Problems[LedgerDown] != ""
		if down && !wasDown { // what failed just before is likely the ledger's doing, and must not hold up the news of it
			a.partitionsErr, a.problemsErr = nil, nil
		}
		wasDown = down
		problems := a.damper.settle(problemsOf(state), time.Now())
		if a.problemsErr == nil { // what could not be sent waits for the next round
			a.problemsErr = a.tellOfProblems(ctx, state, problems)
		}
		if ctx.Err() == nil {
			s.report(AlertsStuck, cmp.Or(a.partitionsErr, a.problemsErr))
		}
	}
}

func (a *alerter) audience(state *State, now int64) alert.Audience {
	return alert.Audience{Project: state.Engine.Project, Page: a.URL, Now: now}
}

func (a *alerter) tellOfPartitions(ctx context.Context, state *State) error {
	if len(state.Engine.Project.Notify) == 0 {
		a.duty.release()
		a.onDuty = false
		return nil
	}
	if state.Problems[LedgerDown] != "" {
		return nil
	}
	mine, err := a.duty.take(ctx, state.Engine)
	if err != nil {
		return err
	}
	a.onDuty = mine
	if !mine {
		return nil
	}
	now := state.Survey.Now
	return a.sender.Send(ctx, state.Engine, a.audience(state, now), state.Survey, func(dataset, partition string) string {
		return rootCause(ctx, state.Engine, engine.Request{Target: dataset, Spec: partition, Now: now})
	})
}

func (a *alerter) tellOfProblems(ctx context.Context, state *State, problems []alert.Problem) error {
	to := a.audience(state, a.Now().Unix())
	if i := slices.IndexFunc(problems, func(p alert.Problem) bool { return p.Kind == ledgerProblem }); i >= 0 {
		problems[i].Settled = problems[i].Settled && a.onDuty
		return a.sender.SendLedgerProblem(ctx, to, &problems[i])
	}
	if err := a.sender.SendLedgerProblem(ctx, to, nil); err != nil || !a.onDuty {
		return err
	}
	// A store that has yet to answer may be one more of those that failed, or one that has not recovered.
	reading := slices.ContainsFunc(state.Survey.Datasets, func(d *survey.Dataset) bool { return d.Reading })
	for i, p := range problems {
		problems[i].Settled = p.Settled && (!reading || p.Kind != storeProblem)
	}
	unsure := reading || time.Since(a.started) < startingDelays*a.damper.delay
	return a.sender.SendProblems(ctx, state.Engine, to, problems, !unsure)
}

// rootCause follows `why` to the first task that failed or partition that is stale on its own account, or else to the end of the chain.
func rootCause(ctx context.Context, e *engine.Engine, req engine.Request) string {
	cause, err := e.Why(ctx, req)
	if err != nil {
		return "its cause cannot be found: " + err.Error()
	}
	for ; ; cause = cause.Causes[0] {
		if failure := failureOf(ctx, e, cause, req.Now); failure != "" {
			return fmt.Sprintf("the job of %s %s failed: %s", cause.Dataset, cause.Partition, failure)
		}
		if len(cause.Causes) == 0 && cause.State == plan.Rejected && cause.Dataset == req.Target {
			return cause.Reason
		}
		if len(cause.Causes) == 0 || cause.Stale != "" {
			return strings.TrimSuffix(fmt.Sprintf("%s %s is %s: %s", cause.Dataset, cause.Partition, cause.State, cause.Reason), ": ")
		}
	}
}

// failureOf returns the error and the last line of output of the task that failed to make a partition, or "".
func failureOf(ctx context.Context, e *engine.Engine, cause *plan.Cause, now int64) string {
	if cause.State != plan.Missing && cause.State != plan.Stale {
		return ""
	}
	task, err := e.LastLog(ctx, engine.Request{Target: cause.Dataset, Spec: cause.Partition, Now: now})
	if err != nil || task.Error == "" {
		return ""
	}
	return engine.FailureOf(*task)
}
