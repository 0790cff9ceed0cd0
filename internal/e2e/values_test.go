package e2e

import (
	"database/sql"
	"encoding/json"
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/partita-dev/partita/internal/duck"
	"github.com/partita-dev/partita/internal/testserver"
)

var valueSeeds = flag.Uint64("value-seeds", 30, "how many random tables go through every format and store")

// trip is a place that a table is put into, and then read from by a query.
type trip struct {
	name, settings string
	// save is set where another program writes the table, to the file that has the trip's name.
	save func(valueTable) string
	// connection is set where the query that reads it runs in the database.
	connection string
}

func (t trip) dataset() string { return strings.ReplaceAll(t.name, ".", "_") }

func tripsThroughFiles() []trip {
	trips := []trip{
		{name: "folder", settings: "path: folder"},
		{name: "csv_folder", settings: "path: csv_folder, format: csv"},
		{name: "parquet", settings: "path: out.parquet"},
		{name: "csv", settings: "path: out.csv"},
		{name: "gzip", settings: "path: out.csv.gz"},
		{name: "tsv", settings: "path: out.tsv"},
		{name: "json", settings: "path: out.json"},
	}
	savers := map[string]func(valueTable) string{
		"commas.csv":     func(t valueTable) string { return t.asDelimited(",", "\n") },
		"semicolons.csv": func(t valueTable) string { return t.asDelimited(";", "\r\n") },
		"tabs.tsv":       func(t valueTable) string { return t.asDelimited("\t", "\n") },
		"lines.json":     valueTable.asJSON,
	}
	for ending, save := range savers {
		for _, key := range []string{"path", "file"} {
			name := key + "_" + ending
			trips = append(trips, trip{name: name, settings: key + ": " + name, save: save})
		}
	}
	return trips
}

func tripsThroughDatabase(connection string) []trip {
	settings := "connection: " + connection + ", table: " + connection
	return []trip{
		{name: connection, settings: settings + "_${SEED}"},
		{name: connection + "_inside", settings: settings + "_inside_${SEED}", connection: connection},
	}
}

func TestValuesSurviveFiles(t *testing.T) {
	t.Parallel()
	sendRandomTables(t, tripsThroughFiles(), "{}", nil)
}

func TestValuesSurviveEmbeddedDatabases(t *testing.T) {
	t.Parallel()
	trips := slices.Concat(tripsThroughDatabase("lite"), tripsThroughDatabase("duck"))
	sendRandomTables(t, trips, `{lite: {url: "sqlite:lite.db"}, duck: {url: "duckdb:data.duckdb"}}`, nil)
}

func TestValuesSurviveServers(t *testing.T) {
	t.Parallel()
	database, lake := testserver.StartPostgres(t), testserver.StartS3(t)
	trips := tripsThroughDatabase("postgres")
	for _, format := range []string{"parquet", "csv", "json"} {
		trips = append(trips, trip{name: "s3_" + format, settings: `path: "s3://lake/${SEED}/out.` + format + `"`})
	}
	sendRandomTables(t, trips, fmt.Sprintf("{postgres: {url: %q}}", database.URL), testserver.S3Env(lake.Endpoint))
}

// sendRandomTables requires that each value comes back the same, or that its task fails and names it.
func sendRandomTables(t *testing.T, trips []trip, connections string, settings []string) {
	db, err := sql.Open("duckdb", "")
	if err != nil {
		t.Fatal(err)
	}
	defer db.Close() //nolint:errcheck // it is in memory
	refusals := map[string]uint64{}
	for seed := range *valueSeeds {
		table := drawTable(rand.New(rand.NewPCG(seed, 13)))
		dir := projectOfTrips(t, table, trips, connections, seed)
		failures := buildForFailures(t, dir, settings)
		for _, trip := range trips {
			name := trip.dataset()
			problem := ""
			if failure := failures[name] + failures[name+"_copy"] + failures[name+"_back"]; failure == "" {
				problem = table.difference(db, filepath.Join(dir, name+"_back.parquet"), trip)
			} else if refusals[name]++; !table.isNamedIn(failure) {
				problem = "the failure names no column with one of its values: " + failure
			}
			if problem != "" {
				t.Errorf("seed %d, %s: %s", seed, name, problem)
			}
		}
	}
	t.Log("tables refused:", refusals)
	for name, refused := range refusals {
		if refused > *valueSeeds/2 {
			t.Errorf("%s refused %d of %d tables", name, refused, *valueSeeds)
		}
	}
}

func projectOfTrips(t *testing.T, table valueTable, trips []trip, connections string, seed uint64) string {
	files := map[string]string{"table.sql": table.asQuery()}
	yaml := "connections: " + connections + "\ndatasets:\n  origin: {path: origin.parquet, sql: SELECT 1}\n"
	for _, trip := range trips {
		name := trip.dataset()
		if trip.save != nil {
			files[trip.name] = trip.save(table)
			yaml += fmt.Sprintf("  %s: {%s, %s}\n", name, trip.settings, table.textSchema())
		} else {
			yaml += fmt.Sprintf("  %s: {%s, sql_file: table.sql}\n", name, trip.settings)
		}
		read := name
		if trip.connection != "" {
			read += "_copy"
			copied := strings.Replace(trip.settings, "_inside_", "_copy_", 1)
			yaml += fmt.Sprintf("  %s: {%s, sql: SELECT * FROM %s}\n", read, copied, name)
		}
		yaml += fmt.Sprintf("  %s_back: {path: %[1]s_back.parquet, sql: 'SELECT COLUMNS(*)::VARCHAR FROM %s'}\n", name, read)
	}
	dir := projectWith(t, strings.ReplaceAll(yaml, "${SEED}", fmt.Sprint(seed)))
	for name, content := range files {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(content), 0o666); err != nil {
			t.Fatal(err)
		}
	}
	return dir
}

// buildForFailures returns the error of each dataset that failed.
func buildForFailures(t *testing.T, dir string, settings []string) map[string]string {
	var complaints strings.Builder
	command := exec.Command("partita", "build", "--json", "-C", dir)
	command.Env, command.Stderr = append(os.Environ(), settings...), &complaints
	out, _ := command.Output()
	var answer struct {
		Failures []struct{ Dataset, Error string }
	}
	if err := json.Unmarshal(out, &answer); err != nil || command.ProcessState.ExitCode() > 1 {
		t.Fatalf("exit %d: %s%s", command.ProcessState.ExitCode(), out, &complaints)
	}
	failures := map[string]string{}
	for _, failure := range answer.Failures {
		failures[failure.Dataset] = failure.Error
	}
	return failures
}

func (t valueTable) isNamedIn(failure string) bool {
	words := strings.Fields(strings.NewReplacer(`"`, " ", "'", " ", ",", " ", ";", " ").Replace(failure))
	for i := range len(words) - 1 {
		words = append(words, words[i]+" "+words[i+1]) // a date with a time
	}
	return slices.ContainsFunc(t.columns, func(c valueColumn) bool {
		return slices.Contains(words, c.header) && slices.ContainsFunc(c.values, func(value *string) bool {
			return value != nil && slices.ContainsFunc(words, func(word string) bool { return c.same(*value, word) })
		})
	})
}

// difference describes the first value of a Parquet file of texts that is not the table's.
func (t valueTable) difference(db *sql.DB, file string, through trip) string {
	for _, c := range t.columns {
		var list string
		query := fmt.Sprintf("SELECT to_json(list(%s ORDER BY id::INTEGER))::VARCHAR FROM %s", c.header, duck.Text(file))
		if err := db.QueryRow(query).Scan(&list); err != nil {
			return err.Error()
		}
		var got []*string
		if err := json.Unmarshal([]byte(list), &got); err != nil || len(got) != t.rows {
			return fmt.Sprintf("%s came back as %s, want %d rows", c.header, list, t.rows)
		}
		for row, want := range c.values {
			if want != nil && *want == "" && got[row] == nil && through.save != nil && !strings.HasSuffix(through.name, "json") {
				continue // in other programs' delimited text, an empty field is null
			}
			if (want == nil) != (got[row] == nil) || (want != nil && !c.same(*want, *got[row])) {
				return fmt.Sprintf("%s of row %d went as %s, and came back as %s", c.header, row, quoted(want), quoted(got[row]))
			}
		}
	}
	return ""
}

func quoted(value *string) string {
	if value == nil {
		return "null"
	}
	return fmt.Sprintf("%q", *value)
}
