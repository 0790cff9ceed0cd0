package check

import (
	"fmt"
	"slices"
	"strings"
)

// Finding is a check that a partition did not pass. It is a plain value, which travels from workers as JSON.
type Finding struct {
	Dataset   string `json:"dataset"`
	Partition string `json:"partition"`
	Ordinal   int64  `json:"-"`
	Check     string `json:"check"`
	Number    int    `json:"number"`
	Where     string `json:"where"`
	Warning   bool   `json:"warning,omitempty"`
	// Broken is set when the check could not run, so that nothing is known of the data.
	Broken  bool   `json:"broken,omitempty"`
	Message string `json:"message,omitempty"`
	// Count is how many rows fail it, and Sample is a few of them.
	Count  int64   `json:"count,omitempty"`
	Sample *Sample `json:"sample,omitempty"`
	// Output is the end of what a command printed.
	Output string `json:"output,omitempty"`
	Fix    string `json:"fix,omitempty"`
}

// Sample is some rows as text. A nil cell is a null.
type Sample struct {
	Columns []string    `json:"columns"`
	Rows    [][]*string `json:"rows"`
}

// Report is what came of checking some adjacent partitions, but for the Rows checks, which JudgeSize settles.
type Report struct {
	// Rows has each partition's count if there is a Rows check, or Uncounted.
	Rows     []int64   `json:",omitempty"`
	Findings []Finding `json:",omitempty"`
}

// Uncounted stands for the count of a partition that could not be read.
const Uncounted = -1

// Failed returns a finding of the check.
func (c Check) Failed(format string, args ...any) Finding {
	return Finding{Check: c.Name, Number: c.Number, Where: c.Where, Warning: c.Warns, Message: fmt.Sprintf(format, args...)}
}

// CouldNotRun returns a finding of the check's own failure.
func (c Check) CouldNotRun(message, fix string) Finding {
	f := c.Failed("%s", message)
	f.Broken, f.Fix = true, fix
	return f
}

// FailedBy returns a finding of the rows that fail the check.
func (c Check) FailedBy(count int64, sample *Sample) Finding {
	rows, have := countRows(count), "have"
	if count == 1 {
		have = "has"
	}
	f := c.Failed("its query returned %s", rows)
	switch c.Kind {
	case NotNull:
		f = c.Failed("%s %s no %s", rows, have, c.Columns[0])
	case Values:
		f = c.Failed("%s %s a value of %s that is not listed", rows, have, c.Columns[0])
	case Unique:
		f = c.Failed("%s share their %s with another", rows, strings.Join(c.Columns, " and "))
	}
	f.Count, f.Sample = count, sample
	return f
}

// InOrder compares findings by the order in which their checks are written.
func InOrder(a, b Finding) int { return a.Number - b.Number }

// Stops reports whether the finding keeps its partition from being read.
func (f Finding) Stops() bool { return !f.Warning }

// AnyStops reports whether any finding does.
func AnyStops(findings []Finding) bool { return slices.ContainsFunc(findings, Finding.Stops) }

// Summary is the finding on one line. It has none of the failing rows, so it may go into an alert.
func (f Finding) Summary() string {
	message, _, _ := strings.Cut(f.Message, "\n")
	_, place, _ := strings.Cut(f.Check, " at ") // one with no name goes by its line
	switch {
	case !f.Broken:
		return fmt.Sprintf("the check %q failed: %s", f.Check, message)
	case strings.HasPrefix(f.Where, place+":"):
		return fmt.Sprintf("the check %q could not run: %s", f.Check, message)
	}
	return fmt.Sprintf("the check %q at %s could not run: %s", f.Check, f.Where, message)
}
