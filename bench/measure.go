package main

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"
)

const (
	repeats = 5
	// A contender slower than this is timed once.
	slow = 20 * time.Second
	now  = " --now 2025-01-01T00:00:00Z --json"
)

// contender is a shell command, with the check of its output and an untimed command to run before it.
type contender struct {
	name, command, before string
	right                 func(out []byte) bool
}

type figure struct {
	seconds, megabytes float64
}

// partita is the command that runs the binary on a project, at a fixed time and for JSON.
func partita(dir, words string) string { return "$P -C " + dir + " " + words + now }

func shell(command string) []byte {
	var out bytes.Buffer
	shellInto(&out, command)
	return out.Bytes()
}

func shellInto(out io.Writer, command string) {
	var complaints bytes.Buffer
	cmd := exec.Command("sh", "-c", command)
	cmd.Stdout, cmd.Stderr = out, &complaints
	if err := cmd.Run(); err != nil {
		log.Fatalf("%.200s: %v\n%s", command, err, &complaints)
	}
}

// measure prints and returns the median time and the peak memory of each contender, run in turns.
// Each answer is checked first. The runs that count drop their output, so that holding it is not timed,
// but a slow contender's checked run is its only one.
func measure(contenders ...contender) []figure {
	runs := make([][]figure, len(contenders))
	isSlow := make([]bool, len(contenders))
	for i, c := range contenders {
		var out bytes.Buffer
		checked := c.time(&out)
		if !c.right(out.Bytes()) {
			log.Fatalf("%s gave a wrong answer to: %s\n%.600s", c.name, c.command, &out)
		}
		isSlow[i] = checked.seconds > slow.Seconds()
		if isSlow[i] {
			runs[i] = []figure{checked}
		}
	}
	for range repeats {
		for i, c := range contenders {
			if !isSlow[i] {
				runs[i] = append(runs[i], c.time(io.Discard))
			}
		}
	}
	figures := make([]figure, len(contenders))
	for i, c := range contenders {
		figures[i] = summarise(runs[i])
		fmt.Printf("  %-12s %8.3f s %7.0f MB\n", c.name, figures[i].seconds, figures[i].megabytes)
	}
	return figures
}

// time runs a contender once. GNU time measures the memory, because a child of this process would inherit its peak.
func (c contender) time(out io.Writer) figure {
	shell(c.before)
	began := time.Now()
	shellInto(out, "exec env time -f %M -o peak "+c.command)
	seconds := time.Since(began).Seconds()
	peak, err := os.ReadFile("peak")
	check(err)
	kilobytes, err := strconv.ParseFloat(strings.TrimSpace(string(peak)), 64)
	check(err)
	return figure{seconds, kilobytes / 1024}
}

// summarise returns the median time and the most memory.
func summarise(runs []figure) figure {
	slices.SortFunc(runs, func(a, b figure) int { return cmp.Compare(a.seconds, b.seconds) })
	summary := runs[len(runs)/2]
	for _, run := range runs {
		summary.megabytes = max(summary.megabytes, run.megabytes)
	}
	return summary
}

// within prints a ratio beside its target, and reports whether it is met.
func within(what string, ratio, most float64) bool {
	fmt.Printf("  %s: %.4f, target at most %.3g\n", what, ratio, most)
	return ratio <= most
}

func write(path, text string) {
	check(os.MkdirAll(filepath.Dir(path), 0o777))
	check(os.WriteFile(path, []byte(text), 0o666))
}

// counts checks how many partitions an answer has under a key, over all datasets.
func counts(key string, want int) func([]byte) bool {
	return func(out []byte) bool {
		var answer map[string]json.RawMessage
		var sets map[string]struct{ Count int }
		check(json.Unmarshal(out, &answer))
		check(json.Unmarshal(answer[key], &sets))
		total := 0
		for _, set := range sets {
			total += set.Count
		}
		return total == want
	}
}

func says(text string, times int) func([]byte) bool {
	return func(out []byte) bool { return bytes.Count(out, []byte(text)) == times }
}
