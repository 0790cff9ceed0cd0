// Package server is `partita serve`: the HTTP API and the page, over a scheduler.
package server

import (
	"context"
	"errors"
	"net"
	"net/http"
	"sync"
	"time"

	"github.com/danielgtaylor/huma/v2"
	"github.com/danielgtaylor/huma/v2/adapters/humago"

	"github.com/partita-dev/partita/internal/fault"
	"github.com/partita-dev/partita/internal/server/guard"
	"github.com/partita-dev/partita/internal/server/scheduler"
	"github.com/partita-dev/partita/internal/server/web"
)

// Limits on what one client can make the server hold.
const (
	maxBodyBytes   = 64 << 10
	maxHeaderBytes = 32 << 10
	readLimit      = 30 * time.Second
	writeLimit     = 2 * queryLimit
	idleLimit      = 2 * time.Minute
	// When the server stops, answers that are under way have this long.
	closeLimit = 2 * time.Second
)

// Listen opens an address, if the policy makes that safe. It returns the policy as it applies there.
func Listen(ctx context.Context, address string, policy guard.Policy) (net.Listener, guard.Policy, error) {
	host, _, err := net.SplitHostPort(address)
	if err != nil {
		return nil, policy, fault.Usagef("cannot read the address %q", address).WithFix("write HOST:PORT, such as 127.0.0.1:7420")
	}
	policy.Exposed = !guard.IsLoopback(host)
	if err := policy.Check(); err != nil {
		return nil, policy, err
	}
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", address)
	if err != nil {
		return nil, policy, fault.Usagef("cannot listen on %s: %w", address, errors.Unwrap(err)).
			WithFix("choose another address with --listen")
	}
	return listener, policy, nil
}

// Serve runs a scheduler and answers requests until ctx ends and the running tasks have finished.
func Serve(ctx context.Context, listener net.Listener, policy guard.Policy, s *scheduler.Scheduler) error {
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	server := &http.Server{
		Handler: policy.Wrap(routes(s), refuse), ErrorLog: s.Log, MaxHeaderBytes: maxHeaderBytes,
		ReadTimeout: readLimit, WriteTimeout: writeLimit, IdleTimeout: idleLimit,
	}
	failed := make(chan error, 1)
	go func() {
		failed <- server.Serve(listener)
		stop()
	}()
	s.Run(ctx)
	closing, cancel := context.WithTimeout(context.WithoutCancel(ctx), closeLimit)
	defer cancel()
	if server.Shutdown(closing) != nil {
		_ = server.Close() // it can only fail to close the listener again
	}
	if err := <-failed; !errors.Is(err, http.ErrServerClosed) {
		return err
	}
	return nil
}

// api is the handlers' shared state.
type api struct {
	huma.API
	scheduler *scheduler.Scheduler
	queries   *queries
	latest    latestSurvey
}

// useProblems makes huma's own errors look like ours. The library keeps that choice in a global.
var useProblems sync.Once

func routes(s *scheduler.Scheduler) http.Handler {
	useProblems.Do(func() { huma.NewError = newProblem })
	mux := http.NewServeMux()
	config := huma.DefaultConfig("Partita", "1")
	// The docs page would load scripts from elsewhere, and the hooks would add a field to the commands' JSON.
	config.DocsPath, config.SchemasPath, config.CreateHooks = "", "", nil
	config.RejectUnknownQueryParameters = true
	config.Components.SecuritySchemes = map[string]*huma.SecurityScheme{"token": {Type: "http", Scheme: "bearer"}}
	config.Security = []map[string][]string{{"token": {}}, {}}
	describeSets(config.Components.Schemas)

	a := &api{API: humago.New(mux, config), scheduler: s, queries: newQueries()}
	a.addQuestions()
	a.addClientQuestions()
	a.addChanges()
	a.addViews()
	mux.Handle("GET /metrics", metricsHandler(s))
	web.Routes(mux)
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if _, pattern := mux.Handler(r); pattern == "" {
			refuseRoute(mux, w, r)
			return
		}
		r.URL.RawQuery = respell(r.URL.RawQuery)
		mux.ServeHTTP(w, r)
	})
}

// body is a JSON answer.
type body[T any] struct{ Body T }

// route adds an operation whose answer is JSON.
func route[In, Out any](a *api, method, path, summary string, handle func(context.Context, *In) (Out, error)) {
	operation := huma.Operation{
		OperationID: huma.GenerateOperationID(method, path, new(body[Out])),
		Method:      method, Path: path, Summary: summary, MaxBodyBytes: maxBodyBytes,
	}
	huma.Register(a.API, operation, func(ctx context.Context, in *In) (*body[Out], error) {
		out, err := handle(ctx, in)
		if err != nil {
			return nil, problemOf(err)
		}
		return &body[Out]{out}, nil
	})
}
