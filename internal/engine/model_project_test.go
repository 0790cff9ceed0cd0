package engine

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
)

// The model's projects count days from 0, which is January 1st, 2024.

// The datasets of every model project, by position. Jobs follow them.
const (
	raw = iota
	extra
	both
	firstJob
)

const (
	jobCount = 4
	noTime   = -1
	anyCount = 1000 // allow_missing: true
)

var (
	allKeys  = []string{"x", "y", "z"}
	dayRules = []string{
		"overlap", "overlap", "overlap", "{from: 2d}", "{from: 1d, to: 1d}", "{to: 1d after}", "{from: start}", "as_of", "latest", "all",
	}
	timelessRules = []string{"{from: 2d}", "{from: start}", "as_of", "latest", "all"}
)

// design is one version of a project. A dataset keeps its position through every edit.
type design []dataset

type dataset struct {
	name      string
	keys      []string // nil for none
	start     int
	retention int // in days, or 0
	refuses   int // its check fails the multiples of this; with 0 it has none

	// Of a source.
	discover, inFile bool

	// Of the composite, whose member extra serves only some keys from some day on.
	extraKeys  []string
	extraStart int

	// Of a job.
	inputs                             []input
	version, modulus                   int
	timeless, direct, protect, forward bool
}

type input struct {
	alias  string // "" to go by the dataset's name
	from   int
	rule   string
	allow  int
	ignore bool
}

func pick[T any](r *rand.Rand, choices ...T) T { return choices[r.IntN(len(choices))] }

func oneIn(r *rand.Rand, n int) bool { return r.IntN(n) == 0 }

func someKeys(r *rand.Rand) []string {
	return pick(r, []string{"x", "y"}, []string{"x", "y"}, []string{"x"}, []string{"y", "z"}, allKeys)
}

func newDesign(r *rand.Rand) design {
	p := design{
		raw:   {name: "raw", keys: someKeys(r), discover: oneIn(r, 3), retention: pick(r, 0, 0, 4)},
		extra: {name: "extra", inFile: oneIn(r, 2)},
		both:  {name: "both", keys: pick(r, allKeys, allKeys[:2]), extraKeys: []string{"y"}, extraStart: r.IntN(3)},
	}
	for i := firstJob; i < firstJob+jobCount; i++ {
		d := dataset{
			name: fmt.Sprint("job", i), modulus: pick(r, 3, 1_000_003), retention: pick(r, 0, 0, 0, 4),
			timeless: oneIn(r, 7), direct: oneIn(r, 5), protect: oneIn(r, 9), forward: oneIn(r, 9),
		}
		if oneIn(r, 2) {
			d.keys = someKeys(r)
		}
		p = append(p, d)
		p[i].inputs = append(p[i].inputs, p.newInput(r, i, i-1-r.IntN(2), ""))
		if from := r.IntN(i + 1); !oneIn(r, 3) && (from < i || !d.timeless) {
			p[i].inputs = append(p[i].inputs, p.newInput(r, i, from, "second"))
		}
	}
	return p
}

func (p design) newInput(r *rand.Rand, reader, from int, alias string) input {
	in := input{alias: alias, from: from, allow: pick(r, 0, 0, 1, anyCount, anyCount), ignore: oneIn(r, 8)}
	switch {
	case from == reader:
		in.rule = "previous"
	case p[from].timeless:
	case p[reader].timeless:
		in.rule = pick(r, timelessRules...)
	default:
		in.rule = pick(r, dayRules...)
	}
	return in
}

func (p design) clone() design {
	c := slices.Clone(p)
	for i := range c {
		c[i].inputs = slices.Clone(c[i].inputs)
	}
	return c
}

func (p design) aliasOf(in input) string {
	if in.alias == "" {
		return p[in.from].name
	}
	return in.alias
}

// rules is all that decides what a job reads, whatever its inputs are called.
func (d dataset) rules() (text string) {
	for _, in := range d.inputs {
		text += fmt.Sprint(in.from, " ", in.rule, ";")
	}
	return text
}

func date(day int) string { return fmt.Sprintf("2024-01-%02d", day+1) }

func list(values []string) string { return "[" + strings.Join(values, ", ") + "]" }

// placeOf returns a dataset's location, given the folder that it has been moved to.
func (d dataset) placeOf(folder string) string {
	place := folder
	if d.inFile {
		return place + ".csv"
	}
	if d.keys != nil {
		place += "/{k}"
	}
	if !d.timeless {
		place += "/{date}"
	}
	return place + "/data"
}

func (p design) yaml(folders []string) string {
	text := "datasets:\n"
	for i, d := range p {
		var settings []string
		add := func(wanted bool, format string, args ...any) {
			if wanted {
				settings = append(settings, fmt.Sprintf(format, args...))
			}
		}
		add(!d.timeless, "grain: day, start: %s", date(d.start))
		add(d.retention > 0 && !d.timeless, "retention: %dd", d.retention)
		add(d.discover, "keys: {k: discover}")
		add(d.keys != nil && !d.discover, "keys: {k: %s}", list(d.keys))
		add(d.inFile, "file: %s, time_column: day", d.placeOf(folders[i]))
		add(!d.inFile && i != both, "path: '%s'", d.placeOf(folders[i]))
		add(i == both, "members: {%s: {}, %s: {start: %s, where: {k: %s}}}", p[raw].name, p[extra].name, date(d.extraStart), list(d.extraKeys))
		if i >= firstJob {
			add(true, "run: 'job %d $PARTITA_INPUT_%s', inputs: {%s}", d.version, strings.ToUpper(p.aliasOf(d.inputs[0])), p.inputsText(d))
		}
		add(d.refuses > 0, "checks: [{run: 'refuse %d'}]", d.refuses)
		add(d.direct, "writes: direct")
		add(d.protect, "protect: true")
		add(d.forward, "on_job_change: forward")
		text += fmt.Sprintf("  %s: {%s}\n", d.name, strings.Join(settings, ", "))
	}
	return text
}

func (p design) inputsText(d dataset) string {
	var entries []string
	for _, in := range d.inputs {
		entry := fmt.Sprintf("%s: {dataset: %s, allow_missing: %s", p.aliasOf(in), p[in.from].name,
			strings.Replace(fmt.Sprint(in.allow), fmt.Sprint(anyCount), "true", 1))
		if in.rule != "" {
			entry += ", time: " + in.rule
		}
		if in.ignore {
			entry += ", on_change: ignore"
		}
		entries = append(entries, entry+"}")
	}
	return strings.Join(entries, ", ")
}
