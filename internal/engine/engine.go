// Package engine is the one door that the commands and the server both use: it
// loads what the ledger knows, observes the stores, plans and builds.
package engine

import (
	"context"
	"path/filepath"

	"github.com/partita-dev/partita/internal/ledger"
	"github.com/partita-dev/partita/internal/project"
)

// Engine answers questions about one project. It is safe for concurrent use.
type Engine struct {
	Project *project.Project
	Ledger  *ledger.Ledger
	warn    func(string)
}

// LedgerLocation returns the URL or the file of a project's ledger.
func LedgerLocation(p *project.Project) string {
	if p.Ledger != "" {
		return p.Ledger
	}
	return filepath.Join(p.Root, ".partita", "ledger.db")
}

// Open opens a project's ledger. warn is given each warning, perhaps from several goroutines.
func Open(ctx context.Context, p *project.Project, warn func(string)) (*Engine, error) {
	l, err := ledger.Open(ctx, LedgerLocation(p))
	if err != nil {
		return nil, err
	}
	return &Engine{Project: p, Ledger: l, warn: warn}, nil
}

// Close closes the ledger.
func (e *Engine) Close() error { return e.Ledger.Close() }

// Request is what a command is about.
type Request struct {
	Target string // a name or a glob; "" for all
	// Datasets, if set, names the targets in place of Target.
	Datasets []string
	Spec     string
	Where    []string
	Now      int64

	Missing, Force, Only, AllowLoss bool

	// Grain widens the missing intervals of a status.
	Grain string
	// Columns, if set, replaces the `columns` of Druid sources.
	Columns []string
}
