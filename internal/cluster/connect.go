package cluster

import (
	"context"
	"crypto/tls"
	"errors"
	"log/slog"
	"net"
	"strings"
	"time"

	"go.temporal.io/api/serviceerror"
	"go.temporal.io/api/workflowservice/v1"
	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/log"

	"github.com/partita-dev/partita/internal/fault"
	"github.com/partita-dev/partita/internal/project"
)

const (
	// answerTimeout is how long the server or a worker may take to show that it is there.
	answerTimeout = 4 * time.Second
	retryPause    = 500 * time.Millisecond
)

// server is a connection to Temporal.
type server struct {
	client.Client
	*project.Executor
}

// connect fails within seconds unless the server answers and has the namespace.
func connect(ctx context.Context, e *project.Executor, identity string) (server, error) {
	options := client.Options{
		HostPort: e.Temporal, Namespace: e.Namespace, Identity: identity,
		Logger: log.NewStructuredLogger(slog.New(slog.DiscardHandler)), // what matters is said in our own words
	}
	if usesTLS(e) {
		options.ConnectionOptions.TLS = &tls.Config{MinVersion: tls.VersionTLS12}
	} else {
		options.ConnectionOptions.TLSDisabled = true
	}
	if e.APIKey != "" {
		options.Credentials = client.NewAPIKeyStaticCredentials(e.APIKey)
	}
	limited, cancel := context.WithTimeout(ctx, answerTimeout)
	defer cancel()
	s := server{Executor: e}
	var err error
	if s.Client, err = client.DialContext(limited, options); err == nil {
		if err = s.ping(ctx); err != nil {
			s.Close()
		}
	}
	switch {
	case err == nil:
		return s, nil
	case ctx.Err() != nil:
		return s, ctx.Err()
	case is[*serviceerror.NamespaceNotFound](err):
		return s, fault.Storagef("Temporal at %s has no namespace %s", e.Temporal, e.Namespace).
			WithFix("create it with `temporal operator namespace create`, or correct `namespace` under `executor`")
	}
	return s, s.unreachable(err)
}

// usesTLS also holds when an API key would otherwise cross a network in the clear.
func usesTLS(e *project.Executor) bool {
	host, _, _ := net.SplitHostPort(e.Temporal)
	return e.TLS || e.APIKey != "" && host != "localhost" && !net.ParseIP(host).IsLoopback()
}

func (s server) ping(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, answerTimeout)
	defer cancel()
	_, err := s.WorkflowService().DescribeNamespace(ctx, &workflowservice.DescribeNamespaceRequest{Namespace: s.Namespace})
	return err
}

func (s server) unreachable(err error) error {
	return fault.Storagef("cannot reach Temporal at %s: %s", s.Temporal, s.redact(err.Error())).
		WithFix("check that it is running, and that `executor` has the right address, `tls` and `api_key`")
}

func (s server) failed(err error) error {
	return fault.Storagef("Temporal at %s failed: %s", s.Temporal, s.redact(err.Error()))
}

func (s server) redact(text string) string {
	if s.APIKey == "" {
		return text
	}
	return strings.ReplaceAll(text, s.APIKey, "***")
}

// persist calls f again for as long as the server is away or busy, until ctx ends.
func persist(ctx context.Context, f func() error) error {
	for {
		err := f()
		passing := is[*serviceerror.Unavailable](err) || is[*serviceerror.DeadlineExceeded](err) ||
			is[*serviceerror.ResourceExhausted](err) || is[*serviceerror.Canceled](err) || errors.Is(err, context.DeadlineExceeded)
		if !passing || !sleep(ctx, retryPause) {
			return err
		}
	}
}

// sleep reports whether the whole time passed before ctx ended.
func sleep(ctx context.Context, d time.Duration) bool {
	select {
	case <-time.After(d):
		return true
	case <-ctx.Done():
		return false
	}
}

func is[E error](err error) bool {
	_, ok := errors.AsType[E](err)
	return ok
}
