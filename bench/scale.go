package main

import (
	"fmt"
	"slices"
	"strings"
	"time"
)

// sized sets up one size of a case in a folder, and returns the command to time there and its check.
type sized func(dir string, n int) (command string, right func([]byte) bool)

// grows compares a case at two sizes, in time and in memory.
func grows(small, large int, most float64, setUp sized) func() bool {
	return func() bool {
		f := atSizes(small, large, setUp)
		inTime := within("time", f[1].seconds/f[0].seconds, most)
		return within("memory", f[1].megabytes/f[0].megabytes, 12) && inTime
	}
}

func atSizes(small, large int, setUp sized) []figure {
	var contenders []contender
	for _, n := range []int{small, large} {
		dir := fmt.Sprint(n)
		command, right := setUp(dir, n)
		contenders = append(contenders, contender{dir, command, "", right})
	}
	return measure(contenders...)
}

func hour(back int) string {
	return newYear.Add(time.Duration(-back) * time.Hour).Format("2006-01-02-15")
}

func values(prefix string, n int) string {
	names := make([]string, n)
	for i := range names {
		names[i] = fmt.Sprint(prefix, i)
	}
	return "[" + strings.Join(names, ", ") + "]"
}

func markAll(dir string, specs []string) {
	for chunk := range slices.Chunk(specs, 2500) { // an argument may be 128 KB long
		shell(partita(dir, "mark raw '"+strings.Join(chunk, ",")+"'"))
	}
}

// chain is a source and ten datasets, each of which reads two periods of the one before.
func chain(settings, step string) string {
	text, above := "datasets:\n  raw: {"+settings+"}\n", "raw"
	for i := range 10 {
		text += fmt.Sprintf("  d%d: {%s, run: 'true', inputs: {%s: {time: {from: %s}}}}\n", i, settings, above, step)
		above = fmt.Sprint("d", i)
	}
	return text
}

// builtHours makes a ledger with n built partitions.
func builtHours(dir string, n int) {
	write(dir+"/partita.yaml", "start: "+hour(n)+`
datasets:
  raw: {grain: hour}
  out: {grain: hour, batch: 100, run: 'true', inputs: {raw: {time: {from: 6h}}}}
`)
	shell(partita(dir, "mark raw '*'") + " && " + partita(dir, "build"))
}

var scaleWorkloads = []workload{
	{"history", func() bool {
		f := atSizes(31, 3653, func(dir string, days int) (string, func([]byte) bool) {
			write(dir+"/partita.yaml", "timezone: Europe/Berlin\nstart: "+hour(24*days)+"\n"+layers{50, 20}.datasets("grain: hour, run: 'true'", "h"))
			// The clock skips an hour each spring, and now is 01:00 in Berlin.
			return partita(dir, "plan"), counts("build", 1000*(24*days+1-days/365))
		})
		inTime := within("time", f[1].seconds/f[0].seconds, 1.5)
		return within("peak MB", f[1].megabytes, 150) && inTime
	}},
	{"keys", grows(1000, 10_000, 11, func(dir string, n int) (string, func([]byte) bool) {
		write(dir+"/partita.yaml", "start: 2021-01-01\n"+layers{10, 1}.datasets("grain: day, run: 'true', keys: {k: "+values("k", n)+"}", "d"))
		return partita(dir, "plan"), counts("build", 10*1461*n)
	})},
	{"schedule", grows(31, 3653, 2, func(dir string, days int) (string, func([]byte) bool) {
		write(dir+"/partita.yaml", "timezone: Europe/Berlin\nstart: "+hour(24*days)+`
datasets:
  windowed: {schedule: '*/5 * * * *', data_window: {}, run: 'true'}
  hourly: {schedule: '*/5 * * * *', data_window: {amount: 1h}, run: 'true', inputs: [windowed]}
  by_run: {schedule: '*/5 * * * *', run: 'true', inputs: [hourly]}
`)
		return partita(dir, "plan"), counts("build", 3*12*(24*days+1-days/365)+1)
	})},
	{"holes", grows(10_000, 100_000, 12, func(dir string, n int) (string, func([]byte) bool) {
		minute := func(back int) string {
			return newYear.Add(time.Duration(-back) * time.Minute).Format("2006-01-02-15-04")
		}
		write(dir+"/partita.yaml", "start: "+minute(20*n)+"\n"+chain("grain: 1min", "1min"))
		var specs []string
		for i := n; i > 0; i-- {
			specs = append(specs, minute(20*i-1)+"/"+minute(20*i-19))
		}
		markAll(dir, specs)
		return partita(dir, "plan"), counts("blocked", 65*n) // each hole widens from 2 partitions to 11
	})},
	{"keyholes", grows(1000, 10_000, 12, func(dir string, n int) (string, func([]byte) bool) {
		const hours = 20_000
		write(dir+"/partita.yaml", "start: "+hour(hours)+"\nx-keys: &keys {k: "+values("k", n)+"}\n"+chain("grain: hour, keys: *keys", "1h"))
		var specs []string
		for k := range n {
			specs = append(specs, fmt.Sprintf("%s/%s|k%d", hour(hours), hour(k+101), k), fmt.Sprintf("%s/%s|k%d", hour(k+99), hour(1), k))
		}
		markAll(dir, specs)
		return partita(dir, "plan"), counts("blocked", 65*n)
	})},
	{"threekeys", grows(10_000, 100_000, 12, func(dir string, n int) (string, func([]byte) bool) {
		a, b, c := "a: "+values("a", n/1000), "b: "+values("b", 50), "c: "+values("c", 20)
		write(dir+"/partita.yaml", fmt.Sprintf(`start: 2024-01-01
datasets:
  abc: {grain: day, run: 'true', keys: {%s, %s, %s}}
  ca: {grain: day, run: 'true', keys: {%[3]s, %[1]s}, inputs: [abc]}
  b: {grain: month, run: 'true', keys: {%[2]s}, inputs: [abc, ca]}
`, a, b, c))
		return partita(dir, "plan"), counts("build", 366*n+366*n/50+12*50)
	})},
	{"datasets", grows(1000, 10_000, 12, func(dir string, n int) (string, func([]byte) bool) {
		write(dir+"/partita.yaml", "start: 2024-01-01\n"+layers{n / 20, 20}.datasets("grain: day, run: 'true'", "d"))
		return partita(dir, "plan"), counts("build", 366*n)
	})},
	{"self", grows(20_000, 200_000, 12, func(dir string, n int) (string, func([]byte) bool) {
		write(dir+"/partita.yaml", "start: "+hour(n)+"\ndatasets:\n  raw: {grain: hour}\n  total: {grain: hour, run: 'true', inputs: {raw: {}, total: {time: previous}}}\n")
		markAll(dir, []string{hour(n) + "/" + hour(n/2+1), hour(n/2-1) + "/" + hour(1)})
		return partita(dir, "plan total "+hour(1)), counts("blocked", n/2)
	})},
	{"cycle", grows(31*24, 3653*24, 2, func(dir string, n int) (string, func([]byte) bool) {
		write(dir+"/partita.yaml", "start: "+hour(n)+`
datasets:
  raw: {grain: hour}
  features: {grain: hour, run: 'true', inputs: {raw: {}, scores: {time: previous}}}
  model: {grain: hour, run: 'true', inputs: [features]}
  scores: {grain: hour, run: 'true', inputs: [model]}
`)
		// The last hour needs all before it, and half of those are blocked by one that is absent.
		markAll(dir, []string{hour(n) + "/" + hour(n/2+1), hour(n/2-1) + "/" + hour(1)})
		return partita(dir, "plan scores "+hour(1)), counts("blocked", 3*n/2)
	})},
	{"ledger", grows(100_000, 1_000_000, 12, func(dir string, n int) (string, func([]byte) bool) {
		builtHours(dir, n)
		return partita(dir, "plan"), counts("build", 0)
	})},
	{"late", grows(10_000, 1_000_000, 2, func(dir string, n int) (string, func([]byte) bool) {
		builtHours(dir, n)
		return "sh -c '" + partita(dir, "mark raw "+hour(500)) + " > /dev/null && " + partita(dir, "plan") + "'", counts("build", 7)
	})},
}
