package ledger

import (
	"errors"
	"fmt"
	"maps"
	"slices"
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
	"leases":                testLeases,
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

func testRecords(t *testing.T, location string) {
	v := load(t, open(t, location))
	v.update(func() {
		r := v.World.Record(v.clean)
		for i, set := range r.Sets() {
			*set.Set = v.set(fmt.Sprintf("2024-03-%02d/2024-11-03-01|a,2024-11-%02d|c%%7Cd", i+1, i+1))
		}
		r.Made = []state.Made{{Stamp: v.World.Stamps[1], At: -5, Set: v.set("2024-03-10")}}
		r.Claim("owner1", v.set("2024-06|b"))
		r.Cursor, r.FailedJob, r.Paused, r.Distrust = 3, 1<<64-1, true, true
	})
	again := load(t, open(t, location))
	if got, want := again.World.Record(again.clean), v.World.Record(v.clean); !got.Equal(want) {
		t.Errorf("read %+v, wrote %+v", got, want)
	}
	if r := again.World.Record(again.raw); !r.Equal(&state.Record{}) {
		t.Errorf("a dataset that was never written has %+v", r)
	}
}

func testOtherKeyValues(t *testing.T, location string) {
	l := open(t, location)
	v := load(t, l)
	v.update(func() { v.World.Record(v.raw).Present = v.set("2024-02|a/b") })

	other := must(loadAs(t, l, "hour", "0, b"))
	r := other.World.Record(other.raw)
	other.wantSet("what another checkout sees", r.Present, "2024-02|b")
	other.update(func() { r.Present = r.Present.Union(other.set("2024-03")) })

	v = load(t, l)
	v.wantSet("what is left", v.World.Record(v.raw).Present, "2024-02|a/b,2024-03|b")
}

func testAnotherShape(t *testing.T, location string) {
	l := open(t, location)
	v := load(t, l)
	v.update(func() { v.World.Record(v.raw).Present = v.set("2024-02") })
	daily := must(loadAs(t, l, "day", "a, b"))
	if r := daily.World.Record(daily.raw); !r.Present.Empty() || !r.Distrust {
		t.Errorf("hours vouch for days: %+v", r)
	}
}

func testFailedUpdate(t *testing.T, location string) {
	l := open(t, location)
	v, before := load(t, l), dump(t, l)
	err := v.Update(t.Context(), func() error {
		v.World.Record(v.raw).Present = v.set("2024-02")
		must(v.StartBuild(t.Context(), "owner1", "build"))
		return errors.New("changed my mind")
	})
	wantError(t, err, "changed my mind")
	if after := dump(t, l); !maps.Equal(before, after) {
		t.Errorf("it left %v", after)
	}
}

func testChanges(t *testing.T, location string) {
	reader, writer := load(t, open(t, location)), load(t, open(t, location))
	reader.update(func() { reader.World.Built(reader.clean, reader.set("2024-03")) })
	writer.update(func() { writer.World.Log(writer.raw, state.Modified, writer.set("2024-03-10|a,2024-05|b")) })

	// A book that was open at the time and one that is opened later must both learn of it.
	later := load(t, open(t, location))
	later.World.Fold(later.clean)
	later.wantSet("stale in a new book", later.World.Record(later.clean).Changed, "2024-03-10|a")
	reader.update(func() { reader.World.Fold(reader.clean) })
	reader.wantSet("stale in an open book", reader.World.Record(reader.clean).Changed, "2024-03-10|a")

	if log := load(t, open(t, location)).World.Logs[0]; len(log) > 0 {
		t.Errorf("changes that every reader has seen are still loaded: %v", log)
	}
}

func testCompaction(t *testing.T, location string) {
	l := open(t, location)
	v := load(t, l)
	v.update(func() { v.World.Built(v.clean, v.set("2024-03")) })
	v.update(func() { v.World.Log(v.raw, state.Modified, v.set("2024-03-01|b")) })
	const repeats = 100
	for range repeats {
		v.update(func() { v.World.Log(v.raw, state.Modified, v.set("2024-03-02|a")) })
	}
	v = load(t, l)
	if n := len(must(v.Changes(t.Context(), v.raw))); n > 2*compactionSlack {
		t.Errorf("%d changes of the same partitions leave %d entries", repeats, n)
	}
	v.World.Fold(v.clean)
	v.wantSet("stale for a reader that slept through it", v.World.Record(v.clean).Changed, "2024-03-01|b,2024-03-02|a")
}

func testContents(t *testing.T, location string) {
	l := open(t, location)
	v := load(t, l)
	march := v.set("2024-03|b") // several chunks, and a clock change
	tuple, first := march.First()
	var want []Content
	for _, ordinal := range march.Each() {
		want = append(want, Content{ordinal, uint64(ordinal), ^uint64(ordinal), 1})
	}
	v.update(func() { v.SetContents(v.raw, tuple, want...) })
	want[200].Digest = 42
	v.update(func() { v.SetContents(v.raw, tuple, Content{Ordinal: first + 200}, want[200]) })

	v = load(t, l)
	if got := must(v.Contents(t.Context(), v.raw, march)); len(got) != 1 || !slices.Equal(got[tuple], want) {
		t.Errorf("read %d contents back, of %d, or other ones", len(got[tuple]), len(want))
	}
	one := must(v.Contents(t.Context(), v.raw, partition.One(tuple, first+200)))
	if got := FindContent(one[tuple], first+200); got != want[200] {
		t.Errorf("got %v, want %v", got, want[200])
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
					r := v.World.Record(v.clean)
					if free = free.Subtract(r.Claimed("")); !free.Empty() {
						next := partition.One(free.First())
						r.Claim(fmt.Sprint("owner", i), next)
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
	quick.World.Record(quick.raw).Observed = quick.set("2024-02")
	check(t, quick.Offer(t.Context()))
	slow.World.Record(slow.raw).Observed = slow.set("2024-01")
	check(t, slow.Offer(t.Context()))
	v := load(t, l)
	v.wantSet("observed", v.World.Record(v.raw).Observed, "2024-02")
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
	v.update(func() { v.World.Record(v.raw).Paused = true })
	if lease.Release(); must(theirs.Held(ctx, "name1")) {
		t.Fatal("a name is held after its release")
	}
	next := must(theirs.Hold(ctx, "name1"))
	if next == nil {
		t.Fatal("a released name cannot be taken")
	}
	next.Release()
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
	v.update(func() { v.World.Log(v.clean, state.Rebuilt, v.set("2024-03-01")) })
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
	v.update(func() { v.World.Record(v.raw).Present = v.set("2024-02") })
	var record []byte
	check(t, l.reads.QueryRowContext(t.Context(), "SELECT record FROM partita_datasets").Scan(&record))
	record[len(record)/2] ^= 1
	execute(t, l, "UPDATE partita_datasets SET record = $1", record)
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
