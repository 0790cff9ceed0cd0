package server

import (
	"context"
	"net/http"
	"net/url"
	"reflect"
	"slices"
	"strings"

	"github.com/danielgtaylor/huma/v2"

	"github.com/partita-dev/partita/internal/calendar"
	"github.com/partita-dev/partita/internal/engine"
	"github.com/partita-dev/partita/internal/fault"
	"github.com/partita-dev/partita/internal/plan"
)

// Selection is the parameters that every command's route takes. It is exported because huma skips what is not.
type Selection struct {
	Target string   `query:"target" maxLength:"1000" doc:"A dataset's name; for status and plan, also a glob, a selector, or nothing for all."`
	Spec   string   `query:"spec" maxLength:"8000" doc:"A partition spec, such as 2024-02/2024-03|FR."`
	Where  []string `query:"where,explode" maxItems:"50" doc:"key=a,b or key!=c. It may be repeated."`
	Now    string   `query:"now" maxLength:"100" doc:"Replaces the clock."`
}

func (s *Selection) selection() *Selection { return s }

type statusQuery struct {
	Selection
	Grain   string   `query:"grain" maxLength:"100" doc:"Widens the missing intervals to whole periods."`
	Columns []string `query:"columns" maxItems:"1000" doc:"The columns that a Druid source must have."`
}

type planQuery struct {
	Selection
	Missing   bool `query:"missing" doc:"Ignore staleness."`
	Force     bool `query:"force" doc:"Rebuild the targets and all upstream of them."`
	Only      bool `query:"only" doc:"Rebuild the targets alone."`
	AllowLoss bool `query:"allow_loss" doc:"Rebuild named partitions although inputs that they read are gone."`
}

type runsQuery struct {
	Selection
	From string `query:"from" maxLength:"100"`
	To   string `query:"to" maxLength:"100"`
}

// addQuestions adds the routes that answer as the commands of the same names do.
func (a *api) addQuestions() {
	question(a, "status", "What is there?",
		func(ctx context.Context, e *engine.Engine, req engine.Request, q *statusQuery) (*engine.Status, error) {
			req.Grain, req.Columns = q.Grain, q.Columns
			return e.Status(ctx, req)
		})
	question(a, "plan", "What would a build do?",
		func(ctx context.Context, e *engine.Engine, req engine.Request, q *planQuery) (*engine.Plan, error) {
			req.Missing, req.Force, req.Only, req.AllowLoss = q.Missing, q.Force, q.Only, q.AllowLoss
			return e.Plan(ctx, req)
		})
	question(a, "deps", "Which partitions do these read directly?",
		func(ctx context.Context, e *engine.Engine, req engine.Request, _ *Selection) (*engine.Deps, error) {
			return e.Deps(ctx, req)
		})
	question(a, "impact", "Which due partitions read these, at any depth?",
		func(ctx context.Context, e *engine.Engine, req engine.Request, _ *Selection) (*engine.Impact, error) {
			return e.Impact(ctx, req)
		})
	question(a, "why", "The chain of causes, down to the source",
		func(ctx context.Context, e *engine.Engine, req engine.Request, _ *Selection) (*plan.Cause, error) {
			return e.Why(ctx, req)
		})
	question(a, "runs", "A schedule's runs between two times",
		func(ctx context.Context, e *engine.Engine, req engine.Request, q *runsQuery) (*engine.Runs, error) {
			return e.Runs(ctx, req, q.From, q.To)
		})
	question(a, "log", "The newest task of a partition, with its output",
		func(ctx context.Context, e *engine.Engine, req engine.Request, _ *Selection) (*engine.Task, error) {
			task, err := e.Log(ctx, req)
			if err != nil && fault.KindOf(err) == fault.Unmet {
				message, _ := fault.Split(err)
				return nil, notFound(message)
			}
			return task, err
		})
}

func question[Query, Answer any, Pointer interface {
	*Query
	selection() *Selection
}](a *api, name, summary string, ask func(context.Context, *engine.Engine, engine.Request, Pointer) (Answer, error)) {
	route(a, http.MethodGet, "/api/v1/"+name, summary, func(ctx context.Context, query *Query) (Answer, error) {
		return shared(ctx, a, *query, func(ctx context.Context) (answer Answer, err error) {
			e := a.scheduler.State().Engine
			req, err := a.requestOf(e, Pointer(query).selection())
			if err != nil {
				return answer, err
			}
			if answer, err = ask(ctx, e, req, query); err != nil {
				return answer, err
			}
			return answer, checkSize(answer)
		})
	})
}

func (a *api) requestOf(e *engine.Engine, s *Selection) (engine.Request, error) {
	req := engine.Request{Target: s.Target, Spec: s.Spec, Where: s.Where, Now: a.scheduler.Now().Unix()}
	if s.Now == "" {
		return req, nil
	}
	moment, err := calendar.ParseMoment(s.Now)
	if err != nil {
		return req, err
	}
	frame := calendar.DefaultFrame
	frame.Zone = e.Project.Zone
	req.Now = moment.Instant(frame, req.Now)
	return req, nil
}

// keepPluses escapes the + at either end of a selector's term, which a query would take for a space.
var keepPluses = strings.NewReplacer("+,+", "%2B,%2B", ",+", ",%2B", "+,", "%2B,")

// respell lets a query spell flags as the command line does: allow-loss, and a bare `force` for force=true.
// It also keeps what the standard parser would drop without a word, which would widen the question.
func respell(query string) string {
	values := url.Values{}
	for part := range strings.SplitSeq(query, "&") {
		name, value, valued := strings.Cut(part, "=")
		name = strings.ReplaceAll(unescape(name), "-", "_")
		if !valued && slices.Contains([]string{"missing", "force", "only", "allow_loss"}, name) {
			value = "true"
		}
		if name == "target" {
			value = keepPluses.Replace("," + value + ",")
			value = value[1 : len(value)-1]
		}
		if name != "" {
			values.Add(name, unescape(value))
		}
	}
	return values.Encode()
}

func unescape(text string) string {
	if plain, err := url.QueryUnescape(text); err == nil {
		return plain
	}
	return text
}

// describeSets gives the OpenAPI document the shape that engine.Set writes by hand.
func describeSets(registry huma.Registry) {
	type slice struct {
		Keys  map[string]string `json:"keys"`
		First string            `json:"first,omitempty"`
		Last  string            `json:"last,omitempty"`
		Start string            `json:"start,omitempty" format:"date-time"`
		End   string            `json:"end,omitempty" format:"date-time"`
		Count int64             `json:"count"`
	}
	type set struct {
		Count  int64   `json:"count"`
		Slices []slice `json:"slices" doc:"One for each maximal run of adjacent partitions with the same keys."`
	}
	registry.RegisterTypeAlias(reflect.TypeFor[engine.Set](), reflect.TypeFor[set]())
}
