package server

import (
	"context"
	"maps"
	"net/http"
	"path/filepath"
	"slices"
	"time"

	"github.com/partita-dev/partita/internal/engine"
	"github.com/partita-dev/partita/internal/fault"
	"github.com/partita-dev/partita/internal/server/guard"
	"github.com/partita-dev/partita/internal/server/scheduler"
	"github.com/partita-dev/partita/internal/server/survey"
	"github.com/partita-dev/partita/internal/span"
)

const maxTimelinePixels = 2_000_000

type overview struct {
	Project     string            `json:"project"`
	Timezone    string            `json:"timezone"`
	Now         int64             `json:"now" doc:"In Unix seconds."`
	Version     int64             `json:"version" doc:"Changes whenever the datasets or the timeline do."`
	Survey      int64             `json:"survey" doc:"Changes whenever the server has looked again, after which any answer may differ."`
	Clock       int64             `json:"clock" doc:"The real time, by which builds and tasks go even under --now."`
	Role        scheduler.Role    `json:"role" enum:"scheduling,standby,watching"`
	Environment string            `json:"environment,omitempty" doc:"The environment that it serves. Production has none."`
	CanWrite    bool              `json:"can_write"`
	Problems    []trouble         `json:"problems"`
	Builds      []scheduler.Build `json:"builds" doc:"Those that this server is running have their datasets."`
}

type trouble struct {
	Title    scheduler.Trouble `json:"title"`
	Detail   string            `json:"detail"`
	Fix      string            `json:"fix,omitempty"`
	Since    int64             `json:"since,omitempty" doc:"In Unix seconds."`
	Itemised bool              `json:"itemised,omitempty" doc:"Set when /causes tells it dataset by dataset."`
}

var fixes = map[scheduler.Trouble]string{
	scheduler.BrokenEdit:  "Correct the file. It is read again as soon as it is saved.",
	scheduler.Unreadable:  "Mend what it names. They then recover by themselves.",
	scheduler.LedgerDown:  "Nothing is built until it is back, and the states shown are the last that were known.",
	scheduler.NoWorker:    "Once Temporal answers and each queue has a worker, the tasks run by themselves.",
	scheduler.NoLease:     "Check the ledger. Until then, this server builds only when asked.",
	scheduler.CannotBuild: "Mend what it names. The next poll tries again.",
	scheduler.CannotCheck: "Mend the check or its source. The readers wait until then.",
	scheduler.AlertsStuck: "Check the webhook under `notify`. Until then, no one is told of trouble.",
}

type datasetList struct {
	Datasets []survey.Summary `json:"datasets" doc:"Inputs come before their readers."`
	Problems []trouble        `json:"problems,omitempty" doc:"Why the list may not be that of the project on disk."`
}

type health struct {
	Status string         `json:"status" enum:"ok,degraded" doc:"It is degraded while the overview lists a problem."`
	Role   scheduler.Role `json:"role" enum:"scheduling,standby,watching"`
}

// The bounds on instants below are the years 1800 and 2300, a margin about those that calendars have.

type timelineQuery struct {
	From     int64    `query:"from" required:"true" minimum:"-5364662400" maximum:"10413792000" doc:"In Unix seconds."`
	To       int64    `query:"to" required:"true" minimum:"-5364662400" maximum:"10413792000"`
	Width    int64    `query:"width" default:"1000" minimum:"1" maximum:"8000" doc:"In pixels. Stretches less than a pixel apart are merged."`
	Filter   string   `query:"filter" maxLength:"1000" doc:"Text that a dataset's name, its owner or a key value must hold."`
	Open     []string `query:"open" maxItems:"200" doc:"The datasets whose members and keys get rows."`
	Find     string   `query:"find" maxLength:"1000" doc:"A dataset whose row's number is wanted."`
	FindKeys string   `query:"find_keys" maxLength:"8000" doc:"With find, the key part of a spec: that row is wanted, if it is shown."`
	Offset   int64    `query:"offset" minimum:"0" maximum:"1000000000000"`
	Limit    int64    `query:"limit" default:"100" minimum:"1" maximum:"1000"`
}

type summaryQuery struct {
	Target string `query:"target" required:"true" maxLength:"1000"`
	Keys   string `query:"keys" maxLength:"8000" doc:"The key part of a spec."`
}

type placeQuery struct {
	Target string      `query:"target" required:"true" maxLength:"1000"`
	Spec   string      `query:"spec" maxLength:"8000" doc:"Names the partitions. Without it, keys, from, to and pick do."`
	Keys   string      `query:"keys" maxLength:"8000" doc:"The key part of a spec."`
	From   int64       `query:"from" minimum:"-5364662400" maximum:"10413792000"`
	To     int64       `query:"to" minimum:"-5364662400" maximum:"10413792000"`
	Pick   survey.Pick `query:"pick" default:"range" enum:"range,worst,first,last,first_gap,last_gap"`
}

// addViews adds the routes that read the scheduler's last survey. They touch neither a store nor the ledger.
func (a *api) addViews() {
	route(a, http.MethodGet, "/healthz", "Is the server up?", a.health)
	route(a, http.MethodGet, "/api/v1/overview", "The server's role, problems and builds", a.overview)
	route(a, http.MethodGet, "/api/v1/datasets", "Each dataset, with its health", func(context.Context, *struct{}) (datasetList, error) {
		state := a.scheduler.State()
		return datasetList{state.Survey.Summaries(), troublesOf(state)}, nil
	})
	route(a, http.MethodGet, "/api/v1/causes", "What is wrong now: the root causes, and what each holds up", a.causes)
	route(a, http.MethodGet, "/api/v1/summary", "The marks and counts of some of a dataset's keys", a.summary)
	route(a, http.MethodGet, "/api/v1/timeline", "Rows of the timeline", a.timeline)
	route(a, http.MethodGet, "/api/v1/place", "Where some partitions lie on the timeline", a.place)
}

func (a *api) health(context.Context, *struct{}) (health, error) {
	switch state := a.scheduler.State(); {
	case state.Problems[scheduler.LedgerDown] != "":
		// This route needs no token, so it gives no detail.
		return health{}, &problem{Status: http.StatusServiceUnavailable, Message: "the ledger cannot be used"}
	case len(state.Problems) > 0:
		return health{"degraded", state.Role}, nil
	default:
		return health{"ok", state.Role}, nil
	}
}

func (a *api) overview(ctx context.Context, _ *struct{}) (overview, error) {
	state := a.scheduler.State()
	p := state.Engine.Project
	number, _ := a.latest.of(state)
	return overview{
		Project: filepath.Base(p.Root), Environment: p.EnvironmentName(),
		Timezone: p.Zone.Name(), Now: a.scheduler.Now().Unix(), Version: state.Version,
		Survey: number, Clock: time.Now().Unix(),
		Role: state.Role, CanWrite: guard.CanWrite(ctx), Problems: troublesOf(state), Builds: a.buildsWithWork(ctx),
	}, nil
}

// buildsWithWork lists the builds, and says of those that this server is running which datasets they write.
func (a *api) buildsWithWork(ctx context.Context) []scheduler.Build {
	builds := a.scheduler.Builds()
	for i, b := range builds {
		if b.State != engine.Running || b.Planned == 0 {
			continue
		}
		if own, _ := a.scheduler.FindBuild(ctx, b.ID); own != nil { // the server has its own builds in memory
			builds[i].Datasets = own.Datasets
		}
	}
	return builds
}

func (a *api) causes(context.Context, *struct{}) (causeList, error) {
	_, causes := a.latest.of(a.scheduler.State())
	return causeList{causes()}, nil
}

func (a *api) summary(_ context.Context, q *summaryQuery) (survey.Summary, error) {
	s := a.scheduler.State().Survey
	d, err := s.Find(q.Target)
	if err != nil {
		return survey.Summary{}, err
	}
	return d.SummaryOf(q.Keys, s.Now)
}

func troublesOf(state *scheduler.State) []trouble {
	troubles := []trouble{}
	// A dataset whose rules cannot be worked out is left out of the survey, and so has no root cause.
	allSurveyed := len(state.Survey.Datasets) == len(state.Engine.Project.Datasets)
	for _, title := range slices.Sorted(maps.Keys(state.Problems)) {
		troubles = append(troubles, trouble{
			Title: title, Detail: state.Problems[title], Fix: fixes[title], Since: state.Since[title],
			Itemised: title == scheduler.Unreadable && allSurveyed,
		})
	}
	return troubles
}

func instantsOf(from, to int64) (span.Range, error) {
	if from >= to {
		return span.Range{}, fault.Usagef("from must be before to").WithFix("give both in Unix seconds")
	}
	return span.Range{Lo: from, Hi: to}, nil
}

func (a *api) timeline(_ context.Context, q *timelineQuery) (survey.Timeline, error) {
	instants, err := instantsOf(q.From, q.To)
	if err != nil {
		return survey.Timeline{}, err
	}
	if q.Width*q.Limit > maxTimelinePixels {
		return survey.Timeline{}, fault.Usagef("width times limit is more than %d", maxTimelinePixels).
			WithFix("ask for fewer rows at a time")
	}
	return a.scheduler.State().Survey.Timeline(survey.View{
		Instants: instants, Width: q.Width, Filter: q.Filter, Open: q.Open, Find: q.Find, FindKeys: q.FindKeys,
		Rows: span.Range{Lo: q.Offset, Hi: q.Offset + q.Limit},
	}), nil
}

func (a *api) place(_ context.Context, q *placeQuery) (place *survey.Place, err error) {
	s := a.scheduler.State().Survey
	d, err := s.Find(q.Target)
	if err != nil {
		return nil, err
	}
	var instants span.Range
	if q.Spec != "" {
		place, err = d.PlaceOf(q.Spec, s.Now)
	} else if instants, err = instantsOf(q.From, q.To); err == nil {
		place, err = d.PlaceAt(q.Keys, instants, q.Pick)
	}
	if err == nil && place == nil {
		err = notFound("no partition of " + d.Name + " is expected there")
	}
	return place, err
}
