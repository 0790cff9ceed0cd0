package server

import (
	"sync"
	"time"

	"github.com/partita-dev/partita/internal/server/scheduler"
	"github.com/partita-dev/partita/internal/server/survey"
)

type causeList struct {
	Causes []survey.RootCause `json:"causes" doc:"The most pressing first."`
}

// latestSurvey numbers the surveys that clients are shown, and finds the root causes of each once for all of them.
type latestSurvey struct {
	mu      sync.Mutex
	survey  *survey.Survey
	unasked bool
	number  int64
	causes  func() []survey.RootCause
	// finding keeps two goroutines out of one survey's graph.
	finding sync.Mutex
}

// of returns the number of a state's survey, and a function that gives its root causes.
func (l *latestSurvey) of(state *scheduler.State) (int64, func() []survey.RootCause) {
	l.mu.Lock()
	defer l.mu.Unlock()
	s, unasked := state.Survey, state.Role != scheduler.Watching
	if s != l.survey || unasked != l.unasked {
		// Going by the clock, a restarted server repeats no number.
		l.survey, l.unasked, l.number = s, unasked, max(l.number+1, time.Now().UnixMilli())
		l.causes = sync.OnceValue(func() []survey.RootCause {
			l.finding.Lock()
			defer l.finding.Unlock()
			return s.Causes(unasked)
		})
	}
	return l.number, l.causes
}
