package scheduler

import (
	"context"
	"fmt"
	"strings"

	"github.com/partita-dev/partita/internal/engine"
	"github.com/partita-dev/partita/internal/plan"
	"github.com/partita-dev/partita/internal/server/alert"
)

const maxCauseLength = 500

// sendAlerts runs beside the rounds, so that a slow webhook delays no build.
// The duty has its own lease, because a server that does not build alerts all the same.
func (s *Scheduler) sendAlerts(ctx context.Context) {
	duty := lease{name: "alerts"}
	defer duty.release()
	sender := alert.Sender{Interval: s.AlertInterval}
	for {
		select {
		case <-ctx.Done():
			return
		case <-s.alerted:
		}
		state := s.State()
		var mine bool
		var err error
		if webhooks := state.Engine.Project.Notify; len(webhooks) == 0 {
			duty.release()
		} else if mine, err = duty.take(ctx, state.Engine); mine {
			err = sender.Send(ctx, state.Engine, webhooks, state.Survey, func(dataset, partition string) string {
				return rootCause(ctx, state.Engine, engine.Request{Target: dataset, Spec: partition, Now: state.Survey.Now})
			})
		}
		if ctx.Err() == nil {
			s.report(AlertsStuck, err)
		}
	}
}

// rootCause follows `why` to the first task that failed, or else to the end of the chain.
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
		if len(cause.Causes) == 0 {
			return strings.TrimSuffix(fmt.Sprintf("%s %s is %s: %s", cause.Dataset, cause.Partition, cause.State, cause.Reason), ": ")
		}
	}
}

// failureOf returns the error and the last line of output of the task that failed to make a partition, or "".
func failureOf(ctx context.Context, e *engine.Engine, cause *plan.Cause, now int64) string {
	if cause.State != plan.Missing && cause.State != plan.Stale {
		return ""
	}
	task, err := e.Log(ctx, engine.Request{Target: cause.Dataset, Spec: cause.Partition, Now: now})
	if err != nil || task.Error == "" {
		return ""
	}
	text, output := task.Error, strings.TrimSpace(task.Log)
	if last := output[strings.LastIndexByte(output, '\n')+1:]; !strings.Contains(text, last) {
		text += ": " + last
	}
	return strings.ToValidUTF8(text[:min(len(text), maxCauseLength)], "")
}
