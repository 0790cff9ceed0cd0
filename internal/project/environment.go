package project

import (
	"fmt"
	"iter"
	"maps"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/partita-dev/partita/internal/fault"
	"github.com/partita-dev/partita/internal/layout"
	"github.com/partita-dev/partita/internal/store"
	"github.com/partita-dev/partita/internal/store/kinds"
)

// ProductionName is what `--env` calls production.
const ProductionName = "production"

const (
	nameMark      = "{env}"
	defaultPath   = ".partita/envs/" + nameMark
	defaultSchema = "partita_" + nameMark
)

var environmentsKeys = []string{"path", "schema", "required"}

// Environments is `environments:`. Path and Schema have {env} in them.
type Environments struct {
	Path, Schema string
	Required     bool
}

// Environment is a copy of production that holds only what differs.
type Environment struct {
	Name string
	store.Elsewhere
	// Production is the project as it was loaded.
	Production *Project
}

func (r reader) readEnvironments(f field) {
	settings := r.fields(f, environmentsKeys)
	read := func(key, usual string) string {
		text, ok := r.expanded(settings.get(key))
		if !ok {
			return usual
		}
		if strings.Count(text, nameMark) != 1 || strings.ContainsAny(strings.Replace(text, nameMark, "", 1), "{}*%") {
			r.failf(settings.get(key).node, "write one such as "+usual, "%s must have %s once, and no other placeholder", key, nameMark)
		}
		return text
	}
	r.project.Environments = Environments{
		Path: read("path", defaultPath), Schema: read("schema", defaultSchema), Required: r.flag(settings.get("required"), false),
	}
	_, after, _ := strings.Cut(r.project.Environments.Path, nameMark)
	if slices.Contains(strings.Split(after, "/"), "..") {
		r.fail(settings.get("path").node, "path leads out of the environment's own folder", "remove the .. after "+nameMark)
	}
}

// checkEnvironmentName keeps a name fit for a path and a schema, on systems that ignore letter case too.
func checkEnvironmentName(name string) error {
	if regexp.MustCompile(`^[a-z0-9][a-z0-9_-]{0,39}$`).MatchString(name) && name != ProductionName {
		return nil
	}
	return fault.Usagef("%q cannot be the name of an environment", name).
		WithFix("use up to 40 small letters, digits, _ and -, beginning with a letter or a digit, such as dev or pr-12")
}

// LocalEnvironments returns the pattern of the local folders that environments have, around the name.
func (p *Project) LocalEnvironments() (before, after string) {
	path := p.Environments.Path
	if strings.HasPrefix(path, "s3://") {
		path = defaultPath
	}
	path = layout.Absolute(p.Root, path)
	i := strings.LastIndex(path, nameMark)
	return path[:i], path[i+len(nameMark):]
}

// InEnvironment returns production's project with each job's output moved to an environment's own place.
// The outputs keep their Identity, so that both ledgers know them alike.
func (p *Project) InEnvironment(name string) (*Project, error) {
	if err := checkEnvironmentName(name); err != nil {
		return nil, err
	}
	before, after := p.LocalEnvironments()
	env := &Environment{Name: name, Production: p}
	env.Local, env.Folder = before+name+after, before+name+after
	env.Root = p.Root
	env.Schema = strings.Replace(p.Environments.Schema, nameMark, name, 1)
	if len(env.Schema) > maxSchemaName {
		return nil, fault.Usagef("the schema %s has %d bytes, and the limit is %d", env.Schema, len(env.Schema), maxSchemaName).
			WithFix("choose a shorter name, or a shorter schema under environments:")
	}
	if path := p.Environments.Path; strings.HasPrefix(path, "s3://") {
		env.Folder = strings.TrimRight(strings.Replace(path, nameMark, name, 1), "/")
	}
	if err := p.checkApart(env); err != nil {
		return nil, err
	}
	moved := *p
	moved.Environment, moved.Datasets = env, maps.Clone(p.Datasets)
	moved.Notify = nil // those are told of production
	for _, d := range p.Datasets {
		if d.Job != nil {
			moved.Datasets[d.Name] = d.movedTo(env)
		}
	}
	return &moved, nil
}

func (d *Dataset) movedTo(env *Environment) *Dataset {
	moved := *d
	moved.Store = kinds.Move(d.Store, env.Elsewhere)
	moved.env = append(slices.Clip(d.env), "PARTITA_ENV="+env.Name)
	return &moved
}

// EnvironmentName returns "" for production.
func (p *Project) EnvironmentName() string {
	if p.Environment == nil {
		return ""
	}
	return p.Environment.Name
}

// Barred returns why a job may not run in the project's environment, or nil.
func (p *Project) Barred(name string) error {
	if p.Environment == nil {
		return nil
	}
	outputs := p.OutputsOf(name)
	for _, out := range outputs {
		why := ""
		if out.Job.Direct {
			why = "writes to its store directly"
		} else if !out.Stored {
			why = "has no store"
		}
		if why != "" && !outputs[0].Job.InEnvironments {
			return fault.New(fault.Unmet, "%s cannot be built in the environment %s: its job %s, so it could touch production",
				out.Name, p.Environment.Name, why).
				WithFix("if the job heeds PARTITA_OUT or PARTITA_ENV, give %s in_environments: true", outputs[0].Name)
		}
	}
	return nil
}

// checkApart refuses an environment whose places are not its alone.
func (p *Project) checkApart(env *Environment) error {
	refuse := func(place, what string) error {
		return fault.Usagef("the environment %s would lie in %s, %s", env.Name, place, what).
			WithFix("choose another name, or another place under environments:")
	}
	data := p.data(false)
	for _, folder := range slices.Compact([]string{env.Folder, env.Local}) {
		resolved := p.Resolve(folder)
		if data.Holds(resolved) {
			return refuse(folder, "which is in a place of production's")
		}
		for what, place := range p.places() {
			if layout.Within(resolved, place) {
				return refuse(folder, "which holds "+what)
			}
		}
	}
	for _, name := range p.Model.Names() {
		if s := p.Datasets[name].Store; kinds.InSchema(s, env.Schema) {
			return refuse("the schema "+env.Schema, fmt.Sprintf("which holds %s in production", name))
		}
	}
	return nil
}

// places visits the files and folders that are production's, resolved, each with what it is.
func (p *Project) places() iter.Seq2[string, string] {
	return func(yield func(string, string) bool) {
		going := true
		visit := func(what string, places ...string) {
			for _, place := range places {
				going = going && yield(what, p.Resolve(place))
			}
		}
		visit("the project", p.Root)
		visit("the project's ledger", filepath.Join(p.Root, ".partita", "ledger.db"), filepath.Join(p.Root, ".partita", "locks"))
		visit("a file of the project", p.ownFiles()...)
		visit("a database of production's", p.databaseFiles()...)
		for _, name := range p.Model.Names() {
			d := p.Datasets[name]
			switch s := d.Store; {
			case s.Kind.Form == store.Template:
				visit("the data of "+name, p.pattern(d, false).Root)
			case s.InFolder():
				visit("the data of "+name, s.Location)
			}
		}
	}
}

// borrowedPrefix begins the names by which an environment's stores know production's. No dataset's name has a space.
const borrowedPrefix = "production "

// StoreName returns the name under which a dataset's store is opened. With borrowed, it is that of production's.
func (p *Project) StoreName(dataset string, borrowed bool) string {
	if borrowed && p.Environment != nil && p.Datasets[dataset].Job != nil {
		return borrowedPrefix + dataset
	}
	return dataset
}
