package main

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"strings"
)

// This workload sets Partita beside the tools that data engineers use, on one pipeline in a DuckDB file.
// Each tool has a folder, and in it a file of its own with the same events.

var pipelineWorkloads = []workload{{"pipeline", pipeline}}

const (
	firstDay     = "2022-01-01"
	lastDay      = "2024-12-30" // that is built
	lateDay      = "2023-06-15"
	afterLateDay = "2023-06-16"
	newDay       = "2024-12-31"
	afterNewDay  = "2025-01-01"

	builtDays    = 1095
	eventsPerDay = 1000
	shops        = 50
)

// tool is how one contender runs the pipeline. Its commands start in its folder.
type tool struct {
	name string
	// schema is where its tables are.
	schema string
	// forget removes its state, warm fills its caches, and neither is timed.
	forget, warm string
	// build makes every day, late puts lateDay right, and todo says what is to be done.
	build, late, todo string
	// saysNewDay checks what todo prints.
	saysNewDay func([]byte) bool
}

// model sums the events, or else joins two models of the layer above.
type model struct {
	name   string
	inputs []string
	// query has a %s for each input.
	query string
}

func pipelineModels() (models []model) {
	const depth, width = 4, 5
	for layer := range depth {
		for column := range width {
			m := model{name: fmt.Sprintf("m%d_%d", layer, column)}
			if layer == 0 {
				m.inputs = []string{"events"}
				m.query = fmt.Sprintf("select day, shop, sum(amount * %d)::bigint as amount from %%s group by all", column+1)
			} else {
				m.inputs = []string{fmt.Sprintf("m%d_%d", layer-1, column), fmt.Sprintf("m%d_%d", layer-1, (column+1)%width)}
				m.query = "select a.day, a.shop, a.amount + b.amount as amount from %s a join %s b on a.day = b.day and a.shop = b.shop"
			}
			models = append(models, m)
		}
	}
	return models
}

// sql spells the model's query, given how a tool spells an input.
func (m model) sql(spell func(input string) string) string {
	var tables []any
	for _, input := range m.inputs {
		tables = append(tables, spell(input))
	}
	return fmt.Sprintf(m.query, tables...)
}

func asItIs(name string) string { return name }

func pipeline() bool {
	check(os.Unsetenv("PYTHONDONTWRITEBYTECODE")) // without their compiled modules, the peers would start far more slowly
	models := pipelineModels()
	tools := []tool{partitaTool(models), dagsterTool(models), sqlmeshTool(models), dbtTool(models)}
	writePipelineSQL(models, tools)
	shell(runSQL("events.duckdb", "events.sql"))
	step := func(what string, timesFaster float64, of func(tool) contender) bool {
		fmt.Printf(" %s\n", what)
		var contenders []contender
		for _, t := range tools {
			c := of(t)
			c.name, c.command = t.name, "env -C "+t.name+" "+c.command
			contenders = append(contenders, c)
		}
		figures := measure(contenders...)
		met := true
		for i := 1; i < len(tools); i++ {
			ratio := figures[i].seconds / figures[0].seconds
			fmt.Printf("  %.1f times as fast as %s, target at least %g\n", ratio, tools[i].name, timesFaster)
			met = met && ratio >= timesFaster
		}
		return met
	}
	builds := step("build from nothing", 3, func(t tool) contender {
		afresh := fmt.Sprintf("cd %s && rm -f db.duckdb && cp ../events.duckdb db.duckdb && %s && %s", t.name, t.forget, t.warm)
		return contender{command: t.build, before: afresh, right: t.hasRightTables}
	})
	mends := step("put one late day right", 10, func(t tool) contender {
		return contender{command: t.late, before: runSQL(t.database(), "late.sql"), right: t.hasRightTables}
	})
	plans := step("what is to be done, once a new day is loaded", 20, func(t tool) contender {
		return contender{command: t.todo, before: runSQL(t.database(), "new.sql"), right: t.saysNewDay}
	})
	return builds && mends && plans
}

func (t tool) database() string { return t.name + "/db.duckdb" }

func (t tool) hasRightTables([]byte) bool {
	return string(shell(runSQL(t.database(), t.name+"/wrong_rows.sql"))) == "[(0,)]\n"
}

// writePipelineSQL writes what loads the events, and what counts the rows by which a tool's tables differ from the models' queries.
func writePipelineSQL(models []model, tools []tool) {
	events := func(first string, days int) string {
		return fmt.Sprintf("select date '%s' + (i // %d)::int as day, 'shop' || i %% %d as shop, i %% 977 as amount from range(%d) t(i)",
			first, eventsPerDay, shops, days*eventsPerDay)
	}
	write("events.sql", "create table events as "+events(firstDay, builtDays))
	write("late.sql", fmt.Sprintf("insert into events values ('%s', 'shop7', 5)", lateDay))
	write("new.sql", "insert into events "+events(newDay, 1))
	for _, t := range tools {
		var expected, differences []string
		for _, m := range models {
			expected = append(expected, fmt.Sprintf("%s as materialized (%s)", m.name, m.sql(asItIs)))
			built := fmt.Sprintf("select day, shop, amount from db.%s.%s", t.schema, m.name)
			differences = append(differences,
				fmt.Sprintf("(from %s except all %s)", m.name, built), fmt.Sprintf("(%s except all from %s)", built, m.name))
		}
		write(t.name+"/wrong_rows.sql",
			fmt.Sprintf("with %s select count(*) from (%s)", strings.Join(expected, ", "), strings.Join(differences, " union all ")))
	}
}

// runSQL is a command that runs a file of SQL on a database, and prints its rows.
func runSQL(database, file string) string {
	const script = `import duckdb, sys; db = duckdb.connect(sys.argv[1]); db.execute("set enable_progress_bar = false"); ` +
		`print(db.execute(open(sys.argv[2]).read()).fetchall())`
	return fmt.Sprintf(`"$DAGSTER_BIN/python" -c '%s' %s %s`, script, database, file)
}

// install gives a peer a Python environment, which is kept, and names its programs' folder in the variable NAME_BIN.
func install(name string, requirements ...string) {
	home, err := os.UserHomeDir()
	check(err)
	environment := filepath.Join(cmp.Or(os.Getenv("PARTITA_TOOLS"), filepath.Join(home, ".cache", "partita-tools")), name)
	variable := strings.ToUpper(name) + "_BIN"
	check(os.Setenv(variable, filepath.Join(environment, "bin")))
	shell(fmt.Sprintf(`test -x "$%s/pip" || python3 -m venv "$%[1]s/.."`, variable))
	shell(fmt.Sprintf(`"$%s/pip" install -q duckdb==2.0.1 %s`, variable, strings.Join(requirements, " ")))
}
