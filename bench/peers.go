package main

import (
	"cmp"
	"fmt"
	"os"
	"strings"
	"time"
)

var newYear = time.Date(2025, 1, 1, 0, 0, 0, 0, time.UTC)

var peerWorkloads = []workload{
	{"plan", func() bool {
		n := layers{10, 20}.writeForAll(1461)
		f := measure(
			contender{"partita", "$P plan" + now, "", counts("build", n)},
			contender{"ninja", "ninja -n", "", says("\n", n)},
			contender{"make", "make -rn", "", says("echo x", n)},
			contender{"Luigi", luigi + " plan", "", says(fmt.Sprintln(n), 1)})
		return within("to ninja", f[0].seconds/f[1].seconds, 1.0/120)
	}},
	{"noop", func() bool {
		layers{4, 5}.writeForAll(1461)
		shell("ninja -j2 && $P build -j2" + now)
		f := measure(
			contender{"partita", "$P build" + now, "", counts("built", 0)},
			contender{"ninja", "ninja", "", says("no work", 1)},
			contender{"make", "make -r", "", says("Nothing to be done", 1)},
			contender{"Luigi", luigi + " plan", "", func(out []byte) bool { return string(out) == "0\n" }})
		return within("to ninja", f[0].seconds/f[1].seconds, 0.5)
	}},
	{"tasks", func() bool {
		n := layers{3, 1}.writeForAll(365)
		const clean = "rm -rf n .ninja_log; mkdir -p n/d0_0 n/d1_0 n/d2_0"
		f := measure(
			contender{"partita", "$P build -j2" + now, "rm -rf out .partita", counts("built", n)},
			contender{"ninja", "ninja -j2", clean, says("\n", n)},
			contender{"make", "make -r -j2", clean, says("echo x", n)},
			contender{"Luigi", luigi + " build", clean, says(fmt.Sprintln(n), 1)})
		return within("to ninja", f[0].seconds/f[1].seconds, 2)
	}},
	{"status", func() bool {
		const hours = 43824
		for i := range hours {
			if i%100 != 50 {
				write(newYear.Add(time.Duration(i-hours)*time.Hour).Format("raw/dt=2006-01-02/hour=15/part")+"-0.csv", "x")
			}
		}
		write("partita.yaml", "start: 2020-01-02\ndatasets:\n  raw: {grain: hour, path: 'raw/dt={date}/hour={hour}'}\n")
		// Only a source that something reads needs a signature of each partition.
		write("read/partita.yaml", "start: 2020-01-02\ndatasets:\n  raw: {grain: hour, path: '../raw/dt={date}/hour={hour}'}\n  out: {grain: day, run: x, inputs: [raw]}\n")
		f := measure(
			contender{"partita", "$P status" + now, "rm -rf .partita", says(`"missing":{"count":438,`, 1)},
			contender{"find", `find raw -type f ! -name '[._]*' -printf '%h %s %T@\n'`, "", says("\n", hours-438)},
			contender{"one day", "$P status raw 2022-03-06" + now, "rm -rf .partita", says(`"fresh":{"count":24,`, 1)},
			contender{"with reader", partita("read", "status raw"), "rm -rf read/.partita", says(`"missing":{"count":438,`, 1)})
		fmt.Printf("  with a reader, to find: %.3f\n", f[3].seconds/f[1].seconds)
		return within("to find", f[0].seconds/f[1].seconds, 0.5)
	}},
}

// layers is a graph in which each dataset reads seven periods of the one above it, and one of that one's neighbour.
type layers struct{ depth, width int }

type input struct {
	name string
	back int
}

func (g layers) each(visit func(name string, inputs []input)) {
	for level := range g.depth {
		for column := range g.width {
			var inputs []input
			if level > 0 {
				inputs = append(inputs, input{fmt.Sprintf("d%d_%d", level-1, column), 6})
			}
			if level > 0 && g.width > 1 {
				inputs = append(inputs, input{fmt.Sprintf("d%d_%d", level-1, (column+1)%g.width), 0})
			}
			visit(fmt.Sprintf("d%d_%d", level, column), inputs)
		}
	}
}

// datasets writes the graph for Partita. In settings, NAME stands for the dataset's name.
func (g layers) datasets(settings, unit string) string {
	text := &strings.Builder{}
	g.each(func(name string, inputs []input) {
		fmt.Fprintf(text, "  %s: {%s, inputs: {", name, strings.ReplaceAll(settings, "NAME", name))
		for _, in := range inputs {
			fmt.Fprintf(text, "%s: {time: {from: %d%s}}, ", in.name, in.back, unit)
		}
		text.WriteString("}}\n")
	})
	return "datasets:\n" + text.String()
}

// writeForAll writes the same daily graph for each contender, and returns its number of tasks.
func (g layers) writeForAll(days int) int {
	date := func(day int) string { return newYear.AddDate(0, 0, day-days).Format(time.DateOnly) }
	write("partita.yaml", "start: "+date(0)+"\n"+g.datasets(`grain: day, path: 'out/NAME/{date}.txt', run: 'echo x > "$PARTITA_OUT"'`, "d"))
	ninja, rules, all, python := &strings.Builder{}, &strings.Builder{}, &strings.Builder{}, &strings.Builder{}
	g.each(func(name string, inputs []input) {
		fmt.Fprintf(python, "%q: {", name)
		for _, in := range inputs {
			fmt.Fprintf(python, "%q: %d, ", in.name, in.back)
		}
		python.WriteString("},\n")
		for day := range days {
			file, reads := "n/"+name+"/"+date(day)+".txt", ""
			for _, in := range inputs {
				for read := max(day-in.back, 0); read <= day; read++ {
					reads += " n/" + in.name + "/" + date(read) + ".txt"
				}
			}
			fmt.Fprintf(ninja, "build %s: r%s\n", file, reads)
			fmt.Fprintf(rules, "%s:%s\n\techo x > $@\n", file, reads)
			all.WriteString(" " + file)
		}
	})
	write("build.ninja", "rule r\n  command = echo x > $out\n"+ninja.String())
	write("Makefile", "all:"+all.String()+"\n"+rules.String())
	write("flow.py", fmt.Sprintf(luigiFlow, python, days))
	return g.depth * g.width * days
}

var luigi = cmp.Or(os.Getenv("LUIGI_PYTHON"), "python3") + " flow.py"

// Luigi has no dry run. Its plan here is the walk of requires() and complete() that its
// worker makes, without the cost of its scheduler.
const luigiFlow = `import datetime, glob, multiprocessing, subprocess, sys
import luigi

GRAPH = {%s}
DAYS = %d

class Day(luigi.Task):
    name = luigi.Parameter()
    day = luigi.IntParameter()

    def requires(self):
        return [Day(name, day) for name, back in GRAPH[self.name].items() for day in range(max(self.day - back, 0), self.day + 1)]

    def output(self):
        return luigi.LocalTarget(f"n/{self.name}/{datetime.date(2025, 1, 1) + datetime.timedelta(self.day - DAYS)}.txt")

    def run(self):
        subprocess.run(f"echo x > {self.output().path}", shell=True, check=True)

targets = [Day(name, day) for name in GRAPH for day in range(DAYS)]
if sys.argv[1] == "build":
    multiprocessing.set_start_method("fork", force=True)
    luigi.build(targets, workers=2, local_scheduler=True, log_level="ERROR")
    print(len(glob.glob("n/*/*.txt")))
else:
    seen, pending = set(targets), 0
    while targets:
        task = targets.pop()
        if not task.complete():
            pending += 1
            fresh = [t for t in task.requires() if t not in seen]
            seen.update(fresh)
            targets += fresh
    print(pending)
`
