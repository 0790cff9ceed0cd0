package delta

import (
	"bytes"
	"context"
	"errors"
	"io"
	"io/fs"
	"runtime"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"golang.org/x/sync/errgroup"

	"github.com/partita-dev/partita/internal/fault"
)

// mostCommits bounds those that are held at once.
const mostCommits = 1_000_000

// readVersion returns what makes up a version: a checkpoint, if there is one, and the commits after it.
func (l *log) readVersion(ctx context.Context, found *listing, version int64) ([]commit, error) {
	start, first := found.checkpointUpTo(version), int64(0)
	if start != nil {
		first = start.version + 1
	}
	if gap := found.firstGap(first - 1); gap >= 0 && gap <= version {
		return nil, fault.Storagef("%s: %w, and no checkpoint stands in for it", l.storage.Name(l.folder()+"/"+commitName(gap)), fs.ErrNotExist).
			WithFix("restore the table's log from a backup")
	}
	if version-first >= mostCommits {
		return nil, fault.Storagef("its log has more than %d commits since its last checkpoint", mostCommits).
			WithFix("have a writer make a checkpoint")
	}
	commits, err := l.readCommits(ctx, first, version)
	if start == nil || err != nil {
		return commits, err
	}
	saved, err := l.readCheckpoint(ctx, *start)
	return append(saved, commits...), err
}

// readCommits reads those from one version to another.
func (l *log) readCommits(ctx context.Context, first, last int64) ([]commit, error) {
	const atOnce = 16
	commits := make([]commit, last-first+1)
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(atOnce)
	for i := range commits {
		group.Go(func() (err error) {
			commits[i], err = l.readJSON(ctx, l.folder()+"/"+commitName(first+int64(i)))
			return err
		})
	}
	return commits, group.Wait()
}

func (l *log) readJSON(ctx context.Context, location string) (commit, error) {
	data, err := l.storage.Read(ctx, location)
	if err != nil {
		return commit{}, err
	}
	c, err := parse(data)
	if err != nil {
		return c, l.damaged(location, err)
	}
	return c, nil
}

// readCheckpoint returns a commit for each of its files, none of which removes anything.
func (l *log) readCheckpoint(ctx context.Context, saved checkpoint) (commits []commit, err error) {
	var locations []string
	for _, part := range saved.parts {
		locations = append(locations, l.folder()+"/"+part)
	}
	for i := 0; i < len(locations); i++ {
		read := l.readParquet
		if strings.HasSuffix(locations[i], ".json") {
			read = l.readJSON
		}
		c, err := read(ctx, locations[i])
		if err != nil {
			return nil, err
		}
		if i < len(saved.parts) { // a sidecar has none of its own
			for _, sidecar := range c.sidecars {
				locations = append(locations, resolve(l.folder()+"/_sidecars", sidecar))
			}
		}
		c.removes = nil // they are only notes for a vacuum
		commits = append(commits, c)
	}
	return commits, nil
}

// parse reads actions, one to a line. A long file is read in blocks, side by side.
func parse(data []byte) (commit, error) {
	const blockSize = 1 << 20
	if len(bytes.TrimSpace(data)) == 0 {
		return commit{}, errors.New("it is empty")
	}
	var blocks [][]byte
	for len(data) > 0 {
		end := min(blockSize, len(data))
		line, _, _ := bytes.Cut(data[end:], []byte("\n"))
		end += len(line)
		blocks, data = append(blocks, data[:end]), data[end:]
	}
	parts := make([]commit, len(blocks))
	var group errgroup.Group
	group.SetLimit(runtime.GOMAXPROCS(0))
	for i, block := range blocks {
		group.Go(func() error { return parts[i].parse(block) })
	}
	err := group.Wait()
	for _, part := range parts[1:] {
		parts[0].absorb(part)
	}
	return parts[0], err
}

func (c *commit) parse(block []byte) error {
	decoder := jsontext.NewDecoder(bytes.NewBuffer(block), jsontext.AllowDuplicateNames(true))
	for {
		var a action
		err := json.UnmarshalDecode(decoder, &a)
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err == nil {
			err = c.take(a)
		}
		if err != nil {
			return err
		}
	}
}
