// Package engine is the one door that the commands and the server both use: it
// loads what the ledger knows, observes the stores, plans and builds.
package engine

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/partita-dev/partita/internal/ledger"
	"github.com/partita-dev/partita/internal/project"
)

// Engine answers questions about one project. It is safe for concurrent use.
type Engine struct {
	Project *project.Project
	ledger  *ledger.Ledger
	// productionLedger is set in an environment, whose own is ledger.
	productionLedger *ledger.Ledger
	warn             func(string)
	// loaded is when the project was read.
	loaded time.Time
	// connect opens a project's stores and runner, for one command.
	connect func(p *project.Project, warn func(string)) backend
	// lookout is set if the engine is wary.
	lookout *Lookout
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
	if p.Environment != nil {
		return openEnvironment(ctx, p, warn)
	}
	warnOfUnusedLedger(p, warn)
	l, err := ledger.Open(ctx, LedgerLocation(p))
	if err != nil {
		return nil, err
	}
	l.OnUpgrade = func() {
		warn(fmt.Sprintf("upgraded the ledger to format %d, which earlier releases cannot open", ledger.Format()))
	}
	return &Engine{Project: p, ledger: l, warn: warn, loaded: time.Now(), connect: connect}, nil
}

// warnOfUnusedLedger keeps `ledger: PATH` from leaving a project's records behind unnoticed.
func warnOfUnusedLedger(p *project.Project, warn func(string)) {
	usual := LedgerLocation(&project.Project{Root: p.Root})
	if p.LedgerFile() == "" || p.LedgerFile() == usual {
		return
	}
	if _, err := os.Stat(usual); err == nil {
		warn(fmt.Sprintf("%s is not in use, since `ledger:` names another file\n"+
			"    to go on from its records, `partita ledger copy --replace %[1]s %s`; then remove it", usual, p.LedgerFile()))
	}
}

// For returns an engine for a newer version of the project. It shares this one's ledger, so close only one of them.
func (e *Engine) For(p *project.Project) *Engine {
	newer := *e
	newer.Project, newer.loaded = p, time.Now()
	return &newer
}

// Close closes the ledger.
func (e *Engine) Close() error {
	if e.productionLedger != nil {
		return errors.Join(e.ledger.Close(), e.productionLedger.Close())
	}
	return e.ledger.Close()
}

// Request is what a command is about.
type Request struct {
	Target string // a name, a glob or a selector; "" for all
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
