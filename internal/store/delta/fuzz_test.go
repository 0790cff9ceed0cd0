package delta

import (
	"encoding/json"

	"maps"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/partita-dev/partita/internal/calendar"
	"github.com/partita-dev/partita/internal/store"
	"github.com/partita-dev/partita/internal/store/lake"
)

const plainSchema = `{"type":"struct","fields":[{"name":"d","type":"date"},{"name":"t","type":"timestamp"},` +
	`{"name":"k","type":"string"},{"name":"n","type":"long"}]}`

// bareProject has only what a Set asks for before any store is opened.
type bareProject struct{ store.Project }

func (bareProject) Folder() string { return "/" }

// FuzzLog takes commits, parted by blank lines; a schema; and a text that serves as statistics and as a partition value.
func FuzzLog(f *testing.F) {
	f.Add(`{"add":{"path":"a%20b","size":1,"partitionValues":{"d":"2024-03-01","k":null}}}
{"add":{"path":"file:/c","size":2,"stats":"{\"numRecords\":3}"}}

{"remove":{"path":"a b","dataChange":false}}
{"add":{"path":"d","dataChange":false}}

{"remove":{"path":"/c"}}
{"add":{"path":"/c","deletionVector":{"storageType":"u","pathOrInlineDv":"ab^-aqEH.-t@S}K{vb[*k^","offset":4,"sizeInBytes":40}}}

{"add":{"path":"d","size":5,"deletionVector":{"storageType":"i","pathOrInlineDv":"wi5b=000010000siXQKl0rr91000f55c8Xg0@@D72lkbi5=-{L"}}}`,
		plainSchema,
		`{"numRecords":3,"minValues":{"d":"2024-03-01","t":"2024-03-01T10:00:00.000+01:00","k":"a","n":-1},`+
			`"maxValues":{"k":"\u00e9","n":7},"nullCount":{"k":0,"n":1}}`)
	f.Add(`{"protocol":{"minReaderVersion":3,"readerFeatures":["columnMapping"]}}
{"metaData":{"id":"x","schemaString":"{}","partitionColumns":["k"],"configuration":{"delta.columnMapping.mode":"name"}}}`,
		`{"type":"struct","fields":[{"name":"k","metadata":{"delta.columnMapping.id":1,"delta.columnMapping.physicalName":"p"},`+
			`"type":{"type":"map","keyType":"decimal(9, 2)","valueType":{"type":"array","elementType":{"type":"udt","sqlType":"byte"}}}}]}`,
		"2024-03-01 10:00:00.123456+00")
	set := store.NewSet(bareProject{}, func(string) {})
	base := store.Base{Set: set, Dataset: &store.Dataset{Zone: calendar.UTC}}
	table := &log{base: base, storage: lake.NewStorage(base), root: "/t"}
	f.Fuzz(func(t *testing.T, text, schema, value string) {
		var commits []commit
		for part := range strings.SplitSeq(text, "\n\n") {
			if c, err := parse([]byte(part)); err == nil {
				commits = append(commits, c)
			}
		}
		s := &snapshot{log: table, hasHistory: true, since: commits}
		s.Protocol.MinReaderVersion = 1
		for _, c := range commits {
			s.take(c)
		}
		checkReplay(t, commits)
		s.Metadata.SchemaString = schema
		if s.describe() == nil {
			checkCommits(t, s)
			checkStats(t, s, value)
			checkPartitionValue(t, s, value)
		}
	})
}

// liveAfter is replay's naive twin. isSound is false if a commit changes a file's vector, and does not remove the old one.
func liveAfter(commits []commit) (live []*fileAction, isSound bool) {
	isSound = true
	for _, c := range commits {
		for _, removed := range c.removes {
			live = slices.DeleteFunc(live, func(a *fileAction) bool { return a.key() == removed.key() })
		}
		for _, added := range c.adds {
			if i := slices.IndexFunc(live, func(a *fileAction) bool { return a.Path == added.Path }); i >= 0 {
				isSound = isSound && live[i].key() == added.key()
				live = slices.Delete(live, i, i+1)
			}
			live = append(live, added)
		}
	}
	return live, isSound
}

func checkReplay(t *testing.T, commits []commit) {
	want, _ := liveAfter(commits)
	var stepwise []*fileAction
	for _, c := range commits {
		stepwise = replay(stepwise, []commit{c})
	}
	if atOnce := replay(nil, commits); !slices.Equal(atOnce, want) || !slices.Equal(stepwise, want) {
		t.Fatalf("%d files are live at once and %d step by step, where %d should be", len(atOnce), len(stepwise), len(want))
	}
}

// checkCommits holds that the commits which package lake is told of lead from any version's files to the last one's.
func checkCommits(t *testing.T, s *snapshot) {
	all, bounded := s.since, s.head.Schema.Columns
	last, isSound := liveAfter(all)
	stamps := func(adds []*fileAction) map[uint64]uint64 {
		files, err := s.filesOf(adds, bounded)
		isSound = isSound && err == nil
		byID := map[uint64]uint64{}
		for _, f := range files {
			byID[f.ID] = f.Stamp
		}
		return byID
	}
	want := stamps(last)
	for known := range min(len(all), 4) {
		live := stamps(replay(nil, all[:known]))
		s.since = all[known:]
		commits, err := s.Commits(t.Context(), bounded)
		for _, c := range commits {
			for _, f := range c.Removed {
				delete(live, f.ID)
			}
			for _, f := range c.Added {
				live[f.ID] = f.Stamp
			}
		}
		if err == nil && isSound && !maps.Equal(live, want) {
			t.Fatalf("from version %d, the files are %x, not %x", known, live, want)
		}
	}
}

// checkStats holds that whatever is made of statistics is what encoding/json finds in them.
func checkStats(t *testing.T, s *snapshot, stats string) {
	s.Metadata.PartitionColumns = nil
	reader := s.newStatsReader(s.head.Schema.Columns)
	rows, bounds := reader.read(&fileAction{Stats: stats})
	member := func(path ...string) string {
		value := json.RawMessage(stats)
		for _, name := range path {
			var object map[string]json.RawMessage
			_ = json.Unmarshal(value, &object) // what is no object has no members
			value = object[name]
		}
		return string(value)
	}
	if !jsontext.Value(stats).IsValid() { // as it is if it repeats a name, and so has two meanings
		return
	}
	if rows >= 0 && strings.TrimPrefix(member("numRecords"), "-") != strconv.FormatInt(rows, 10) {
		t.Fatalf("it has %s rows, not %d", member("numRecords"), rows)
	}
	for i, b := range bounds {
		name := reader.bounded[i].physical
		if b.NoNulls && member("nullCount", name) != "0" || !means(member("minValues", name), b.Low) || !means(member("maxValues", name), b.High) {
			t.Fatalf("%s has the bounds %+v", name, b)
		}
	}
}

func checkPartitionValue(t *testing.T, s *snapshot, text string) {
	spelt, _ := json.Marshal(text)
	for _, columnType := range []string{"DATE", "TIMESTAMP", "TIMESTAMPTZ"} {
		value, err := s.partitionValue(lake.Column{Type: columnType}, text)
		if err == nil && !means(string(spelt), value) {
			t.Fatalf("the %s %q was read as %v", columnType, text, value)
		}
	}
}

// means reports whether some JSON stands for a value, unless that is unknown.
func means(spelt string, value lake.Value) bool {
	var text string
	var number int64
	isText := json.Unmarshal([]byte(spelt), &text) == nil
	switch value := value.(type) {
	case string:
		return isText && text == value
	case int64:
		return json.Unmarshal([]byte(spelt), &number) == nil && number == value
	case time.Time:
		for _, rest := range []string{"", "T15:04:05", "T15:04:05Z07", "T15:04:05Z07:00"} {
			if at, err := time.Parse(time.DateOnly+rest, strings.Replace(text, " ", "T", 1)); err == nil {
				return at.Equal(value)
			}
		}
	}
	return value == nil
}
