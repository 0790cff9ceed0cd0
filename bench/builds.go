package main

import (
	"cmp"
	"database/sql"
	"fmt"
	"log"
	"os"
	"os/exec"
	"strings"
	"time"

	_ "github.com/duckdb/duckdb-go/v2"
	"go.yaml.in/yaml/v3"

	"github.com/partita-dev/partita/internal/project"
)

var buildWorkloads = []workload{{"flat", flat}, {"commits", commits}, {"sql", weather}, {"checks", checks}}

// flat compares the last fifth of a long build with its second.
func flat() bool {
	const tasks, fifth = 100_000, 20_000
	write("partita.yaml", "start: "+hour(tasks)+"\ndatasets:\n  out: {grain: hour, run: 'echo >> done'}\n")
	write("done", "")
	build := exec.Command("sh", "-c", "exec $P build -j2"+now)
	var out strings.Builder
	build.Stdout = &out
	check(build.Start())
	var rates, sizes []float64
	for last, size := time.Now(), 0.0; len(rates) < 5; time.Sleep(20 * time.Millisecond) {
		if resident := residentMegabytes(build.Process.Pid); resident > 0 {
			size = max(size, resident)
		} else if len(rates) < 4 {
			log.Fatal("the build ended early")
		}
		done, err := os.Stat("done")
		if check(err); done.Size() >= int64(len(rates)+1)*fifth {
			rates, sizes = append(rates, fifth/time.Since(last).Seconds()), append(sizes, size)
			last, size = time.Now(), 0
		}
	}
	if check(build.Wait()); !counts("built", tasks)([]byte(out.String())) {
		log.Fatalf("wrong answer: %s", &out)
	}
	fmt.Printf("  tasks a second in each fifth: %.0f\n  peak MB in each fifth: %.0f\n", rates, sizes)
	steady := within("time of the last to the second", rates[1]/rates[4], 1.2)
	return within("memory of the last to the second", sizes[4]/sizes[1], 1.2) && steady
}

func residentMegabytes(pid int) float64 {
	var total, resident int
	statm, _ := os.ReadFile(fmt.Sprintf("/proc/%d/statm", pid)) // gone once the process has ended
	_, _ = fmt.Sscan(string(statm), &total, &resident)
	return float64(resident*os.Getpagesize()) / (1 << 20)
}

// weather sets the example's build against its own queries, run one after another on one connection.
func weather() bool {
	shell("$P init --example weather")
	write("partita.yaml", weatherWith(func(string) []any { return nil }))
	p, err := project.Load(".", os.LookupEnv)
	check(err)
	began := time.Now()
	runDirectly(p)
	direct := time.Since(began).Seconds()
	fmt.Printf("  %-12s %8.3f s\n", "direct", direct)
	same := func(out []byte) bool {
		return counts("built", 3313)(out) && string(shell("cat out/report.csv")) == string(shell("cat direct/report.csv"))
	}
	f := measure(
		contender{"partita", "$P build --json", "rm -rf out .partita", same},
		contender{"partita -j1", "$P build -j1 --json", "rm -rf out .partita", same})
	return within("to direct", f[0].seconds/direct, 1.5)
}

// weatherWith returns the example's project, with other checks.
func weatherWith(checksOf func(dataset string) []any) string {
	var p map[string]any
	check(yaml.Unmarshal(shell("sed -E 's/^(start|end): ([0-9-]+)/\\1: \"\\2\"/' partita.yaml"), &p))
	for name, d := range p["datasets"].(map[string]any) {
		d.(map[string]any)["checks"] = checksOf(name)
	}
	text, err := yaml.Marshal(p)
	check(err)
	return string(text)
}

// checks sets the example's build with three built-in checks on every dataset against one with none.
func checks() bool {
	shell("$P init --example weather")
	write("none.yaml", weatherWith(func(string) []any { return nil }))
	write("three.yaml", weatherWith(func(dataset string) []any {
		period := cmp.Or(map[string]string{"weather": "time", "monthly": "month", "report": "month"}[dataset], "day")
		return []any{
			map[string]any{"not_null": period},
			map[string]any{"unique": []string{"airport", period}},
			map[string]any{"values": map[string]any{"airport": []string{"EWR", "JFK", "LGA"}}},
		}
	}))
	with := func(name string) contender {
		return contender{name, "$P build --json", "rm -rf out .partita; cp " + name + ".yaml partita.yaml", counts("built", 3313)}
	}
	f := measure(with("none"), with("three"))
	return within("three to none", f[1].seconds/f[0].seconds, 1.3)
}

func runDirectly(p *project.Project) {
	db, err := sql.Open("duckdb", "")
	check(err)
	db.SetMaxOpenConns(1)
	run := func(statement string) {
		_, err := db.Exec(statement)
		check(err)
	}
	run("set TimeZone = 'America/New_York'; create table readings as from read_csv('data/weather.csv')")
	check(os.Mkdir("direct", 0o777))
	task := func(dataset, airport string, start time.Time, input, rows string) {
		query := strings.NewReplacer("{{airport}}", "'"+airport+"'", "{{start}}", start.Format("'2006-01-02'::timestamptz")).Replace(p.Datasets[dataset].Job.SQL)
		run(fmt.Sprintf("copy (with %s as (%s) %s) to 'direct/%s-%s-%s.parquet'", input, rows, query, dataset, airport, start.Format(time.DateOnly)))
	}
	first, end := time.Date(2013, 1, 1, 0, 0, 0, 0, time.UTC), time.Date(2013, 12, 31, 0, 0, 0, 0, time.UTC)
	for _, airport := range []string{"EWR", "JFK", "LGA"} {
		for day := first; day.Before(end); day = day.AddDate(0, 0, 1) {
			next := day.AddDate(0, 0, 1)
			days := func(back int) string {
				var files []string
				for read := day; back >= 0 && !read.Before(first); read, back = read.AddDate(0, 0, -1), back-1 {
					files = append(files, "'direct/daily-"+airport+"-"+read.Format(time.DateOnly)+".parquet'")
				}
				return "from read_parquet([" + strings.Join(files, ", ") + "])"
			}
			task("daily", airport, day, "weather", fmt.Sprintf("from readings where airport = '%s' and time >= '%s' and time < '%s'", airport, day.Format(time.DateOnly), next.Format(time.DateOnly)))
			task("trend", airport, day, "daily", days(6))
			task("week_to_date", airport, day, "daily", days((int(day.Weekday())+6)%7))
			if next.Day() == 1 || next.Equal(end) {
				task("monthly", airport, day, "daily", days(day.Day()-1))
			}
		}
	}
	run("copy (with monthly as (from 'direct/monthly-*.parquet') " + p.Datasets["report"].Job.SQL + ") to 'direct/report.csv'")
	check(db.Close())
}
