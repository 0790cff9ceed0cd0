package engine

import (
	"cmp"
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
		"previous", "{last: 2}",
	}
	backRules     = []string{"previous", "previous", "{from: 1d, to: 1d}", "{from: 2d, to: 1d}", "overlap", "as_of"}
	timelessRules = []string{"{from: 2d}", "{from: start}", "as_of", "latest", "all"}
)

// design is one version of a project. A dataset keeps its position through every edit.
type design []dataset

type dataset struct {
	name      string
	keys      []string // nil for none
	start     int
	retention int   // in days, or 0
	skips     []int // the days that `expect` leaves out
	refuses   int   // its check fails the multiples of this; with 0 it has none

	// Of a source.
	discover, inFile bool

	// Of the composite, whose member extra serves only some keys from some day on.
	extraKeys  []string
	extraStart int

	// Of a job.
	inputs                             []input
	version, modulus                   int
	timeless, direct, protect, forward bool
	open                               bool
	refresh                            []int // in days
	madeBy                             int   // the job that writes it too, or 0
}

type input struct {
	alias  string // "" to go by the dataset's name
	from   int
	rule   string
	allow  int
	ignore bool
	noWait bool
}

func pick[T any](r *rand.Rand, choices ...T) T { return choices[r.IntN(len(choices))] }

func oneIn(r *rand.Rand, n int) bool { return r.IntN(n) == 0 }

func someKeys(r *rand.Rand) []string {
	return pick(r, []string{"x", "y"}, []string{"x", "y"}, []string{"x"}, []string{"y", "z"}, allKeys)
}

func newDesign(r *rand.Rand) design {
	p := design{
		raw:   {name: "raw", keys: someKeys(r), discover: oneIn(r, 3), retention: pick(r, 0, 0, 4), skips: someSkips(r)},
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
		if !d.timeless {
			d.open, d.skips = oneIn(r, 6), someSkips(r)
			d.refresh = pick(r, nil, nil, nil, nil, nil, []int{1}, []int{1, 3})
		}
		p = append(p, d)
		p[i].inputs = append(p[i].inputs, p.newInput(r, i, i-1-r.IntN(2), ""))
		if from := r.IntN(i + 1); !oneIn(r, 3) && (from < i || !d.timeless) {
			p[i].inputs = append(p[i].inputs, p.newInput(r, i, from, "second"))
		}
	}
	if oneIn(r, 2) {
		p = append(p, dataset{name: "other", madeBy: firstJob + r.IntN(jobCount), retention: pick(r, 0, 0, 4), direct: oneIn(r, 5)})
	}
	for range pick(r, 0, 1, 3) {
		p = p.withBackInput(r)
	}
	p.sync()
	return p
}

func someSkips(r *rand.Rand) []int { return pick(r, nil, nil, nil, nil, []int{2}, []int{3, 4}) }

// withBackInput lets a job read itself or a later dataset, unless a partition could then need itself.
func (p design) withBackInput(r *rand.Rand) design {
	reader := firstJob + r.IntN(jobCount)
	in := p.newInput(r, reader, reader+r.IntN(len(p)-reader), fmt.Sprint("back", len(p[reader].inputs)))
	in.rule = pick(r, backRules...)
	edited := p.clone()
	edited[reader].inputs = append(edited[reader].inputs, in)
	edited.sync()
	if edited[reader].timeless || edited[in.from].timeless || !edited.sound() {
		return p
	}
	return edited
}

// sync gives a second output its maker's settings.
func (p design) sync() {
	for i, own := range p {
		if own.madeBy != 0 {
			p[i] = p[own.madeBy]
			p[i].name, p[i].madeBy, p[i].refuses, p[i].direct = own.name, own.madeBy, own.refuses, own.direct
			p[i].retention = cmp.Or(own.retention, p[i].retention)
		}
	}
}

// sound reports whether every way round a cycle leads back in time.
func (p design) sound() bool {
	const anyTime = 99
	ahead := map[string]int{"previous": -1, "{from: 1d, to: 1d}": -1, "{from: 2d, to: 1d}": -1, "{to: 1d after}": 1, "latest": anyTime, "all": anyTime}
	var returns func(origin, at, days, steps int) bool
	returns = func(origin, at, days, steps int) bool {
		return steps > 0 && slices.ContainsFunc(p[at].inputs, func(in input) bool {
			lands := days + ahead[in.rule]
			if p[at].timeless {
				lands += anyTime
			}
			return in.from == origin && lands >= 0 || returns(origin, in.from, lands, steps-1)
		})
	}
	for i := range p {
		if returns(i, i, 0, jobCount+1) {
			return false
		}
	}
	return true
}

func (p design) newInput(r *rand.Rand, reader, from int, alias string) input {
	in := input{alias: alias, from: from, allow: pick(r, 0, 0, 1, anyCount, anyCount), ignore: oneIn(r, 8), noWait: oneIn(r, 3)}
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
		if d.madeBy != 0 {
			text += fmt.Sprintf("  %s: {%s}\n", d.name, p.otherOutputText(d, folders[i]))
			continue
		}
		add(!d.timeless, "grain: day, start: %s", date(d.start))
		add(d.skips != nil, "expect: {days: %s}", d.expectedDays())
		add(d.open, "open: true")
		add(d.refresh != nil, "refresh: %s", list(texts(d.refresh, "%dd")))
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

func texts(numbers []int, format string) (all []string) {
	for _, n := range numbers {
		all = append(all, fmt.Sprintf(format, n))
	}
	return all
}

func (d dataset) expectedDays() string {
	var days []int
	for day := range 31 {
		if !slices.Contains(d.skips, day) {
			days = append(days, day+1)
		}
	}
	return list(texts(days, "%d"))
}

func (p design) otherOutputText(d dataset, folder string) string {
	writes := map[bool]string{true: "direct", false: "staged"}[d.direct]
	text := fmt.Sprintf("made_by: %s, path: '%s', writes: %s", p[d.madeBy].name, d.placeOf(folder), writes)
	if d.retention > 0 && !d.timeless {
		text += fmt.Sprintf(", retention: %dd", d.retention)
	}
	if d.refuses > 0 {
		text += fmt.Sprintf(", checks: [{run: 'refuse %d'}]", d.refuses)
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
		if in.noWait {
			entry += ", wait: false"
		}
		entries = append(entries, entry+"}")
	}
	return strings.Join(entries, ", ")
}
