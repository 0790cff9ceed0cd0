package engine

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/partita-dev/partita/internal/fingerprint"
	"github.com/partita-dev/partita/internal/layout"
	"github.com/partita-dev/partita/internal/ledger"
	"github.com/partita-dev/partita/internal/project"
	"github.com/partita-dev/partita/internal/store"
)

// finder says which of the ledger's records is each dataset's. A record stays with its data: it follows a dataset
// to a new name, and to a new place that its partitions have moved to.
type finder struct {
	*session
	catalog ledger.Catalog
	byName  map[string][]ledger.Listed
	// vacant is the records that no dataset of the project has by name and place.
	vacant []ledger.Listed
	// used has the ids that records of this format have, and taken those that this session has given out.
	used, taken map[int64]bool
	found       map[string]ledger.Entry
}

func (s *session) newFinder(ctx context.Context) (*finder, error) {
	catalog, err := s.ledger.Catalog(ctx)
	f := &finder{
		session: s, catalog: catalog, byName: map[string][]ledger.Listed{},
		used: map[int64]bool{}, taken: map[int64]bool{}, found: map[string]ledger.Entry{},
	}
	for _, listed := range catalog.Entries {
		f.byName[listed.Name] = append(f.byName[listed.Name], listed)
		f.used[listed.ID] = !listed.Format1
		if d := s.Project.Datasets[listed.Name]; d == nil || !listed.Format1 && d.Store.Identity != listed.Place {
			f.vacant = append(f.vacant, listed)
		}
	}
	return f, err
}

// entry returns what the ledger is to say of a dataset.
func (f *finder) entry(ctx context.Context, name string) (e ledger.Entry, err error) {
	if e, known := f.found[name]; known {
		return e, nil
	}
	d := f.Project.Datasets[name]
	e = ledger.Entry{Name: name, Place: d.Store.Identity, Shape: d.Shape(d.Calendar)}
	if d.Store.Kind.Form == store.Template {
		e.Written = d.Store.Written
	}
	if d.Job != nil {
		e.Job = d.Job.Hash
	}
	var inputs []int64
	for _, input := range d.Upstream() {
		if f.Project.Model.SameComponent(input, name) { // its entry would rest on this one
			continue
		}
		in, err := f.entry(ctx, input)
		if err != nil {
			return e, err
		}
		inputs = append(inputs, in.ID)
	}
	e.Inputs = ledger.InputsOf(inputs)

	record, err := f.record(ctx, d, e)
	e.ID, e.FirstName, e.FirstPlace = record.ID, record.FirstName, record.FirstPlace
	f.found[name], f.taken[e.ID] = e, true
	return e, err
}

// record returns the entry of the record that a dataset has, takes over or begins.
func (f *finder) record(ctx context.Context, d *project.Dataset, e ledger.Entry) (ledger.Entry, error) {
	own, hasOwn := f.own(d, e)
	if hasOwn && (own.Used || len(f.vacant) == 0) {
		return own.Entry, nil
	}
	if was, renamed := f.renamed(d, e); renamed && (was.Used || !hasOwn) {
		f.warn(fmt.Sprintf("%s takes over the record of %s, which it seems to be under a new name", e.Name, was.Name))
		return was.Entry, nil
	}
	for _, was := range f.vacant {
		moved, err := f.moved(ctx, d, e, was)
		if err := f.unreadable.tolerate(e.Name, err); err != nil {
			return e, err
		}
		if moved {
			f.warn(fmt.Sprintf("%s keeps its record, since its partitions have moved here from %s", e.Name, was.Written))
			return was.Entry, nil
		}
	}
	if hasOwn {
		return own.Entry, nil
	}
	return f.begin(d, e), nil
}

// fits reports whether a record at a dataset's place can be its own.
// A job's output has one record whatever its shape, so that what it wrote under another is not trusted.
func fits(d *project.Dataset, e ledger.Entry, listed ledger.Listed) bool {
	return listed.Place == e.Place && (listed.Shape == e.Shape || d.Stored && d.Job != nil && listed.Job != 0)
}

// asFormat1 fills in a record of format 1 if it began under its name at a dataset's place, which only its id tells.
func asFormat1(d *project.Dataset, e ledger.Entry, listed ledger.Listed) (ledger.Listed, bool) {
	origin := fingerprint.Origin{Name: listed.Name, Place: e.Place}
	listed.FirstName, listed.FirstPlace = origin.Name, origin.Place
	return listed, listed.Format1 && listed.ID == fingerprint.RecordID(origin, d, e.Shape)
}

// own finds the record with a dataset's name and place. Of several, it takes the newest that has been used.
func (f *finder) own(d *project.Dataset, e ledger.Entry) (own ledger.Listed, found bool) {
	for _, listed := range f.byName[e.Name] {
		old, isOld := asFormat1(d, e, listed)
		if isOld {
			listed = old
		}
		if (isOld || !listed.Format1 && fits(d, e, listed)) && (!found || listed.Used && !own.Used) {
			own, found = listed, true
		}
	}
	return own, found
}

// renamed finds the record that a dataset had under another name.
func (f *finder) renamed(d *project.Dataset, e ledger.Entry) (was ledger.Listed, found bool) {
	var candidates []ledger.Listed
	for _, listed := range f.vacant {
		old, isOld := asFormat1(d, e, listed)
		switch {
		case f.taken[listed.ID]:
		case isOld && d.Stored:
			candidates = append(candidates, old)
		case !listed.Format1 && fits(d, e, listed) && (d.Stored || f.sameWithoutPlace(d, e, listed)):
			candidates = append(candidates, listed)
		}
	}
	// Of several at one place, such as jobs that share a table, the one with the same job is meant.
	if len(candidates) > 1 {
		candidates = slices.DeleteFunc(candidates, func(c ledger.Listed) bool { return c.Job != e.Job })
	}
	if len(candidates) == 0 || len(candidates) > 1 && !d.Stored {
		return was, false
	}
	return candidates[0], true
}

// sameWithoutPlace reports whether a dataset with no store is one that has left the project. With no content to go
// by, a job must be the same on the same inputs, and not depend on its own name. Anything else must have taken the
// other's part for one of its readers.
func (f *finder) sameWithoutPlace(d *project.Dataset, e ledger.Entry, listed ledger.Listed) bool {
	if listed.Job != e.Job || f.Project.Datasets[listed.Name] != nil {
		return false
	}
	if d.Job != nil {
		return listed.Inputs == e.Inputs && !d.Job.KnowsItsName()
	}
	for _, reader := range f.Project.Datasets {
		readIt := func(l ledger.Listed) bool {
			return l.Inputs.Has(listed.ID) && (l.Name == reader.Name || reader.Stored && l.Place == reader.Store.Identity)
		}
		if slices.Contains(reader.Upstream(), e.Name) && slices.ContainsFunc(f.catalog.Entries, readIt) {
			return true
		}
	}
	return false
}

// begin returns the entry of a new record.
func (f *finder) begin(d *project.Dataset, e ledger.Entry) ledger.Entry {
	origin := fingerprint.Origin{Name: e.Name, Place: e.Place}
	for {
		e.ID, e.FirstName, e.FirstPlace = fingerprint.RecordID(origin, d, e.Shape), origin.Name, origin.Place
		if !f.used[e.ID] && !f.taken[e.ID] {
			return e
		}
		origin.Place += " again" // a record that began so has been renamed or moved since
	}
}

// pathOf returns the template of a place that is a path, and what follows it: the endpoint, in S3.
func pathOf(place string) (template, endpoint string, ok bool) {
	template, ok = strings.CutPrefix(place, "path ")
	if i := strings.LastIndex(template, " at "); i >= 0 && strings.HasPrefix(template, "s3://") {
		return template[:i], template[i:], ok
	}
	return template, "", ok
}

// earlierPaths returns the records of a job's output from before its path was edited, with their templates.
func (f *finder) earlierPaths(e ledger.Entry) map[string]ledger.Listed {
	earlier := map[string]ledger.Listed{}
	_, endpoint, isPath := pathOf(e.Place)
	for _, listed := range f.byName[e.Name] {
		template, at, wasPath := pathOf(listed.Place)
		if isPath && wasPath && at == endpoint && e.Job != 0 && listed.Job != 0 && listed.Used && listed.Written != e.Written && listed.ID != e.ID {
			earlier[template] = listed
		}
	}
	return earlier
}

// overlaysOtherShape reports whether a job's place may hold what it wrote under other keys or another calendar.
func (f *finder) overlaysOtherShape(e ledger.Entry) bool {
	if len(f.byName[e.Name]) == 0 {
		return false
	}
	own, _, _ := pathOf(e.Place)
	for template, was := range f.earlierPaths(e) {
		if was.Shape != e.Shape && layout.Overlap(template, own) {
			return true
		}
	}
	return false
}
