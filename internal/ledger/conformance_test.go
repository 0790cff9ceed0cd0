package ledger

import (
	"encoding/base64"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/partita-dev/partita/internal/fault"
	"github.com/partita-dev/partita/internal/partition"
	"github.com/partita-dev/partita/internal/state"
	"github.com/partita-dev/partita/internal/testserver"
)

// conformance is what every ledger must do.
var conformance = map[string]func(t *testing.T, location string){
	"records":               testRecords,
	"other key values":      testOtherKeyValues,
	"another shape":         testAnotherShape,
	"failed update":         testFailedUpdate,
	"changes":               testChanges,
	"compaction":            testCompaction,
	"contents":              testContents,
	"claims":                testClaims,
	"offers":                testOffers,
	"questions never wait":  testQuestionsNeverWait,
	"unsound record":        testUnsoundRecord,
	"leases":                testLeases,
	"contested lease":       testContestedLease,
	"odd bytes":             testOddBytes,
	"long keys":             testLongKeysInEitherForm,
	"history":               testHistory,
	"pruning":               testPruning,
	"notes":                 testNotes,
	"newer format":          testNewerFormat,
	"damaged record":        testDamagedRecord,
	"simultaneous creation": testSimultaneousCreation,
}

func runConformance(t *testing.T, fresh place) {
	for _, name := range slices.Sorted(maps.Keys(conformance)) {
		t.Run(name, func(t *testing.T) { conformance[name](t, fresh(t)) })
	}
}

func TestSQLite(t *testing.T) { runConformance(t, inSQLite) }

func TestPostgres(t *testing.T) { runConformance(t, inPostgres(testserver.StartPostgres(t))) }

func TestPostgresThroughPgBouncer(t *testing.T) {
	server := testserver.StartPostgres(t)
	runConformance(t, inPostgresAt(server, testserver.StartPgBouncer(t, server).URL))
}

func TestPostgresUnderAPublication(t *testing.T) {
	server := testserver.StartPostgres(t)
	server.Exec("CREATE PUBLICATION everything FOR ALL TABLES")
	runConformance(t, inPostgres(server))
}

func TestPostgresThatIsSerializable(t *testing.T) {
	server := testserver.StartPostgres(t)
	server.Exec("ALTER DATABASE postgres SET default_transaction_isolation = serializable")
	runConformance(t, inPostgres(server))
}

func testRecords(t *testing.T, location string) {
	v := load(t, open(t, location))
	v.update(func() {
		r := state.Record{Paused: true, Distrust: true, Author: state.Author{Owner: "owner1", Job: 1<<64 - 1, Loaded: 12}}
		for i, set := range r.Sets() {
			*set.Set = v.set(fmt.Sprintf("2024-03-%02d|a,2024-11-%02d|c%%7Cd", i+1, i+1))
		}
		r.Present = r.Present.Union(r.Empty)
		r.Changed = map[string]partition.Set{"raw": v.set("2024-04"), "": v.set("2024-05|b")}
		r.Claims = []state.Claim{{Owner: "owner1", Set: v.set("2024-06|b")}}
		layer := state.Layer{
			Stamp: v.World.Stamp(v.clean), Way: state.Marked, At: -5, Cursor: 3, Guarded: 4, Blurred: true,
			Set: v.set("2024-03-10"), Saw: state.View{"raw": v.set("2024-03-10/2024-11-03-01|a")},
		}
		r.Layers, r.Failures = []state.Layer{layer}, []state.Layer{layer}
		v.World.Restore(v.clean, r)
	})
	again := load(t, open(t, location))
	if got, want := again.World.Record(again.clean), v.World.Record(v.clean); !got.Equal(want) {
		t.Errorf("read %+v, wrote %+v", got, want)
	}
	if r := again.World.Record(again.raw); !r.Equal(state.Record{}) {
		t.Errorf("a dataset that was never written has %+v", r)
	}
}

func testUnsoundRecord(t *testing.T, location string) {
	v := load(t, open(t, location))
	wantError(t, v.Update(t.Context(), func() error {
		v.World.Restore(v.raw, state.Record{Present: v.set("2024-02"), Gone: v.set("2024-02-10")})
		return nil
	}), "both present and gone")
}

// A process that cannot number some key values must neither lose what concerns them, nor pass changes on their behalf.
func testOtherKeyValues(t *testing.T, location string) {
	l := open(t, location)
	v := load(t, l)
	v.update(func() {
		v.arrive("2024-02|a/b")
		v.build("2024-02|a/b")
	})
	v.update(func() { v.change("2024-02-10|a/b") })

	other := must(loadAs(t, l, "hour", "0, b"))
	other.wantSet("what another checkout sees", other.World.Record(other.raw).Present, "2024-02|b")
	other.wantSet("what is stale there", other.stale(), "2024-02-10|b")
	other.update(func() {
		other.arrive("2024-03")
		other.build("2024-02-10|b")
	})

	v = load(t, l)
	v.wantSet("what is left", v.World.Record(v.raw).Present, "2024-02|a/b,2024-03|b")
	v.wantSet("what is stale", v.stale(), "2024-02-10|a")
}

func testAnotherShape(t *testing.T, location string) {
	l := open(t, location)
	v := load(t, l)
	v.update(func() { v.arrive("2024-02") })
	daily := must(loadAs(t, l, "day", "a, b"))
	if r := daily.World.Record(daily.raw); !r.Present.Empty() || !r.Distrust {
		t.Errorf("hours vouch for days: %+v", r)
	}
}

func testFailedUpdate(t *testing.T, location string) {
	l := open(t, location)
	v, before := load(t, l), dump(t, l)
	err := v.Update(t.Context(), func() error {
		v.arrive("2024-02")
		must(v.StartBuild(t.Context(), "owner1", "build", Provenance{}))
		return errors.New("changed my mind")
	})
	wantError(t, err, "changed my mind")
	if after := dump(t, l); !maps.Equal(before, after) {
		t.Errorf("it left %v", after)
	}
}

func testChanges(t *testing.T, location string) {
	reader, writer := load(t, open(t, location)), load(t, open(t, location))
	reader.update(func() {
		reader.arrive("2024")
		reader.build("2024-03")
	})
	writer.update(func() { writer.change("2024-03-10|a,2024-05|b") })

	// A book that was open at the time and one that is opened later must both learn of it.
	later := load(t, open(t, location))
	later.wantSet("stale in a new book", later.stale(), "2024-03-10|a")
	reader.update(func() { reader.wantSet("stale in an open book", reader.stale(), "2024-03-10|a") })

	last := load(t, open(t, location))
	if log := last.World.ChangesAfter(last.raw, 0); len(log) > 0 {
		t.Errorf("changes that every reader has seen are still loaded: %v", log)
	}
}

func testCompaction(t *testing.T, location string) {
	l := open(t, location)
	v := load(t, l)
	v.update(func() {
		v.arrive("2024-03")
		v.build("2024-03")
	})
	v.update(func() { v.change("2024-03-01|b") })
	const repeats = 100
	for range repeats {
		v.update(func() { v.change("2024-03-02|a") })
	}
	v = load(t, l)
	if n := len(must(v.Changes(t.Context(), v.raw))); n > 2*compactionSlack {
		t.Errorf("%d changes of the same partitions leave %d entries", repeats, n)
	}
	v.wantSet("stale for a reader that slept through it", v.stale(), "2024-03-01|b,2024-03-02|a")
}

func testContents(t *testing.T, location string) {
	l := open(t, location)
	v := load(t, l)
	march := v.set("2024-03|b") // several chunks, and a clock change
	tuple, first := march.First()
	var want []state.Content
	for _, ordinal := range march.Each() {
		// Hashes that are 0 or repeat are stored in short, so each comes in every mix.
		hash := func(n int64) uint64 { return uint64(ordinal/n%3) << 62 }
		want = append(want, state.Content{
			Ordinal: ordinal, Rows: ordinal % 5, Mended: ordinal%2 == 0, Signature: hash(1), Digest: hash(3),
			Wrote: hash(9), Version: hash(27), Result: hash(81), Basis: hash(243), Checked: hash(2),
		})
	}
	v.update(func() { v.SetContents(v.raw, state.Contents{tuple: slices.Clone(want)}) })
	want[200].Digest = 42
	v.update(func() { v.SetContents(v.raw, state.Contents{tuple: {want[200]}}) })

	v = load(t, l)
	one := must(v.Contents(t.Context(), v.raw, partition.One(tuple, first+200)))
	if got := one.Find(tuple, first+200); got != want[200] {
		t.Errorf("got %v, want %v", got, want[200])
	}
	if got := must(v.Contents(t.Context(), v.raw, march)); len(got) != 1 || !slices.Equal(got[tuple], want) {
		t.Errorf("read %d contents back, of %d, or other ones", len(got[tuple]), len(want))
	}
}

// testClaims has several processes race to claim the same partitions, one at a time.
func testClaims(t *testing.T, location string) {
	won := make([]partition.Set, 4)
	var racing sync.WaitGroup
	for i := range won {
		v := load(t, open(t, location))
		racing.Go(func() {
			for free := v.set("2024-03-01"); !free.Empty(); {
				err := v.Update(t.Context(), func() error {
					free = free.Subtract(v.World.Record(v.clean).Claimed(""))
					if !free.Empty() {
						next := partition.One(free.First())
						v.World.Claim(v.clean, fmt.Sprint("owner", i), next, false)
						won[i] = won[i].Union(next)
					}
					return nil
				})
				if err != nil {
					t.Error(err)
					return
				}
			}
		})
	}
	racing.Wait()
	v := load(t, open(t, location))
	v.wantSet("claimed", v.World.Record(v.clean).Claimed(""), "2024-03-01")
	var total int64
	for _, s := range won {
		total += s.Count()
	}
	if total != 3*24 {
		t.Errorf("72 partitions were claimed %d times", total)
	}
}

func testOffers(t *testing.T, location string) {
	l := open(t, location)
	slow, quick := load(t, l), load(t, l)
	quick.arrive("2024-02")
	check(t, quick.Offer(t.Context()))
	slow.arrive("2024-01")
	check(t, slow.Offer(t.Context()))
	v := load(t, l)
	v.wantSet("observed", v.World.Record(v.raw).Observed, "2024-02")
}

// The question is asked from inside the writer's transaction, so one that waited for it would never return in time.
func testQuestionsNeverWait(t *testing.T, location string) {
	l := open(t, location)
	writer := load(t, l)
	writer.update(func() {
		for _, other := range []*Ledger{l, open(t, location)} {
			question := load(t, other)
			question.arrive("2024-02")
			check(t, question.Offer(t.Context()))
			check(t, other.OfferNote(t.Context(), "memo", []byte("note")))
		}
		writer.arrive("2024-01")
	})
	v := load(t, l)
	v.wantSet("observed", v.World.Record(v.raw).Observed, "2024-01")
}

func testLeases(t *testing.T, location string) {
	ctx, ours, theirs := t.Context(), open(t, location), open(t, location)
	lease := must(ours.Hold(ctx, "name1"))
	if lease == nil || lease.Check() != nil || !must(theirs.Held(ctx, "name1")) || must(theirs.Held(ctx, "name2")) {
		t.Fatal("a free name was not taken, or not seen to be")
	}
	if must(theirs.Hold(ctx, "name1")) != nil {
		t.Fatal("two hold one name")
	}
	v := load(t, ours)
	v.Fence = lease
	v.update(func() { v.World.Pause(v.raw) })
	if lease.Release(); must(theirs.Held(ctx, "name1")) {
		t.Fatal("a name is held after its release")
	}
	next := must(theirs.Hold(ctx, "name1"))
	if next == nil {
		t.Fatal("a released name cannot be taken")
	}
	next.Release()
}

func testContestedLease(t *testing.T, location string) {
	leases := make([]*Lease, 8)
	l := open(t, location)
	var racing sync.WaitGroup
	for i := range leases {
		racing.Go(func() {
			var err error
			if leases[i], err = l.Hold(t.Context(), "name1"); err != nil {
				t.Error(err)
			}
		})
	}
	racing.Wait()
	leases = slices.DeleteFunc(leases, func(lease *Lease) bool { return lease == nil })
	if len(leases) != 1 {
		t.Fatalf("%d hold one name", len(leases))
	}
	leases[0].Release()
}

// oddTexts has pairs that would be confused if they were mended or quoted carelessly.
var oddTexts = []string{
	"caf\xe9", "caf\xe8", "caf?", "a\x00b", "a%00b", quotedMark + `"caf\xe9"`, "a\x01\n\x1b[2Jb",
	noise(longestIndexed), noise(3000), noise(3000) + "\n", noise(10_000), shortKeys(noise(3000)),
	noise(longestIndexed-1) + "\xe9",
}

// noise is text that PostgreSQL cannot compress, and the same at each call.
func noise(length int) string {
	random := make([]byte, length)
	_, _ = rand.NewChaCha8([32]byte{}).Read(random)
	return base64.RawURLEncoding.EncodeToString(random)[:length]
}

// writeOdd records each of oddTexts as a key value, a log and an error, and all of them as a place.
func writeOdd(t *testing.T, l *Ledger) {
	ctx, v := t.Context(), loadOdd(t, l)
	_, ordinal := v.set("2024-03-01").First()
	v.update(func() {
		v.arrive("2024-03-01|*")
		id := must(v.StartBuild(ctx, "owner1", "build "+oddTexts[0], Provenance{User: oddTexts[3]}))
		for tuple, text := range v.clean.Grid.Space.Values[0] {
			one := partition.One(int64(tuple), ordinal)
			v.SetContents(v.clean, state.Contents{int64(tuple): {{Ordinal: ordinal, Rows: int64(tuple)}}})
			task := Task{Build: id, Partitions: v.clean.Grid.ID(one.First()), Error: text, Log: text}
			check(t, v.AddTask(ctx, v.clean, int64(tuple), one.Bounds(), int64(tuple), task))
		}
	})
}

func wantOdd(t *testing.T, l *Ledger) {
	t.Helper()
	ctx, v := t.Context(), loadOdd(t, l)
	_, ordinal := v.set("2024-03-01").First()
	v.wantSet("present", v.World.Record(v.raw).Present, "2024-03-01")
	swept := must(v.Contents(ctx, v.clean, v.set("2024")))
	for _, text := range oddTexts {
		tuple := slices.Index(v.clean.Grid.Space.Values[0], text)
		want := []state.Content{{Ordinal: ordinal, Rows: int64(tuple)}}
		single := must(loadOdd(t, l).Contents(ctx, v.clean, partition.One(int64(tuple), ordinal)))
		if !slices.Equal(swept[int64(tuple)], want) || !slices.Equal(single[int64(tuple)], want) {
			t.Errorf("the contents of %q are %v, and alone %v", text, swept[int64(tuple)], single)
		}
		tasks := must(v.TasksOf(ctx, v.clean, int64(tuple), ordinal, 10))
		if len(tasks) != 1 || tasks[0].Log != text || tasks[0].Error != plainText(text) {
			t.Errorf("the tasks of %q are %+v", text, tasks)
		}
	}
	if got := must(l.Catalog(ctx)).Entries[0].Place; got != strings.Join(oddTexts, "/") {
		t.Errorf("the place is %q", got)
	}
}

func testOddBytes(t *testing.T, location string) {
	l := open(t, location)
	writeOdd(t, l)
	wantOdd(t, l)
	if tasks := must(l.LastTask(t.Context(), oddTexts[0])); len(tasks) > 0 {
		t.Errorf("a name that no dataset has gives %+v", tasks)
	}
}

// A copy brings digests into SQLite, and an earlier release left whole texts in PostgreSQL.
func testLongKeysInEitherForm(t *testing.T, location string) {
	l, long := open(t, location), strings.Repeat("x", 10_000)
	loadLong := func() view { return must(loadWith(t, l, "hour", long, nil)) }
	v := loadLong()
	_, ordinal := v.set("2024-03-01").First()
	old, added := state.Content{Ordinal: ordinal, Rows: 1}, state.Content{Ordinal: ordinal + 1, Rows: 2}
	entries := encodeContents([]state.Content{old}, v.raw.Calendar)
	v.update(func() { v.SetContents(v.raw, state.Contents{0: {old}}) })
	for keys, blob := range map[string][]byte{long: entries, shortKeys(long): append([]byte(long+keysEnd), entries...)} {
		execute(t, l, "UPDATE partita_contents SET keys = $1, entries = $2", keys, blob)
		v = loadLong()
		v.update(func() { v.SetContents(v.raw, state.Contents{0: {added}}) })
		if got := must(loadLong().Contents(t.Context(), v.raw, v.set("2024")))[0]; !slices.Equal(got, []state.Content{old, added}) {
			t.Errorf("under keys of %d bytes, the contents became %v", len(keys), got)
		}
	}
	execute(t, l, "UPDATE partita_contents SET keys = $1, entries = $2", shortKeys(long), entries)
	_, err := loadLong().Contents(t.Context(), v.raw, v.set("2024"))
	wantError(t, err, "damaged")
}

func outcomes(t *testing.T, l *Ledger) (list []string) {
	for _, b := range must(l.Builds(t.Context(), 100)) {
		list = append(list, fmt.Sprint(b.ID, " ", b.Outcome, " ", b.Built))
	}
	return list
}

func testHistory(t *testing.T, location string) {
	ctx, l := t.Context(), open(t, location)
	v := load(t, l)
	const binary = "not text: \x00\xff"
	check(t, l.EndBuild(ctx, v.addBuild("ended", "first", ""), Succeeded, 10, 0))
	v.addBuild("dead", binary)
	defer must(l.Hold(ctx, "alive")).Release()
	v.addBuild("alive")
	if got, want := outcomes(t, l), []string{"3 running 0", "2 died 1", "1 succeeded 2"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
	tuple, ordinal := v.set("2024-03-01|a").First()
	tasks := must(v.TasksOf(ctx, v.clean, tuple, ordinal, 10))
	if len(tasks) != 2 || tasks[0].Log != binary || tasks[1].Log != "first" || tasks[1].Seconds != 1.5 {
		t.Errorf("the partition's tasks are %+v", tasks)
	}
	for _, name := range []string{"", "clean"} {
		if last := must(l.LastTask(ctx, name)); len(last) != 1 || last[0].Build != 2 {
			t.Errorf("the last task of %q is %+v", name, last)
		}
	}
	if tasks := must(l.TasksOfBuild(ctx, 1, 10)); len(tasks) != 2 || tasks[1].Partitions != "2024-03-01-01|a" {
		t.Errorf("the first build's tasks are %+v", tasks)
	}
	v.update(func() { v.build("2024-03-01") })
	if pace := must(v.Pace(ctx, v.clean)); pace.Round(100*time.Millisecond) != 1500*time.Millisecond {
		t.Errorf("the pace is %s", pace)
	}
}

func testPruning(t *testing.T, location string) {
	ctx, l := t.Context(), open(t, location)
	v := load(t, l)
	for range 4 {
		check(t, l.EndBuild(ctx, v.addBuild("owner1", "log"), Succeeded, 2, time.Hour))
	}
	if got := outcomes(t, l); len(got) != 4 {
		t.Fatalf("recent builds were dropped: %q", got)
	}
	check(t, l.EndBuild(ctx, v.addBuild("owner1"), Failed, 2, 0))
	if got, want := outcomes(t, l), []string{"5 failed 0", "4 succeeded 1"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
	if len(must(l.TasksOfBuild(ctx, 3, 10))) != 0 || len(must(l.TasksOfBuild(ctx, 4, 10))) != 1 {
		t.Error("tasks do not go with their builds")
	}
}

func testNotes(t *testing.T, location string) {
	ctx, l := t.Context(), open(t, location)
	if note := must(l.Note(ctx, "memo")); note != nil {
		t.Errorf("a note that was never set is %q", note)
	}
	for _, value := range []string{"first", "\x00second"} {
		check(t, l.SetNote(ctx, "memo", []byte(value)))
		if got := must(l.Note(ctx, "memo")); string(got) != value {
			t.Errorf("got %q, want %q", got, value)
		}
	}
}

func testNewerFormat(t *testing.T, location string) {
	l := open(t, location)
	load(t, l).addBuild("owner1", "log")
	execute(t, l, "UPDATE partita_meta SET format = $1", Format()+1)
	before := dump(t, l)
	_, err := Open(t.Context(), location)
	wantError(t, err, "upgrade partita")
	if fault.KindOf(err) != fault.Storage || !maps.Equal(before, dump(t, l)) {
		t.Errorf("the ledger was touched, or the error's kind is %d", fault.KindOf(err))
	}
}

func testDamagedRecord(t *testing.T, location string) {
	l := open(t, location)
	v := load(t, l)
	v.update(func() { v.arrive("2024-02") })
	var record []byte
	check(t, l.ask(t.Context(), func(q querier) error {
		return q.QueryRowContext(t.Context(), "SELECT record FROM partita_records").Scan(&record)
	}))
	record[len(record)/2] ^= 1
	execute(t, l, "UPDATE partita_records SET record = $1", record)
	_, err := loadAs(t, l, "hour", "a")
	wantError(t, err, "is damaged")
}

func testSimultaneousCreation(t *testing.T, location string) {
	var opening sync.WaitGroup
	for i := range 6 {
		opening.Go(func() {
			l, err := Open(t.Context(), location)
			if err == nil {
				err = errors.Join(l.SetNote(t.Context(), fmt.Sprint(i), []byte("here")), l.Close())
			}
			if err != nil {
				t.Error(err)
			}
		})
	}
	opening.Wait()
	if rows := dump(t, open(t, location)); len(rows) != 1+6 {
		t.Errorf("they did not all write to one ledger: %v", rows)
	}
}
