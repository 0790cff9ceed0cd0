package pathstore

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/partita-dev/partita/internal/duck"

	"github.com/partita-dev/partita/internal/fault"
	"github.com/partita-dev/partita/internal/layout"
	"github.com/partita-dev/partita/internal/store"
	"github.com/partita-dev/partita/internal/store/localfs"
)

// StagedName is unique to one partition of one attempt, and hidden from readers.
func (p *Base) StagedName(t store.Target, ordinal int64) string {
	return fmt.Sprintf("%s%d%s", AttemptPrefix(t.Attempt), ordinal-t.Periods.Lo, p.Extension)
}

// AttemptPrefix starts the names of all that an attempt stages.
func AttemptPrefix(a store.Attempt) string {
	if a.Output > 0 {
		return fmt.Sprintf("%s%d_%d-", StagingPrefix(a.Owner), a.Serial, a.Output)
	}
	return fmt.Sprintf("%s%d-", StagingPrefix(a.Owner), a.Serial)
}

// StagingPrefix starts the names of all that an owner stages.
func StagingPrefix(owner string) string { return layout.StagingPrefix + owner + "-" }

// StageIn makes a place in a local folder for each partition.
func (p *Base) StageIn(dir string, t store.Target) ([]store.Output, error) {
	if err := os.MkdirAll(dir, 0o777); err != nil {
		return nil, err
	}
	outputs := make([]store.Output, t.Periods.Len())
	for i := range outputs {
		name := p.StagedName(t, t.Periods.Lo+int64(i))
		outputs[i] = store.Output{Path: filepath.Join(dir, name), Extension: p.Extension}
		if p.Extension == "" {
			if err := os.Mkdir(outputs[i].Path, 0o777); err != nil {
				return nil, err
			}
		}
	}
	return outputs, nil
}

// SealIn checks that a job wrote each place in dir, and adds the marker to folders that lack it.
func (p *Base) SealIn(dir string, t store.Target) error {
	for ordinal := t.Periods.Lo; ordinal < t.Periods.Hi; ordinal++ {
		if _, err := p.LocateStagedIn(dir, t, ordinal); err != nil {
			return err
		}
	}
	return nil
}

// LocateStagedIn is SealIn for one partition, and returns its path.
func (p *Base) LocateStagedIn(dir string, t store.Target, ordinal int64) (string, error) {
	path := filepath.Join(dir, p.StagedName(t, ordinal))
	found, err := localfs.Inspect(path, p.Rules, nil)
	if err != nil {
		return "", p.Failure("read the job's output", localfs.Confine(err))
	}
	if found.Files == 0 && !found.Success && !found.Marked {
		return "", p.emptyOutput(t, ordinal)
	}
	if found.Folder && p.Marker != "" && !found.Marked {
		err = os.WriteFile(filepath.Join(path, p.Marker), nil, 0o666)
	}
	return path, p.Failure("write the marker", localfs.Confine(err))
}

// SelectStagedIn returns a SELECT of a partition that is staged in dir.
func (p *Base) SelectStagedIn(
	ctx context.Context, s *duck.Session, dir string, t store.Target, ordinal int64, sel store.Selection,
) (string, error) {
	path := filepath.Join(dir, p.StagedName(t, ordinal))
	v := view{Base: p, session: s, selection: sel, review: p.Review(sel)}
	err := v.add(ctx, store.Single(t.Keys, ordinal), func(store.Slice) (places []PartitionFile, err error) {
		files, _, err := localfs.DataFiles(path, p.Rules)
		for _, file := range files {
			origin := "the job's output" + strings.TrimPrefix(file.Path, path)
			places = append(places, PartitionFile{DataFile: file, Origin: origin, Keys: t.Keys, Ordinal: ordinal})
		}
		return places, localfs.Confine(err)
	})
	if err != nil {
		return "", err
	}
	return v.selectRows(ctx)
}

func (p *Base) emptyOutput(t store.Target, ordinal int64) error {
	err := fault.New(fault.Unmet, "the job left PARTITA_OUT empty")
	switch {
	case t.Periods.Len() > 1:
		return fault.New(fault.Unmet, "the job left the output of %s empty", p.Dataset.Calendar.ID(ordinal)).
			WithFix("in a batch, write each partition to its own \"out\", which the file $PARTITA_CONTEXT gives")
	case p.Extension != "":
		return err.WithFix("write the file $PARTITA_OUT; a job that writes to the store itself needs writes: direct")
	}
	return err.WithFix("write files into the folder $PARTITA_OUT, or only _SUCCESS if the partition is empty; a job that writes to the store itself needs writes: direct")
}
