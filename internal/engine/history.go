package engine

import (
	"context"

	"github.com/partita-dev/partita/internal/ledger"
)

// This file is all that commands and servers see of the ledger.

type (
	// PastBuild is a build in the history.
	PastBuild = ledger.Build
	// Task is a task in the history, or one that is running.
	Task = ledger.Task
	// Lease is a duty that one process has at a time.
	Lease = ledger.Lease
)

// How a build stands, or has ended.
const (
	Running     = ledger.Running
	Succeeded   = ledger.Succeeded
	Failed      = ledger.Failed
	Incomplete  = ledger.Incomplete
	Interrupted = ledger.Interrupted
	Cancelled   = ledger.Cancelled
)

// LedgerFormat is the format that this version writes.
func LedgerFormat() int { return ledger.Format() }

// CopyLedger copies a whole ledger. Each location is a URL or a file.
func CopyLedger(ctx context.Context, from, to string, replace bool) (ledger.Totals, error) {
	return ledger.Copy(ctx, from, to, replace)
}

// Builds returns the newest builds, newest first.
func (e *Engine) Builds(ctx context.Context, limit int) ([]PastBuild, error) {
	return e.ledger.Builds(ctx, limit)
}

// TasksOfBuild returns some finished tasks of a build without their output, failures first.
func (e *Engine) TasksOfBuild(ctx context.Context, id int64, limit int) ([]Task, error) {
	return e.ledger.TasksOfBuild(ctx, id, limit)
}

// Hold takes a duty. It returns nil if another process has it.
func (e *Engine) Hold(ctx context.Context, duty string) (*Lease, error) {
	return e.ledger.Hold(ctx, duty)
}

// Held reports whether any process has a duty.
func (e *Engine) Held(ctx context.Context, duty string) (bool, error) {
	return e.ledger.Held(ctx, duty)
}

// Note returns what was last kept under a name, or nil.
func (e *Engine) Note(ctx context.Context, name string) ([]byte, error) {
	return e.ledger.Note(ctx, name)
}

// SetNote keeps a value for every process on the ledger.
func (e *Engine) SetNote(ctx context.Context, name string, value []byte) error {
	return e.ledger.SetNote(ctx, name, value)
}
