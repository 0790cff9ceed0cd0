package server

import (
	"context"
	"time"

	"github.com/partita-dev/partita/internal/calendar"
	"github.com/partita-dev/partita/internal/engine"
	"github.com/partita-dev/partita/internal/fault"
)

type readyQuery struct {
	Selection
	Asked string `query:"asked" maxLength:"100" doc:"The first answer's asked, so that yesterday stays the same day while a client waits."`
}

type readiness struct {
	Ready   bool   `json:"ready"`
	Awaited string `json:"waiting_for,omitempty"`
	Asked   string `json:"asked" doc:"The time from which the spec was read."`
}

// addClientQuestions adds the routes with which a client waits for partitions, and spells out sets.
func (a *api) addClientQuestions() {
	question(a, "ready", "Are these due, there, checked and fresh? One look of the wait command", ready)
	question(a, "periods", "The periods of a dataset's calendar that overlap a time",
		func(_ context.Context, e *engine.Engine, req engine.Request, _ *Selection) (*engine.Periods, error) {
			return e.Periods(req)
		})
}

func ready(ctx context.Context, e *engine.Engine, req engine.Request, q *readyQuery) (*readiness, error) {
	if req.Spec == "" {
		return nil, fault.Usagef("the spec is empty").WithFix("name some partitions, or write '*' for all that are due")
	}
	now := req.Now
	if q.Asked != "" {
		asked, err := time.Parse(time.RFC3339, q.Asked)
		if err != nil || asked.Year() < calendar.FirstYear || asked.Year() > calendar.LastYear {
			return nil, fault.Usagef("asked: cannot read %q as a time", q.Asked).WithFix("repeat it from the first answer, or leave it off")
		}
		req.Now = asked.Unix()
	}
	// What a check finds is in the ledger, where `why` and the page show it.
	awaited, err := e.Arrived(ctx, req, now, func(engine.Finding) {})
	if err != nil {
		return nil, err
	}
	return &readiness{Ready: awaited == "", Awaited: awaited, Asked: e.Project.Zone.Format(req.Now)}, nil
}
