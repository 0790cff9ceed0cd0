package check

import (
	"fmt"
	"slices"
	"strconv"
)

// Size is the bounds of a Rows check. Either may be nil.
type Size struct {
	Min, Max *Bound
	// Of is how many earlier partitions give the median. It is 0 unless a bound is a percentage.
	Of int
}

// Bound is a number of rows, or a percentage of the median.
type Bound struct {
	Value   float64
	Percent bool
}

// JudgeSize returns what the Rows checks find of a count. earlier has the counts of accepted partitions, oldest first.
func (s Suite) JudgeSize(rows int64, earlier []int64) (findings []Finding) {
	for _, c := range s.Checks {
		recent := earlier[max(0, len(earlier)-c.Size.Of):]
		if least, words := c.Size.Min.limit(recent); words != "" && float64(rows) < least {
			findings = append(findings, c.Failed("it has %s, fewer than %s", countRows(rows), words))
		}
		if most, words := c.Size.Max.limit(recent); words != "" && float64(rows) > most {
			findings = append(findings, c.Failed("it has %s, more than %s", countRows(rows), words))
		}
	}
	return findings
}

// limit returns a bound in rows and in words. The words are "" where it does not apply.
func (b *Bound) limit(earlier []int64) (rows float64, words string) {
	switch {
	case b == nil || b.Percent && len(earlier) == 0:
		return 0, ""
	case !b.Percent:
		return b.Value, number(b.Value)
	}
	usual := median(earlier)
	what := fmt.Sprintf("the median of the %d partitions before it", len(earlier))
	if len(earlier) == 1 {
		what = "those of the partition before it"
	}
	return b.Value * usual / 100, fmt.Sprintf("%s%% of %s, %s", number(b.Value), number(usual), what)
}

func median(counts []int64) float64 {
	sorted := slices.Sorted(slices.Values(counts))
	return float64(sorted[(len(sorted)-1)/2]+sorted[len(sorted)/2]) / 2
}

func number(n float64) string { return strconv.FormatFloat(n, 'f', -1, 64) }

// countRows puts a number of rows into words.
func countRows(n int64) string {
	if n == 1 {
		return "1 row"
	}
	return fmt.Sprint(n, " rows")
}
