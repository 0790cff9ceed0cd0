// Package delta reads the log of a Delta Lake table.
package delta

import (
	"bytes"
	"context"
	"fmt"

	"github.com/go-json-experiment/json"

	"github.com/partita-dev/partita/internal/store"
	"github.com/partita-dev/partita/internal/store/lake"
)

// Kind is `delta:`.
var Kind = lake.NewKind("delta", func(b store.Base) (lake.Log, error) {
	return &log{base: b, storage: lake.NewStorage(b), root: lake.Root(b)}, nil
})

type log struct {
	base    store.Base
	storage *lake.Storage
	root    string
	// last is the snapshot that Latest last returned.
	last *snapshot
}

func (l *log) folder() string { return l.root + "/_delta_log" }

// cursor is a version, with all that a reader needs of the commits before it.
type cursor struct {
	Version int64
	// Anchor is the log's file for that version. If it is still as it was, the log has not been replaced.
	Anchor, AnchorVersion string
	Protocol              protocol
	Metadata              metadata
}

// snapshot implements lake.Snapshot.
type snapshot struct {
	*log
	cursor
	head    lake.Head
	columns []column
	// since has the commits after the version that was known, if hasHistory.
	since      []commit
	hasHistory bool
	// live is nil until it is needed. earlier is that of the known version, if it was at hand.
	live, earlier []*fileAction
}

// Latest implements lake.Log.
func (l *log) Latest(ctx context.Context, known []byte) (lake.Snapshot, error) {
	var from *cursor
	if json.Unmarshal(known, &from) != nil {
		from = nil
	}
	s, err := l.advance(ctx, from)
	if s == nil && err == nil {
		s, err = l.load(ctx, from)
	}
	if err != nil {
		return nil, err
	}
	if s.hasHistory && l.last != nil && bytes.Equal(l.last.head.Cursor, known) {
		s.earlier = l.last.live
	}
	if err := s.describe(); err != nil {
		return nil, err
	}
	l.last = s
	return s, nil
}

// advance reads just the commits after a cursor. It returns nil if the log does not go on from there.
func (l *log) advance(ctx context.Context, from *cursor) (*snapshot, error) {
	if from == nil {
		return nil, nil
	}
	found, err := l.list(ctx, from.Version)
	if err != nil || !found.holds(from.Anchor, from.AnchorVersion) || !found.leadsOn(from.Version) {
		return nil, err
	}
	s := &snapshot{log: l, cursor: *from, hasHistory: true}
	s.since, err = l.readCommits(ctx, from.Version+1, found.latest)
	for _, c := range s.since {
		s.take(c)
	}
	s.anchorIn(found)
	return s, err
}

// load reads the table from its last checkpoint on.
func (l *log) load(ctx context.Context, from *cursor) (*snapshot, error) {
	found, err := l.listRecent(ctx)
	if err != nil {
		return nil, err
	}
	s := &snapshot{log: l}
	s.anchorIn(found)
	commits, err := l.readVersion(ctx, found, found.latest)
	if err != nil {
		return nil, err
	}
	for _, c := range commits {
		s.take(c)
	}
	s.live = replay(nil, commits)
	if from == nil || from.Version >= s.Version || from.Metadata.ID != s.Metadata.ID {
		return s, nil
	}
	// The known version's own commit may have been cleaned away, with all the later ones still there.
	found, err = l.list(ctx, from.Version)
	if err == nil && !found.commits[from.Version] && found.leadsOn(from.Version) {
		s.since, err = l.readCommits(ctx, from.Version+1, s.Version)
		s.hasHistory = true
	}
	return s, err
}

func (s *snapshot) take(c commit) {
	if c.protocol != nil {
		s.Protocol = *c.protocol
	}
	if c.metadata != nil {
		s.Metadata = *c.metadata
	}
}

func (s *snapshot) anchorIn(found *listing) {
	anchor := found.anchor()
	s.Version, s.Anchor, s.AnchorVersion = found.latest, anchor.Name, anchor.Version()
}

// describe checks that the table can be read, and fills in its head.
func (s *snapshot) describe() (err error) {
	if s.Protocol.MinReaderVersion == 0 || s.Metadata.SchemaString == "" {
		return s.damaged(s.folder(), fmt.Errorf("up to version %d, it has no protocol or no schema", s.Version))
	}
	if err := checkReadable(s.Protocol, s.Metadata); err != nil {
		return err
	}
	s.head.Table = s.Metadata.ID
	s.head.Schema, s.columns, err = schemaOf(s.Protocol, s.Metadata)
	if err != nil {
		return err
	}
	s.head.Cursor, err = json.Marshal(s.cursor, json.Deterministic(true))
	return err
}

// Head implements lake.Snapshot.
func (s *snapshot) Head() lake.Head { return s.head }

// Storage implements lake.Snapshot.
func (s *snapshot) Storage() *lake.Storage { return s.storage }

// Files implements lake.Snapshot.
func (s *snapshot) Files(ctx context.Context, bounded []lake.Column) ([]lake.File, error) {
	if s.live == nil && s.earlier != nil {
		s.live = replay(s.earlier, s.since)
	}
	if s.live == nil {
		commits, err := s.readAll(ctx)
		if err != nil {
			return nil, err
		}
		s.live = replay(nil, commits)
	}
	return s.filesOf(s.live, bounded)
}

// readAll returns all that makes up a snapshot that was reached from a cursor.
func (s *snapshot) readAll(ctx context.Context) ([]commit, error) {
	found, err := s.listRecent(ctx)
	if err == nil && found.checkpointUpTo(s.Version) == nil { // the last checkpoint may be later than this snapshot
		found, err = s.list(ctx, 0)
	}
	if err != nil {
		return nil, err
	}
	return s.readVersion(ctx, found, s.Version)
}

// Commits implements lake.Snapshot.
func (s *snapshot) Commits(ctx context.Context, bounded []lake.Column) (commits []lake.Commit, err error) {
	if !s.hasHistory {
		files, err := s.Files(ctx, bounded)
		return []lake.Commit{{Added: files, Whole: true}}, err
	}
	for _, r := range runsOf(s.since) {
		c := lake.Commit{Housekeeping: r.housekeeping}
		c.Added, err = s.filesOf(replay(nil, r.commits), bounded)
		if err != nil {
			return nil, err
		}
		for _, part := range r.commits {
			for _, a := range part.removes {
				c.Removed = append(c.Removed, s.removedFile(a))
			}
		}
		commits = append(commits, c)
	}
	return commits, nil
}
