package project

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/partita-dev/partita/internal/calendar"
	"github.com/partita-dev/partita/internal/store"
	"github.com/partita-dev/partita/internal/store/localfs"
	"github.com/partita-dev/partita/internal/store/table"
)

// This file makes a Project a store.Project.

// Folder implements store.Project.
func (p *Project) Folder() string { return p.Root }

// StoreDataset implements store.Project.
func (p *Project) StoreDataset(name string) *store.Dataset {
	if dataset, isBorrowed := strings.CutPrefix(name, borrowedPrefix); isBorrowed {
		return p.Environment.Production.StoreDataset(dataset)
	}
	d := p.Datasets[name]
	if d == nil {
		return nil
	}
	return &store.Dataset{
		Definition: d.Definition,
		Store:      d.Store,
		Calendar:   d.Calendar,
		Zone:       p.ZoneOf(d),
		Variables:  d.Variables(),
		Direct:     d.Job != nil && d.Job.Direct,
		HasQuery:   d.Job != nil && d.Job.SQL != "",
	}
}

// ZoneOf returns the time zone in which a dataset's jobs and columns are read.
func (p *Project) ZoneOf(d *Dataset) *calendar.Zone {
	switch {
	case d.Calendar != nil:
		return d.Calendar.Zone()
	case d.Frame.Zone != nil:
		return d.Frame.Zone
	}
	return p.Zone
}

// Addresses implements store.Project.
func (p *Project) Addresses() []string { return append(p.connections(), p.Ledger) }

// connections returns the addresses of those that datasets use, each once.
func (p *Project) connections() (addresses []string) {
	for _, d := range p.Datasets {
		if d.Store.Connection != "" {
			addresses = append(addresses, d.Store.Connection)
		}
	}
	if p.Environment != nil {
		addresses = append(addresses, p.Environment.Production.connections()...)
	}
	slices.Sort(addresses)
	return slices.Compact(addresses)
}

// InUse implements store.Project.
func (p *Project) InUse() func(file string) bool {
	data := p.data(false)
	own := map[string]bool{}
	for _, file := range p.ownFiles() {
		own[p.Resolve(file)] = true
	}
	databases := p.databaseFiles()
	return func(file string) bool {
		// A database keeps its log beside it, under a longer name.
		inDatabase := slices.ContainsFunc(databases, func(db string) bool { return strings.HasPrefix(file, db) })
		return own[file] || inDatabase || filepath.Base(file) == FileName || data.Holds(file)
	}
}

// databaseFiles returns the files of the ledger and of the connections, resolved.
func (p *Project) databaseFiles() (files []string) {
	if p.LedgerFile() != "" {
		files = append(files, p.Resolve(p.LedgerFile()))
	}
	for _, address := range p.connections() {
		file := table.DatabaseFile(p.Root, address)
		if file != "" {
			files = append(files, p.Resolve(file))
		}
	}
	return files
}

// IsAnyRoot implements store.Project.
func (p *Project) IsAnyRoot(folder string) bool {
	return localfs.Exists(filepath.Join(folder, FileName))
}
