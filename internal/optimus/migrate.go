package optimus

import (
	"bytes"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/aymanbagabas/go-udiff"

	"github.com/partita-dev/partita/internal/calendar"
	"github.com/partita-dev/partita/internal/fault"
	"github.com/partita-dev/partita/internal/graph"
	"github.com/partita-dev/partita/internal/layout"
	"github.com/partita-dev/partita/internal/project"
	"github.com/partita-dev/partita/internal/span"
)

// Migration is the edits that turn a project's legacy windows into data windows. Nothing is on disk until Write.
type Migration struct {
	// Migrated names the datasets that change. Each run of one writes exactly one partition, before and after.
	Migrated []string `json:"migrated"`
	Kept     []Kept   `json:"kept"`
	// Diff is a unified diff of the project's files.
	Diff string `json:"diff"`

	// Before and After are the project without and with the edits.
	Before *project.Project `json:"-"`
	After  *project.Project `json:"-"`

	getenv    func(string) (string, bool)
	documents map[string]*document
	edits     map[string][]edit // by dataset
	// calendars has the one for which each dataset's new window was proven.
	calendars map[string]*calendar.Calendar
}

// Kept is a dataset whose legacy window stays.
type Kept struct {
	Dataset string `json:"dataset"`
	Reason  string `json:"reason"`
	// Tick is the first run that would differ, where that is the reason.
	Tick string `json:"tick,omitempty"`
}

// Migrate works out which legacy windows of a project can become data windows with no change to what
// any run reads or where it is stored.
func Migrate(p *project.Project, getenv func(string) (string, bool)) (*Migration, error) {
	m := &Migration{Migrated: []string{}, Kept: []Kept{}, Before: p, After: p, getenv: getenv}
	m.documents = map[string]*document{}
	m.edits = map[string][]edit{}
	m.calendars = map[string]*calendar.Calendar{}
	readers := map[string][]*project.Dataset{}
	names := slices.Sorted(maps.Keys(p.Datasets))
	for _, name := range names {
		for _, upstream := range p.Datasets[name].Upstream() {
			readers[upstream] = append(readers[upstream], p.Datasets[name])
		}
	}
	proven := map[claim]span.Set{}
	for _, name := range names {
		d := p.Datasets[name]
		if d.Legacy == nil {
			continue
		}
		if m.documents[d.File] == nil {
			var err error
			m.documents[d.File], err = readDocument(layout.Absolute(m.Before.Root, d.File))
			if err != nil {
				return nil, fault.Usagef("cannot read %s: %w", d.File, err)
			}
		}
		if kept := m.plan(newComparison(d, proven), readers[name]); kept != nil {
			kept.Dataset = name
			m.Kept = append(m.Kept, *kept)
		} else {
			m.Migrated = append(m.Migrated, name)
		}
	}
	m.keepWhatLoads()
	edited := m.edited(m.Migrated)
	for _, file := range slices.Sorted(maps.Keys(edited)) {
		m.Diff += udiff.Unified("a/"+file, "b/"+file, m.documents[file].text, string(edited[file]))
	}
	return m, nil
}

func (m *Migration) plan(c *comparison, readers []*project.Dataset) *Kept {
	d := c.dataset
	p, timing, kept := c.findEquivalent()
	if kept != nil {
		return kept
	}
	if kept := c.checkPlaces(timing); kept != nil {
		return kept
	}
	if zone := d.LegacyZone(); d.Job != nil && d.Job.Assets != "" && zone.Name() != d.Frame.Zone.Name() {
		return &Kept{Reason: fmt.Sprintf("its assets get the window's dates in %s, and would get them in %s",
			zone.Name(), d.Frame.Zone.Name())}
	}
	reason := m.changedRule(d, readers)
	if timing.ByRun() {
		reason = m.changedDefault(d, readers)
	}
	if reason != "" {
		return &Kept{Reason: reason}
	}
	edits, err := m.documents[d.File].replaceWindow(d.Name, windowSettings(p.window), c.settings(p, timing))
	if err != nil {
		return &Kept{Reason: err.Error()}
	}
	m.edits[d.Name], m.calendars[d.Name] = edits, timing.Calendar
	return nil
}

func windowSettings(w graph.DataWindow) []setting {
	amount := setting{"amount", w.Amount.String()}
	switch {
	case !w.Ahead.IsZero():
		return []setting{amount, {"ahead", w.Ahead.String()}}
	case !w.MaxDelay.IsZero():
		return []setting{amount, {"max_delay", w.MaxDelay.String()}}
	}
	return []setting{amount}
}

// changedRule finds a setting that goes by a partition's own time or id. Those move from the run to the period that it writes.
func (m *Migration) changedRule(d *project.Dataset, readers []*project.Dataset) string {
	const moves = ", and a partition's time would move from its run to the period that it writes"
	if d.Expect != nil || slices.ContainsFunc(d.Keys, func(k graph.Key) bool { return len(k.Marks) > 0 }) {
		return "it has expect, or marks on key values" + moves
	}
	timeless := []graph.TimeRuleKind{graph.TimeDefault, graph.TimeLatest, graph.TimeAll}
	for _, in := range d.Inputs {
		kind := in.Time.Kind
		safe := slices.Contains(timeless, kind) || kind == graph.TimeValues || kind == graph.TimePrevious && in.Dataset == d.Name
		if in.Python != "" || !safe {
			return fmt.Sprintf("it reads %s by a rule of its own%s", in.Alias, moves)
		}
	}
	for _, reader := range readers {
		for _, in := range reader.Inputs {
			// A span needs the runs whose written time it overlaps, which is what the partitions become.
			bySpan := in.Time.Kind == graph.TimeOverlap || in.Time.Kind == graph.TimeRange || in.Time.Kind == graph.TimeSince
			if in.Dataset == d.Name && reader != d && (in.Python != "" || !bySpan && !slices.Contains(timeless, in.Time.Kind)) {
				return fmt.Sprintf("%s reads it by a rule of its own%s", reader.Name, moves)
			}
		}
	}
	return ""
}

// changedDefault covers an irregular schedule, which with a data window reads and is read by the latest run.
func (m *Migration) changedDefault(d *project.Dataset, readers []*project.Dataset) string {
	const fallsBack = "its schedule is irregular, so with a data_window "
	for _, in := range d.Inputs {
		if in.Time.Kind == graph.TimeDefault && in.Python == "" && m.Before.Datasets[in.Dataset].Calendar != nil {
			return fallsBack + "it would read only the latest of " + in.Alias + ", not its whole window"
		}
	}
	for _, reader := range readers {
		if reader != d {
			return fallsBack + reader.Name + " would no longer find its runs by the time that they write"
		}
	}
	return ""
}

// keepWhatLoads loads the edited project. If that fails, it takes the edits one by one to find those at fault.
func (m *Migration) keepWhatLoads() {
	load := func(names []string) error {
		after, err := project.LoadEdited(m.Before.Root, m.getenv, m.edited(names))
		if err != nil {
			return err
		}
		for _, name := range names {
			if after.Datasets[name].Calendar != m.calendars[name] {
				return fmt.Errorf("%s would take another grain from defaults", name)
			}
		}
		m.After = after
		return nil
	}
	if len(m.Migrated) == 0 || load(m.Migrated) == nil {
		return
	}
	sound := []string{}
	for _, name := range m.Migrated {
		if err := load(append(sound, name)); err != nil {
			cause, _, _ := strings.Cut(err.Error(), "\n")
			m.Kept = append(m.Kept, Kept{Dataset: name, Reason: "with a data_window the project would not load as it should: " + cause})
		} else {
			sound = append(sound, name)
		}
	}
	m.Migrated = sound
}

// edited returns the new text of each file that these datasets' edits touch.
func (m *Migration) edited(names []string) map[string][]byte {
	byFile := map[string][]edit{}
	for _, name := range names {
		file := m.Before.Datasets[name].File
		byFile[file] = append(byFile[file], m.edits[name]...)
	}
	texts := map[string][]byte{}
	for file, edits := range byFile {
		texts[file] = m.documents[file].apply(edits)
	}
	return texts
}

// Write applies the edits. Every file is written out beside its original before any is replaced.
func (m *Migration) Write() (err error) {
	staged := map[string]string{} // by the file that it replaces
	defer func() {
		for _, temporary := range staged {
			err = errors.Join(err, os.Remove(temporary))
		}
	}()
	for file, text := range m.edited(m.Migrated) {
		target, err := filepath.EvalSymlinks(layout.Absolute(m.Before.Root, file))
		if err != nil {
			return fault.Storagef("cannot write %s: %w", file, err)
		}
		if current, err := os.ReadFile(target); err != nil || !bytes.Equal(current, []byte(m.documents[file].text)) {
			return fault.Usagef("%s changed while the migration was worked out", file).WithFix("run it again")
		}
		temporary, err := os.CreateTemp(filepath.Dir(target), ".partita-migrate-*")
		if err == nil {
			staged[target] = temporary.Name()
			err = fill(temporary, text, target)
		}
		if err != nil {
			return fault.Storagef("cannot write %s: %w", file, err)
		}
	}
	for target, temporary := range staged {
		if err := os.Rename(temporary, target); err != nil {
			return fault.Storagef("cannot replace %s: %w", target, err)
		}
		delete(staged, target)
	}
	return nil
}

// fill writes and closes a file, with the permissions of the one that it will replace.
func fill(file *os.File, text []byte, original string) error {
	info, err := os.Stat(original)
	if err == nil {
		_, err = file.Write(text)
		err = errors.Join(err, file.Chmod(info.Mode().Perm()), file.Sync())
	}
	return errors.Join(err, file.Close())
}
