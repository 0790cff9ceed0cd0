package server

import (
	"context"
	"net/http"
	"strconv"

	"github.com/partita-dev/partita/internal/build"
	"github.com/partita-dev/partita/internal/engine"
	"github.com/partita-dev/partita/internal/server/scheduler"
)

type buildRequest struct {
	Target      string   `json:"target,omitempty" maxLength:"1000" doc:"A name, a glob or a selector; left out, every dataset with a job."`
	Spec        string   `json:"spec,omitempty" maxLength:"8000"`
	Where       []string `json:"where,omitempty" maxItems:"50"`
	Missing     bool     `json:"missing,omitempty"`
	Force       bool     `json:"force,omitempty"`
	Only        bool     `json:"only,omitempty"`
	AllowLoss   bool     `json:"allow_loss,omitempty"`
	NewestFirst bool     `json:"newest_first,omitempty"`
	FailFast    bool     `json:"fail_fast,omitempty"`
}

type declaration struct {
	Target string   `json:"target" minLength:"1" maxLength:"1000"`
	Spec   string   `json:"spec" minLength:"1" maxLength:"8000"`
	Where  []string `json:"where,omitempty" maxItems:"50"`
}

type buildPath struct {
	ID string `path:"id" maxLength:"30"`
}

type buildLogQuery struct {
	ID    string `path:"id" maxLength:"30"`
	Limit int    `query:"limit" default:"20" minimum:"1" maximum:"100"`
}

type datasetPath struct {
	Name string `path:"name" maxLength:"1000"`
}

type buildList struct {
	Builds []scheduler.Build `json:"builds"`
}

type buildLog struct {
	Tasks []engine.Task `json:"tasks" doc:"Failures, then running tasks that have printed something, then the rest."`
}

type pauseState struct {
	Dataset string `json:"dataset"`
	Paused  bool   `json:"paused"`
}

// addChanges adds the routes that change something, and those that follow a build.
func (a *api) addChanges() {
	route(a, http.MethodPost, "/api/v1/builds", "Start a build", a.startBuild)
	route(a, http.MethodGet, "/api/v1/builds", "The running and the newest builds", func(context.Context, *struct{}) (buildList, error) {
		return buildList{a.scheduler.Builds()}, nil
	})
	route(a, http.MethodGet, "/api/v1/builds/{id}", "A build's progress, and then its result",
		func(ctx context.Context, in *buildPath) (*scheduler.Build, error) {
			return a.findBuild(ctx, in.ID)
		})
	route(a, http.MethodGet, "/api/v1/builds/{id}/log", "The output of a build's tasks", a.logOfBuild)
	route(a, http.MethodPost, "/api/v1/builds/{id}/cancel", "Stop a build and its running tasks", a.cancelBuild)
	route(a, http.MethodPost, "/api/v1/marks", "Declare partitions present and fresh", a.declare((*engine.Engine).Mark))
	route(a, http.MethodPost, "/api/v1/restatements",
		"Declare a source changed, or built partitions stale", a.declare((*engine.Engine).Restate))
	route(a, http.MethodPost, "/api/v1/datasets/{name}/pause", "Stop building a dataset unasked", a.setPaused(true))
	route(a, http.MethodPost, "/api/v1/datasets/{name}/resume", "Build a paused dataset again", a.setPaused(false))
}

func (a *api) startBuild(ctx context.Context, in *body[buildRequest]) (*scheduler.Build, error) {
	b := in.Body
	started, err := a.scheduler.Build(ctx, engine.Request{
		Target: b.Target, Spec: b.Spec, Where: b.Where, Now: a.scheduler.Now().Unix(),
		Missing: b.Missing, Force: b.Force, Only: b.Only, AllowLoss: b.AllowLoss,
	}, build.Options{NewestFirst: b.NewestFirst, FailFast: b.FailFast})
	if err != nil {
		return nil, err
	}
	return withinBounds(started), nil
}

func (a *api) findBuild(ctx context.Context, id string) (*scheduler.Build, error) {
	found, err := a.scheduler.FindBuild(ctx, id)
	switch {
	case err != nil:
		return nil, err
	case found == nil:
		return nil, notFound("there is no build " + id)
	}
	return withinBounds(found), nil
}

// withinBounds leaves a build with only its counts if its result is too large to send.
func withinBounds(b *scheduler.Build) *scheduler.Build {
	if b.Result != nil && checkSize(b.Result) != nil {
		b.Result = nil
	}
	return b
}

func (a *api) logOfBuild(ctx context.Context, in *buildLogQuery) (buildLog, error) {
	return shared(ctx, a, *in, func(ctx context.Context) (buildLog, error) {
		if _, err := a.findBuild(ctx, in.ID); err != nil {
			return buildLog{}, err
		}
		number, _ := strconv.ParseInt(in.ID, 10, 64) // a build that ran nothing has no number, and build 0 has no tasks
		tasks, err := a.scheduler.State().Engine.BuildLog(ctx, number, a.scheduler.Now().Unix(), in.Limit)
		return buildLog{tasks}, err
	})
}

func (a *api) cancelBuild(ctx context.Context, in *buildPath) (*scheduler.Build, error) {
	if _, err := a.findBuild(ctx, in.ID); err != nil {
		return nil, err
	}
	return a.scheduler.Cancel(in.ID)
}

// write makes a change to the ledger, which every later request sees.
func write[T any](ctx context.Context, a *api, change func(context.Context, *engine.Engine) (T, error)) (T, error) {
	return bounded(ctx, a.queries, func(ctx context.Context) (T, error) {
		answer, err := change(ctx, a.scheduler.State().Engine)
		if err == nil {
			a.scheduler.Changed(ctx)
		}
		return answer, err
	})
}

type declareFunc func(*engine.Engine, context.Context, engine.Request) (*engine.Declared, error)

func (a *api) declare(by declareFunc) func(context.Context, *body[declaration]) (*engine.Declared, error) {
	return func(ctx context.Context, in *body[declaration]) (*engine.Declared, error) {
		return write(ctx, a, func(ctx context.Context, e *engine.Engine) (*engine.Declared, error) {
			req := engine.Request{Target: in.Body.Target, Spec: in.Body.Spec, Where: in.Body.Where, Now: a.scheduler.Now().Unix()}
			return by(e, ctx, req)
		})
	}
}

func (a *api) setPaused(paused bool) func(context.Context, *datasetPath) (pauseState, error) {
	return func(ctx context.Context, in *datasetPath) (pauseState, error) {
		return write(ctx, a, func(ctx context.Context, e *engine.Engine) (pauseState, error) {
			_, err := e.Pause(ctx, engine.Request{Target: in.Name, Now: a.scheduler.Now().Unix()}, paused)
			return pauseState{in.Name, paused}, err
		})
	}
}
