package delta

import (
	"cmp"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"
)

// action is one line of the log. Those that say nothing of the table's rows are passed over.
type action struct {
	Add      *fileAction `json:"add"`
	Remove   *fileAction `json:"remove"`
	Metadata *metadata   `json:"metaData"`
	Protocol *protocol   `json:"protocol"`
	Sidecar  *fileAction `json:"sidecar"`
}

type protocol struct {
	MinReaderVersion int      `json:"minReaderVersion"`
	ReaderFeatures   []string `json:"readerFeatures"`
}

type metadata struct {
	ID     string `json:"id"`
	Format struct {
		Provider string `json:"provider"`
	} `json:"format"`
	SchemaString     string   `json:"schemaString"`
	PartitionColumns []string `json:"partitionColumns"`
	// Configuration has no more than is needed, since the ledger keeps it, and properties may hold secrets.
	Configuration struct {
		MappingMode string `json:"delta.columnMapping.mode"`
		MaxColumnID string `json:"delta.columnMapping.maxColumnId"`
		Coordinator string `json:"delta.coordinatedCommits.commitCoordinator-preview"`
	} `json:"configuration"`
}

type fileAction struct {
	// Path is decoded once the action has been taken in.
	Path string `json:"path"`
	// PartitionValues goes by physical names. A null is empty. Files may share one map.
	PartitionValues  map[string]string `json:"partitionValues"`
	Size             int64             `json:"size"`
	ModificationTime int64             `json:"modificationTime"`
	DataChange       *bool             `json:"dataChange"`
	Stats            string            `json:"stats"`
	Vector           *vector           `json:"deletionVector"`
	// hasTypedStats is set where Stats were spelled from a checkpoint's columns.
	hasTypedStats bool
}

// fileKey tells a file with one deletion vector from the same with another.
type fileKey struct{ path, vector string }

func (a *fileAction) key() fileKey { return fileKey{a.Path, a.Vector.id()} }

func (a *fileAction) changesRows() bool { return a.DataChange == nil || *a.DataChange }

// decodePath undoes a path's percent-encoding, and gives a local one a single spelling.
func decodePath(encoded string) (string, error) {
	path, err := url.PathUnescape(encoded)
	if err != nil {
		return "", fmt.Errorf("the path %q is no URI", encoded)
	}
	if path == "" {
		return "", errors.New("a file has no path")
	}
	if local, isURL := strings.CutPrefix(path, "file:/"); isURL {
		return "/" + strings.TrimPrefix(local, "//"), nil
	}
	return path, nil
}

// resolve returns the location of a decoded path.
func resolve(folder, path string) string {
	if strings.Contains(path, "://") {
		return path
	}
	if !strings.HasPrefix(path, "/") {
		return folder + "/" + path
	}
	if root, err := url.Parse(folder); err == nil && root.Host != "" {
		return root.Scheme + "://" + root.Host + path
	}
	return path
}

// commit is the actions of one of the log's files.
type commit struct {
	adds, removes []*fileAction
	metadata      *metadata
	protocol      *protocol
	sidecars      []string
}

func (c *commit) take(a action) (err error) {
	for _, file := range []*fileAction{a.Add, a.Remove, a.Sidecar} {
		if file != nil && err == nil {
			file.Path, err = decodePath(file.Path)
		}
	}
	if a.Add != nil {
		c.adds = append(c.adds, a.Add)
	}
	if a.Remove != nil {
		c.removes = append(c.removes, a.Remove)
	}
	if a.Sidecar != nil {
		c.sidecars = append(c.sidecars, a.Sidecar.Path)
	}
	c.metadata, c.protocol = cmp.Or(a.Metadata, c.metadata), cmp.Or(a.Protocol, c.protocol)
	return err
}

// absorb takes in a later part of the same file.
func (c *commit) absorb(later commit) {
	c.adds = append(c.adds, later.adds...)
	c.removes = append(c.removes, later.removes...)
	c.sidecars = append(c.sidecars, later.sidecars...)
	c.metadata, c.protocol = cmp.Or(later.metadata, c.metadata), cmp.Or(later.protocol, c.protocol)
}

func (c *commit) changesRows() bool {
	return slices.ContainsFunc(c.adds, (*fileAction).changesRows) || slices.ContainsFunc(c.removes, (*fileAction).changesRows)
}

// replay returns the adds of the files that are live after some commits, in the log's order. It begins with some such.
func replay(live []*fileAction, commits []commit) []*fileAction {
	commits = append([]commit{{adds: live}}, commits...)
	count := 0
	for _, c := range commits {
		count += len(c.adds)
	}
	adds := make([]*fileAction, 0, count)
	positions := make(map[string]int, count)
	for _, c := range commits {
		for _, a := range c.removes {
			i, isLive := positions[a.Path]
			if isLive && adds[i].key() == a.key() {
				adds[i] = nil
				delete(positions, a.Path)
			}
		}
		for _, a := range c.adds {
			if i, isLive := positions[a.Path]; isLive {
				adds[i] = nil
			}
			positions[a.Path] = len(adds)
			adds = append(adds, a)
		}
	}
	return slices.DeleteFunc(adds, func(a *fileAction) bool { return a == nil })
}

// run is some commits in a row. Either all of them are housekeeping, or none.
type run struct {
	commits      []commit
	housekeeping bool
}

func runsOf(commits []commit) (runs []run) {
	for _, c := range commits {
		if len(c.adds) == 0 && len(c.removes) == 0 {
			continue
		}
		housekeeping := !c.changesRows()
		if len(runs) == 0 || runs[len(runs)-1].housekeeping != housekeeping {
			runs = append(runs, run{housekeeping: housekeeping})
		}
		last := &runs[len(runs)-1]
		last.commits = append(last.commits, c)
	}
	return runs
}
