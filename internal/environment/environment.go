// Package environment makes, lists and removes the places of environments.
//
// A folder is an environment's only if it has the tag, which is put only in an empty one. Nothing else is ever removed.
package environment

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/partita-dev/partita/internal/fault"
	"github.com/partita-dev/partita/internal/ledger"
	"github.com/partita-dev/partita/internal/project"
	"github.com/partita-dev/partita/internal/store"
	"github.com/partita-dev/partita/internal/store/s3"
	"github.com/partita-dev/partita/internal/store/table"
)

// isShared reports whether other machines can see all of a project's environments, so that their ledgers lie on the server.
func isShared(p *project.Project) bool {
	return ledger.IsShared(p.Ledger) && strings.HasPrefix(p.Environments.Path, "s3://")
}

// LedgerLocation returns the URL or the file of the ledger of a project's environment.
func LedgerLocation(p *project.Project) string {
	if isShared(p) {
		return ledger.Beside(p.Ledger, p.Environment.Name)
	}
	return filepath.Join(p.Environment.Local, ".partita", "ledger.db")
}

// Exists reports whether a project's environment has been created.
func Exists(ctx context.Context, p *project.Project) (bool, error) {
	if isShared(p) {
		names, err := ledger.ListBeside(ctx, p.Ledger)
		return slices.Contains(names, p.Environment.Name), err
	}
	return localFolder(p.Environment.Local).hasTag(ctx)
}

// Names returns the names of a project's environments, in order.
func Names(ctx context.Context, p *project.Project) (names []string, err error) {
	if isShared(p) {
		return ledger.ListBeside(ctx, p.Ledger)
	}
	before, after := p.LocalEnvironments()
	parent, prefix := filepath.Split(before)
	suffix, _, _ := strings.Cut(after, "/")
	entries, err := os.ReadDir(parent)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	for _, e := range entries {
		name := strings.TrimSuffix(strings.TrimPrefix(e.Name(), prefix), suffix)
		if tagged, _ := localFolder(before + name + after).hasTag(ctx); tagged { // what cannot be read is someone else's
			names = append(names, name)
		}
	}
	return slices.Compact(names), err
}

// withFolders calls f for each of an environment's folders, the local one last.
func withFolders(p *project.Project, f func(folder) error) (err error) {
	env := p.Environment
	if env.Folder != env.Local {
		stores := store.NewSet(p, nil)
		err = errors.Join(f(remoteFolder{s3.ObjectsOf(stores), env.Folder}), stores.Close())
	}
	if err == nil {
		err = f(localFolder(env.Local))
	}
	if err != nil && fault.KindOf(err) == fault.Storage {
		message, fix := fault.Split(err)
		return fault.Storagef("the environment %s: %s", env.Name, message).WithFix("%s", fix)
	}
	return err
}

// Create makes a project's environment, unless it is there.
func Create(ctx context.Context, p *project.Project) error {
	err := withFolders(p, func(f folder) error {
		tagged, err := f.hasTag(ctx)
		if tagged || err != nil {
			return err
		}
		if err := refuseOccupied(ctx, p, f); err != nil {
			return err
		}
		return f.tag(ctx)
	})
	if err != nil || !isShared(p) {
		return err
	}
	exists, err := Exists(ctx, p)
	if exists || err != nil {
		return err
	}
	return ledger.CreateBeside(ctx, p.Ledger, p.Environment.Name)
}

// refuseOccupied fails if a folder that has no tag holds anything.
func refuseOccupied(ctx context.Context, p *project.Project, f folder) error {
	return f.walk(ctx, func(name string, _ int64) error {
		if tagged, err := f.hasTag(ctx); tagged || err != nil { // another command has just made it
			return cmp.Or(err, fs.SkipAll)
		}
		return fault.Usagef("%s holds %s, and was not made for the environment %s", f, name, p.Environment.Name).
			WithFix("choose another name, or another path under environments:")
	})
}

// Size returns how many bytes an environment's folders hold.
func Size(ctx context.Context, p *project.Project) (bytes int64, err error) {
	err = withFolders(p, func(f folder) error {
		return f.walk(ctx, func(_ string, size int64) error {
			bytes += size
			return nil
		})
	})
	return bytes, err
}

// Remove deletes an environment's tables, folders and ledger. Cut short, it leaves one that can be removed again.
func Remove(ctx context.Context, p *project.Project) error {
	if err := dropTables(ctx, p); err != nil {
		return err
	}
	err := withFolders(p, func(f folder) error {
		tagged, err := f.hasTag(ctx)
		if !tagged || err != nil {
			return err
		}
		return f.remove(ctx)
	})
	if err != nil || !isShared(p) {
		return err
	}
	return ledger.DropBeside(ctx, p.Ledger, p.Environment.Name)
}

// dropTables drops an environment's tables on the servers that the project's jobs write to.
// Those that it only reads may have tables of datasets that are gone, and are asked too, but need not answer.
func dropTables(ctx context.Context, p *project.Project) (err error) {
	stores := store.NewSet(p, nil)
	defer func() { err = errors.Join(err, stores.Close()) }()
	var written, read []store.Store
	for _, name := range p.Model.Names() {
		d := p.StoreDataset(name)
		if !d.Store.Kind.IsTable() {
			continue
		}
		if !d.HasJob {
			d.Store = table.Move(d.Store, p.Environment.Elsewhere)
		}
		s, err := d.Store.Kind.Open(store.Base{Set: stores, Dataset: d})
		switch {
		case err != nil: // so nothing was written there
		case d.HasJob:
			written = append(written, s)
		default:
			read = append(read, s)
		}
	}
	if err := table.DropMoved(ctx, written); err != nil {
		return err
	}
	_ = table.DropMoved(ctx, read)
	return nil
}
