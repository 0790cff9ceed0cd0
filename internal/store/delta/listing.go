package delta

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json"

	"github.com/partita-dev/partita/internal/fault"
	"github.com/partita-dev/partita/internal/store/lake"
)

// listing is the log's files from some version on.
type listing struct {
	files   map[string]lake.Listed
	commits map[int64]bool
	// checkpoints has those that lack no part, in order.
	checkpoints []checkpoint
	// latest is the last version, or -1.
	latest int64
}

type checkpoint struct {
	version int64
	parts   []string
}

const versionDigits = 20

func versionName(version int64) string { return fmt.Sprintf("%0*d", versionDigits, version) }
func commitName(version int64) string  { return versionName(version) + ".json" }

func (l *log) list(ctx context.Context, from int64) (*listing, error) {
	files, err := l.storage.List(ctx, l.folder(), versionName(from))
	found := &listing{files: map[string]lake.Listed{}, commits: map[int64]bool{}, latest: -1}
	partsOf := map[string][]string{} // by version and count of parts
	for _, file := range files {
		words := strings.Split(file.Name, ".")
		version, err := strconv.ParseInt(words[0], 10, 64)
		if err != nil || len(words[0]) != versionDigits || len(words) < 2 {
			continue
		}
		ending := words[len(words)-1]
		isCheckpoint := words[1] == "checkpoint" && (ending == "parquet" || ending == "json" && len(words) == 4)
		found.files[file.Name] = file
		switch {
		case len(words) == 2 && ending == "json":
			found.commits[version] = true
		case isCheckpoint && len(words) == 5: // VERSION.checkpoint.PART.COUNT.parquet
			set := words[0] + words[3]
			partsOf[set] = append(partsOf[set], file.Name)
			if count, _ := strconv.Atoi(words[3]); count != len(partsOf[set]) {
				continue
			}
			found.checkpoints = append(found.checkpoints, checkpoint{version, partsOf[set]})
		case isCheckpoint:
			found.checkpoints = append(found.checkpoints, checkpoint{version, []string{file.Name}})
		default:
			continue
		}
		found.latest = version
	}
	return found, err
}

// listRecent lists at least what is needed of the latest version. A month of commits takes long to list in S3.
func (l *log) listRecent(ctx context.Context) (*listing, error) {
	hint, err := l.storage.Read(ctx, l.folder()+"/_last_checkpoint")
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	var last struct {
		Version int64 `json:"version"`
	}
	_ = json.Unmarshal(hint, &last) // it is only a hint, and may be half written
	found, err := l.list(ctx, max(last.Version, 0))
	if err == nil && last.Version > 0 && len(found.checkpoints) == 0 {
		found, err = l.list(ctx, 0)
	}
	if err != nil {
		return nil, err
	}
	if found.latest < 0 {
		return nil, lake.NewNoTable(fault.Storagef("there is no Delta table there: %s has no commit", l.storage.Name(l.folder())).
			WithFix("name the folder that holds _delta_log"))
	}
	if found.latest < last.Version {
		return nil, l.damaged(l.folder(), fmt.Errorf("it ends at version %d, but has had a checkpoint of version %d",
			found.latest, last.Version))
	}
	return found, nil
}

func (l *log) damaged(location string, cause error) error {
	return fault.Storagef("%s is damaged: %s", l.storage.Name(location), cause).WithFix("restore the table's log from a backup")
}

// holds reports whether a file is there, and as it was.
func (found *listing) holds(name, version string) bool {
	file, isThere := found.files[name]
	return isThere && file.Version() == version
}

// firstGap returns the first version after some other of which there is no commit, or -1.
func (found *listing) firstGap(after int64) int64 {
	for version := after + 1; version <= found.latest; version++ {
		if !found.commits[version] {
			return version
		}
	}
	return -1
}

// leadsOn reports whether the commits after some version are all there, and few enough to follow.
func (found *listing) leadsOn(after int64) bool {
	return found.latest-after <= mostCommits && found.firstGap(after) < 0
}

// checkpointUpTo returns the last that is no later than a version, or nil.
func (found *listing) checkpointUpTo(version int64) *checkpoint {
	for _, c := range slices.Backward(found.checkpoints) {
		if c.version <= version {
			return &c
		}
	}
	return nil
}

// anchor returns a file of the latest version.
func (found *listing) anchor() lake.Listed {
	if found.commits[found.latest] {
		return found.files[commitName(found.latest)]
	}
	return found.files[found.checkpointUpTo(found.latest).parts[0]]
}
