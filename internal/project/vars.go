package project

import (
	"maps"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/partita-dev/partita/internal/lazy"
	"github.com/partita-dev/partita/internal/secret"
	"github.com/partita-dev/partita/internal/sqlscan"
	"github.com/partita-dev/partita/internal/store/table"
)

// Vars has values by their names, in lower case. Datasets share them, so they are never changed.
type Vars map[string]string

// Get finds a value by its name in any letter case.
func (v Vars) Get(name string) (string, bool) {
	value, ok := v[strings.ToLower(name)]
	return value, ok
}

func (v Vars) with(more Vars) Vars {
	if len(more) == 0 {
		return v
	}
	all := Vars{}
	maps.Copy(all, v)
	maps.Copy(all, more)
	return all
}

var (
	timeMacros   = []string{"dstart", "dend", "start", "end"}
	variableName = lazy.Regexp(`^[A-Za-z_]\w*$`)
)

// readVars reads one `vars`.
func (r reader) readVars(f field) Vars {
	vars := Vars{}
	for _, entry := range r.atMost(maxVariables, "vars", r.entriesOf(f)) {
		name := strings.ToLower(entry.name())
		switch _, twice := vars[name]; {
		case !variableName().MatchString(name):
			r.failf(entry.key, "use letters, digits and _", "%q cannot be a var's name", entry.name())
		case slices.Contains(timeMacros, name):
			r.failf(entry.key, "give the var another name", "{{%s}} is a time of the partition", name)
		case twice:
			r.failf(entry.key, "remove or rename one of the two", "vars has %s twice, since letter case does not count", name)
		}
		vars[name] = r.value(entry, nil)
	}
	return vars
}

// value reads that of a var or of a variable, which may be blank. note is told what each ${VAR} in it stands for.
func (r reader) value(f field, note func(string)) string {
	if f.is(yaml.ScalarNode) && strings.TrimSpace(f.node.Value) == "" {
		return f.node.Value
	}
	text, _ := r.expandedNoting(f, note)
	return text
}

func (e *entry) readOwnVars() {
	vars := e.vars.with(e.readVars(e.settings.get("vars")))
	if e.each != "" {
		vars = vars.with(Vars{"each": e.each})
	}
	e.dataset.Vars = vars
}

// varsOfQuery returns the vars that a query names. A key hides a var of its name.
func (e *entry) varsOfQuery(query string) Vars {
	named := Vars{}
	note := func(macro string) (string, bool) {
		if value, ok := e.dataset.Vars.Get(macro); ok && !e.hasKey(macro) {
			named[strings.ToLower(macro)] = value
		}
		return "", e.isMacro(macro)
	}
	_, _ = sqlscan.Fill(query, note) // checkMacros reports its faults
	if own := table.Tokens(e.dataset.Store); own != sqlscan.Standard {
		_, _ = own.Fill(query, note)
	}
	return named
}

func (e *entry) hasKey(macro string) bool {
	for _, key := range e.dataset.Keys {
		if strings.EqualFold(key.Name, macro) {
			return true
		}
	}
	return false
}

func (e *entry) isMacro(name string) bool {
	_, isVar := e.dataset.Vars.Get(name)
	return isVar || e.hasKey(name) || slices.Contains(timeMacros, strings.ToLower(name))
}

func (e *entry) checkMacros(f field, query string) {
	if e.each != "" && strings.Contains(sqlscan.Normalize(strings.ReplaceAll(query, eachMark, "{{$each}}")), "{{$each}}") {
		e.fail(f.node, "nothing is pasted into a query, so "+eachMark+" has no meaning in it",
			`write {{each}} for the value, and give an input one name with inputs: {raw: {dataset: "raw_${each}"}}`)
		return
	}
	// It is not yet known whether the query runs in its warehouse, so either reading will do.
	isKnown := func(macro string) (string, bool) { return "", e.isMacro(macro) }
	_, err := sqlscan.Fill(query, isKnown)
	if err != nil {
		_, err = table.Tokens(e.dataset.Store).Fill(query, isKnown)
	}
	if err != nil {
		e.failWith(f.node, err)
	}
}

// A value shorter than this is too likely to be in other text by chance.
const shortestSecret = 4

// readEnv reads the variables that only the dataset's commands get, and notes what is to be masked.
func (e *entry) readEnv() {
	d := e.dataset
	for _, f := range e.atMost(maxVariables, "variables in env", e.entriesOf(e.settings.get("env"))) {
		if !variableName().MatchString(f.name()) {
			e.failf(f.key, "use letters, digits and _, with no digit first", "%q cannot be a variable's name", f.name())
		}
		// A command may print the token of "Bearer ${TOKEN}" alone, or a key of several lines on one.
		value := e.value(f, func(part string) {
			part = strings.TrimSpace(part)
			if len(part) >= shortestSecret {
				e.noteSecret(part)
			} else if part != "" {
				d.shortSecrets = append(d.shortSecrets, part)
			}
		})
		e.noteSecret(value)
		d.env = append(d.env, f.name()+"="+value)
	}
}

func (l *loader) noteSecret(value string) {
	for line := range strings.Lines(value) {
		line = strings.TrimSpace(line)
		if len(line) >= shortestSecret {
			l.project.secrets = append(l.project.secrets, line)
		}
	}
}

// Mask implements store.Project. It hides the values under every dataset's `env`.
func (p *Project) Mask() *secret.Mask { return p.mask }

// MaskOfCommands is Mask for what a dataset's commands print. There, even the shortest of its secrets are hidden.
func (p *Project) MaskOfCommands(d *Dataset) *secret.Mask {
	if d.shortSecrets == nil {
		return p.mask
	}
	return secret.NewMask(slices.Concat(p.secrets, d.shortSecrets))
}

// Variables returns NAME=VALUE for what the dataset's commands get from `vars` and `env`.
func (d *Dataset) Variables() []string {
	variables := slices.Clone(d.env)
	for name, value := range d.Vars {
		variables = append(variables, "PARTITA_VAR_"+EnvironmentName(name)+"="+value)
	}
	return variables
}
