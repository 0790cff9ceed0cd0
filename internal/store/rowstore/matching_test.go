package rowstore

import (
	"database/sql"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	_ "github.com/mattn/go-sqlite3"

	"github.com/partita-dev/partita/internal/duck"
	"github.com/partita-dev/partita/internal/span"
	"github.com/partita-dev/partita/internal/store"
)

var testMatcher = Matcher{
	Keys:      []string{"a", "b"},
	Literal:   duck.Text,
	InPeriods: func(periods span.Set) string { return Within("n", periods) },
}

func TestConditionsAgreeWithSinglePartitions(t *testing.T) {
	const periods = 12
	values := []string{"", "x", "o'neil"}
	for _, driver := range []string{"sqlite3", "duckdb"} {
		db, err := sql.Open(driver, "")
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(func() { _ = db.Close() })
		random := rand.New(rand.NewPCG(1, 2))
		for range 100 {
			var sel []store.Slice
			var rows []string
			density := random.Float64()
			for i := range len(values) * len(values) {
				keys := []string{values[i/len(values)], values[i%len(values)]}
				var wanted span.Builder
				for n := range int64(periods) {
					isWanted := random.Float64() < 1.5*density && i != int(20*density)
					if isWanted {
						wanted.Add(n, n+1)
					}
					rows = append(rows, fmt.Sprintf("(%s, %d, %t)", duck.List(keys, duck.Text), n, isWanted))
				}
				for _, r := range wanted.Set() {
					sel = append(sel, store.Slice{Keys: keys, Periods: r})
				}
			}
			query := fmt.Sprintf("WITH t (a, b, n, wanted) AS (VALUES %s) SELECT count(*) FROM t WHERE wanted <> %s",
				strings.Join(rows, ", "), testMatcher.Condition(sel))
			var wrong int
			if err := db.QueryRow(query).Scan(&wrong); err != nil || wrong > 0 {
				t.Fatalf("%s: %d rows are misjudged for %v: %v", driver, wrong, sel, err)
			}
		}
	}
}

func TestMoreKeysAddNoTerms(t *testing.T) {
	const periods = 30
	var sel []store.Slice
	random := rand.New(rand.NewPCG(1, 2))
	for i := range 4000 {
		first := random.Int64N(periods)
		own := span.Range{Lo: first, Hi: first + 1 + random.Int64N(periods-first)}
		sel = append(sel, store.Slice{Keys: []string{fmt.Sprint(i), "x"}, Periods: own})
	}
	if terms := strings.Count(testMatcher.Condition(sel), " OR "); terms > 2*periods {
		t.Errorf("the condition has %d terms", terms)
	}
}
