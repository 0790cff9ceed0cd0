package scheduler

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/partita-dev/partita/internal/engine"
	"github.com/partita-dev/partita/internal/server/alert"
	"github.com/partita-dev/partita/internal/server/survey"
)

// The kinds of problem, as messages name them.
const (
	projectProblem   = "project"
	storeProblem     = "store"
	ledgerProblem    = "ledger"
	workersProblem   = "workers"
	schedulerProblem = "scheduler"
)

// problemKinds has the troubles that are told as a whole. Any of the others may bring on one of the scheduler's.
var problemKinds = map[Trouble]string{
	BrokenEdit: projectProblem, LedgerDown: ledgerProblem, NoWorker: workersProblem,
	NoLease: schedulerProblem, CannotBuild: schedulerProblem, CannotCheck: schedulerProblem,
}

// problemsOf lists what is wrong at one moment. Without the ledger, nothing else can be known.
func problemsOf(state *State) (problems []alert.Problem) {
	for _, trouble := range slices.Sorted(maps.Keys(state.Problems)) {
		kind := problemKinds[trouble]
		problem := alert.Problem{Kind: kind, Title: string(trouble), Detail: engine.ShortenCause(state.Problems[trouble])}
		if trouble == LedgerDown {
			return []alert.Problem{problem}
		}
		if kind != "" {
			problems = append(problems, problem)
		}
	}
	for _, d := range state.Survey.Datasets {
		if d.Unreadable != "" {
			problems = append(problems, alert.Problem{
				Kind: storeProblem, Title: string(Unreadable), Dataset: d.Name, Owners: ownersHeldBy(state.Survey, d),
				Detail: engine.ShortenCause(d.Unreadable),
			})
		}
	}
	if leftOut := state.leftOut; leftOut != nil {
		problems = append(problems,
			alert.Problem{Kind: storeProblem, Title: string(Unreadable), Detail: engine.ShortenCause(leftOut.Error())})
	}
	return problems
}

func ownersHeldBy(s *survey.Survey, unreadable *survey.Dataset) (owners []string) {
	for _, d := range s.Datasets {
		if d == unreadable || slices.Contains(d.HeldBy, unreadable.Name) {
			owners = append(owners, d.Declared.Owner)
		}
	}
	return owners
}

// damper keeps a half-saved edit or a moment's outage from waking anyone, and a moment's calm from counting as a recovery.
type damper struct {
	// delay is how long either must last. A scheduler's own trouble must last for patience.
	delay, patience time.Duration
	seen            map[problemKey]sighting
}

type problemKey struct{ kind, dataset string }

type sighting struct {
	alert.Problem
	first, last time.Time
}

// settle takes in the problems of one moment, and returns them with those that have only just gone.
func (d *damper) settle(problems []alert.Problem, now time.Time) (damped []alert.Problem) {
	if d.seen == nil {
		d.seen = map[problemKey]sighting{}
	}
	for _, p := range problems {
		key := problemKey{p.Kind, p.Dataset}
		d.seen[key] = sighting{p, cmp.Or(d.seen[key].first, now), now}
	}
	maps.DeleteFunc(d.seen, func(_ problemKey, s sighting) bool { return now.Sub(s.last) > d.delay })
	for key, s := range d.seen {
		least := d.delay
		if key.kind == schedulerProblem {
			least = d.patience
			if len(d.seen) > 1 { // it is likely to follow from another
				s.first = now
				d.seen[key] = s
			}
		}
		s.Settled = s.last.Equal(now) && now.Sub(s.first) >= least
		damped = append(damped, s.Problem)
	}
	slices.SortFunc(damped, func(a, b alert.Problem) int {
		return cmp.Or(cmp.Compare(a.Kind, b.Kind), cmp.Compare(a.Dataset, b.Dataset))
	})
	return damped
}
