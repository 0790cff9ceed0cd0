package ledger

import (
	"maps"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/partita-dev/partita/internal/state"
	"github.com/partita-dev/partita/internal/testserver"
)

// fill puts rows in every table, and more in one than a single INSERT takes.
func fill(t *testing.T, l *Ledger) {
	v := load(t, l)
	v.update(func() {
		v.arrive("2024-03")
		v.build("2024-03")
		tuple, ordinal := v.set("2024-03-10|a").First()
		v.SetContents(v.raw, state.Contents{tuple: {{Ordinal: ordinal, Signature: 2}}})
	})
	v.update(func() { v.change("2024-03-10|a") })
	execute(t, l, "INSERT INTO partita_format1 VALUES (77, 'old', '', 1, 0, 0, $1)", encoder{}.sealed())
	check(t, l.EndBuild(t.Context(), v.addBuild("owner1", slices.Repeat([]string{"", "007", "\x00\xff"}, 100)...), Succeeded, 10, 0))
	check(t, l.SetNote(t.Context(), "memo", []byte("note")))
	check(t, l.SetNote(t.Context(), "nothing", nil))
}

func TestCopyBothWays(t *testing.T) {
	first, shared, last := inSQLite(t), inPostgres(testserver.StartPostgres(t))(t), inSQLite(t)
	original := open(t, first)
	fill(t, original)
	for _, step := range [][2]string{{first, shared}, {shared, last}} {
		copied, err := Copy(t.Context(), step[0], step[1], false)
		check(t, err)
		l := open(t, step[1])
		if copied != (Totals{Datasets: 3, Builds: 1, Tasks: 300}) || !maps.Equal(dump(t, l), dump(t, original)) {
			t.Fatalf("the copy, of %+v, differs from the original", copied)
		}
		v := load(t, l)
		v.wantSet("stale in the copy", v.stale(), "2024-03-10|a")
	}
}

func TestCopyCarriesOddBytes(t *testing.T) {
	first, shared, last := inSQLite(t), inPostgres(testserver.StartPostgres(t))(t), inSQLite(t)
	writeOdd(t, open(t, first))
	for _, step := range [][2]string{{first, shared}, {shared, last}} {
		must(Copy(t.Context(), step[0], step[1], false))
		wantOdd(t, open(t, step[1]))
	}
}

func TestCopyRefusals(t *testing.T) {
	ctx, full, used, empty := t.Context(), inSQLite(t), inSQLite(t), inSQLite(t)
	source, target := open(t, full), open(t, used)
	fill(t, source)
	load(t, target).addBuild("owner2", "log")
	open(t, empty)
	before := dump(t, target)
	refused := func(from string, replace bool, words string) {
		t.Helper()
		_, err := Copy(ctx, from, used, replace)
		if wantError(t, err, words); !maps.Equal(before, dump(t, target)) {
			t.Fatal("the target was changed")
		}
	}
	refused(full, false, "--replace")
	refused(inSQLite(t), true, "there is no ledger")
	refused(empty, true, "holds nothing")
	refused(used, true, "the same ledger")
	refused("mysql://db", true, "cannot be at a mysql:// URL")
	lease := must(target.Hold(ctx, "owner2"))
	refused(full, true, "a build is running")
	lease.Release()

	must(Copy(ctx, full, used, true))
	if !maps.Equal(dump(t, source), dump(t, target)) {
		t.Error("the replaced ledger differs from the original")
	}
}

func TestCopyKnowsEveryTable(t *testing.T) {
	for _, match := range regexp.MustCompile(`CREATE TABLE (\w+)`).FindAllStringSubmatch(strings.Join(migrations, ""), -1) {
		table := match[1]
		copied := slices.ContainsFunc(copiedTables, func(now string) bool { return now == table || tableIn(1, now) == table })
		if table != "partita_meta" && table != "partita_leases" && !copied {
			t.Errorf("a copy would leave out %s", table)
		}
	}
}
