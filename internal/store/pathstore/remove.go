package pathstore

import (
	"context"
	"slices"
	"strings"

	"github.com/partita-dev/partita/internal/fault"
	"github.com/partita-dev/partita/internal/layout"
	"github.com/partita-dev/partita/internal/store"
)

// EarlierPatterns returns the templates that lie near the present one, with their roots resolved.
func (p *Base) EarlierPatterns(earlier []string) (patterns []layout.Pattern) {
	resolve := p.Set.Project().Resolve
	root := resolve(p.Template.Root())
	for _, text := range earlier {
		pattern := layout.Loosely(layout.WithPlainStars(text), nil) // a job wrote any * as it stood
		pattern.Root = resolve(pattern.Root)
		near := layout.Within(root, pattern.Root) || layout.Within(pattern.Root, root)
		// Beside the project's own files, a name that may be anything proves nothing.
		vague := pattern.StartsWithAnyText() && layout.Within(pattern.Root, resolve("."))
		if near && !vague && strings.TrimSpace(text) != "" {
			patterns = append(patterns, pattern)
		}
	}
	return patterns
}

// MayHaveWritten reports whether a job that wrote under a pattern may have left a file below its root.
// Hidden folders and places are someone's work in progress, or Partita's own.
func MayHaveWritten(pattern layout.Pattern, below string) bool {
	names := strings.Split(below, "/")
	last := len(names) - 1
	return len(names) >= pattern.Depth() && pattern.Admits(names) &&
		!slices.ContainsFunc(names[:max(last, pattern.Depth())], layout.Hidden) &&
		!strings.HasPrefix(names[last], layout.StagingPrefix)
}

// ErrInUse is why a file that was taken for a leftover is not removed.
var ErrInUse = fault.New(fault.Unmet, "the project uses it")

// RemoveEach calls remove with the path of each of a slice's partitions below the root.
func (p *Base) RemoveEach(
	ctx context.Context, whole store.Store, s store.Slice, remove func(below string) error,
) error {
	removed := map[string]bool{}
	for {
		if _, err := whole.Scan(ctx, s.Query()); err != nil { // to learn their spellings
			return err
		}
		before := len(removed)
		for ordinal := s.Periods.Lo; ordinal < s.Periods.Hi; ordinal++ {
			below := p.Below(s.Keys, ordinal)
			if removed[below] {
				continue
			}
			if err := remove(below); err != nil {
				return p.Failure("remove "+p.Template.Root()+"/"+below, err)
			}
			removed[below] = true
			p.Respelled.Delete(store.KeyOf(s.Keys, ordinal))
		}
		// A partition with two spellings would come back under the other.
		if len(removed) == before || !p.hasTwoSpellings.Load() {
			return nil
		}
	}
}
