package engine

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/partita-dev/partita/internal/fault"
	"github.com/partita-dev/partita/internal/graph"
	"github.com/partita-dev/partita/internal/partition"
	"github.com/partita-dev/partita/internal/plan"
	"github.com/partita-dev/partita/internal/project"
	"github.com/partita-dev/partita/internal/state"
	"github.com/partita-dev/partita/internal/store"
)

// Cleaned is the answer to `clean`: what it would delete, or has.
type Cleaned struct {
	Datasets Sets `json:"datasets"`
	// Leftovers has, for each dataset, the files of layouts that it had before its path was edited.
	Leftovers map[string][]string `json:"leftovers,omitempty"`
	Deleted   bool                `json:"deleted"`
}

// Clean lists the stored partitions of jobs that are past retention or no longer expected or, with a spec, that it
// names. With remove it deletes them, and the files of earlier layouts.
func (e *Engine) Clean(ctx context.Context, req Request, remove bool) (answer *Cleaned, err error) {
	s := e.newSession(req)
	defer s.close(&err)
	listings, err := s.listCleanable(ctx)
	if err != nil {
		return nil, err
	}
	answer = &Cleaned{Datasets: Sets{}, Leftovers: map[string][]string{}, Deleted: remove}
	if len(listings) == 0 {
		return answer, nil
	}
	if err := s.bind(ctx, slices.Collect(maps.Keys(listings))); err != nil {
		return nil, err
	}
	if err := s.load(ctx); err != nil {
		return nil, err
	}
	if err := s.chooseCleanable(ctx, listings, answer); err != nil || !remove {
		return answer, err
	}
	if err := s.ledger.Writable(); err != nil {
		return nil, err
	}
	for _, d := range s.graph.Datasets {
		if err := s.remove(ctx, d, answer.Datasets[d.Name].Set, answer.Leftovers[d.Name]); err != nil {
			return nil, err
		}
	}
	return answer, nil
}

// listCleanable returns all that the stores of the targets hold, for the targets that can be cleaned.
func (s *session) listCleanable(ctx context.Context) (map[string][]store.Group, error) {
	names, err := s.match(s.request.Target, true)
	if err != nil {
		return nil, err
	}
	listings := map[string][]store.Group{}
	s.strays = map[string][][]string{}
	for _, name := range names {
		d := s.Project.Datasets[name]
		place, err := s.backend.Store(name)
		if err != nil {
			return nil, err
		}
		why, err := s.whyUncleanable(ctx, d, place)
		if err != nil {
			return nil, err
		}
		if why != "" && name == s.request.Target {
			return nil, fault.Usagef("%s %s", name, why).WithFix("clean deletes only what jobs have written to a path: or a table: of their own")
		} else if why != "" {
			continue
		}
		listings[name], err = place.Scan(ctx, everything(d))
		if err != nil {
			return nil, err
		}
		s.strays[name] = make([][]string, len(d.Keys))
		for _, group := range listings[name] {
			for key, value := range group.Keys {
				s.strays[name][key] = append(s.strays[name][key], value)
			}
		}
	}
	return listings, nil
}

func (s *session) whyUncleanable(ctx context.Context, d *project.Dataset, place store.Store) (string, error) {
	if d.Job == nil {
		return "has no job", nil
	}
	if _, removes := place.(store.Remover); !removes {
		return "is not kept where Partita can delete", nil
	}
	neighbours, err := s.neighbours(ctx, d)
	for _, other := range neighbours {
		if other.Job == nil {
			return "shares its place with a source", nil
		}
	}
	return "", err
}

func (s *session) chooseCleanable(ctx context.Context, listings map[string][]store.Group, answer *Cleaned) error {
	var misfit error
	fitted := false
	for _, d := range s.graph.Datasets {
		groups, listed := listings[d.Name]
		if !listed {
			continue
		}
		stored := setOf(d.Grid.Space, groups)
		neighbours, err := s.neighbours(ctx, s.Project.Datasets[d.Name])
		if err != nil {
			return err
		}
		chosen, err := s.cleanable(d, stored, len(neighbours) > 0)
		if err != nil { // among several datasets, a spec need not fit each
			misfit = err
			continue
		}
		fitted = true
		if !chosen.Empty() {
			answer.Datasets[d.Name] = Set{d, chosen}
		}
		files, err := s.leftovers(ctx, d, stored)
		if err != nil {
			return err
		}
		if len(files) > 0 {
			answer.Leftovers[d.Name] = files
		}
	}
	if fitted {
		return nil
	}
	return misfit
}

// cleanable returns those of a job's stored partitions that the request chooses.
func (s *session) cleanable(d *graph.Dataset, stored partition.Set, sharesPlace bool) (partition.Set, error) {
	filters, err := parseFilters(s.request.Where)
	if err != nil {
		return nil, err
	}
	selected, err := d.SelectAny(s.request.Spec, filters)
	if err != nil {
		return nil, err
	}
	r := s.world.Record(d)
	stored = stored.Union(r.Empty).Intersect(selected).Subtract(r.Claimed(""))
	if sharesPlace { // the rest may be its neighbours'
		stored = stored.Intersect(d.Expected)
	}
	chosen := stored.Before(d.RetainedFrom()).Union(stored.Subtract(d.Expected))
	var unlocked partition.Set
	if s.request.Spec != "" {
		chosen = stored
		covered := d.Covered(s.request.Spec)
		if s.request.Target != d.Name && !openEnded(s.request.Spec) {
			chosen = chosen.Intersect(covered.Union(s.openEndedPart(d, selected)))
		}
		unlocked = s.request.narrow(plan.Target{Dataset: d, Named: chosen.Subtract(s.openEndedPart(d, selected))}).Unlocked
	}
	if s.production != nil { // where nothing is protected
		return chosen, nil
	}
	protected := state.Protected(d, chosen).Subtract(unlocked)
	if !protected.Empty() {
		s.warn("left alone, because it is protected: " + d.Name + " " + Describe(d, protected))
	}
	return chosen.Subtract(protected), nil
}

// openEndedPart returns the part of a selection whose time the spec leaves open.
func (s *session) openEndedPart(d *graph.Dataset, selected partition.Set) partition.Set {
	selection, _ := d.Grid.Select(s.request.Spec, d.Frame, s.graph.Now) // it has been read once
	return selected.Subtract(selection.Named)
}

// leftovers returns the files of the layouts that a dataset had before its path was edited.
func (s *session) leftovers(ctx context.Context, d *graph.Dataset, stored partition.Set) ([]string, error) {
	place, err := s.backend.Store(d.Name)
	tidier, tidies := place.(store.Tidier)
	if err != nil || !tidies || s.request.Spec != "" || s.request.Where != nil || d.Protect != nil || s.production != nil {
		return nil, err
	}
	entry := s.finder.found[d.Name]
	own, _, _ := pathOf(entry.Place)
	var earlier []string
	for template, was := range s.finder.earlierPaths(entry) {
		// Under other values of its variables, it is another deployment's data.
		if variablePart(was.Written, template) == variablePart(entry.Written, own) {
			earlier = append(earlier, template)
		}
	}
	if earlier == nil {
		return nil, nil
	}
	files, err := tidier.Leftovers(ctx, earlier)
	missing := d.Due().From(max(d.RetainedFrom(), d.CurrentFrom())).Subtract(stored)
	missing = missing.Union(s.world.Wanting(d).From(d.RetainedFrom()))
	if len(files) == 0 || missing.Empty() {
		return files, err
	}
	s.warn(fmt.Sprintf("the files of an earlier layout of %s are left alone, because they may be the only whole copy of %s\n"+
		"    build that whole first, or delete them by hand", d.Name, Describe(d, missing)))
	return nil, nil
}

// variablePart returns what became of a path up to the end of its last variable: "" if it has none.
func variablePart(written, resolved string) string {
	last := strings.LastIndex(written, "${")
	if last < 0 {
		return ""
	}
	_, rest, _ := strings.Cut(written[last:], "}")
	return strings.TrimSuffix(resolved, rest)
}

// remove deletes partitions and files, and then records that they have gone.
func (s *session) remove(ctx context.Context, d *graph.Dataset, chosen partition.Set, leftovers []string) error {
	if chosen.Empty() && len(leftovers) == 0 {
		return nil
	}
	place, err := s.backend.Store(d.Name)
	if err != nil {
		return err
	}
	for tuple, periods := range chosen.Runs() {
		if err := place.(store.Remover).Remove(ctx, store.Slice{Keys: d.Grid.Space.Tuple(tuple), Periods: periods}); err != nil {
			return err
		}
	}
	if len(leftovers) > 0 {
		if err := place.(store.Tidier).RemoveLeftovers(ctx, leftovers); err != nil {
			return err
		}
	}
	if writer, writes := place.(store.Writer); writes {
		if err := writer.Sync(ctx); err != nil {
			return err
		}
	}
	return s.book.Update(ctx, func() error {
		r := s.world.Record(d)
		s.world.Observe(d, state.Observation{Looked: chosen.Intersect(r.Present).Subtract(r.Claimed(""))})
		return nil
	})
}
