package dbt

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/partita-dev/partita/internal/fault"
	"github.com/partita-dev/partita/internal/layout"
	"github.com/partita-dev/partita/internal/lazy"
	"github.com/partita-dev/partita/internal/yamldoc"
)

const (
	settingsFile = "dbt_project.yml"
	manifestFile = "manifest.json"
	// urlVariable holds an address that the profile does not give, or that has a secret in it.
	urlVariable = "WAREHOUSE_URL"
)

// settings is the part of dbt_project.yml that says where things are.
type settings struct {
	dir      string
	Profile  string
	Target   string   `yaml:"target-path"`
	Packages string   `yaml:"packages-install-path"`
	Macros   []string `yaml:"macro-paths"`
}

func (s settings) macroFolders() []string {
	if s.Macros == nil {
		return []string{"macros"}
	}
	return s.Macros
}

func readSettings(dir string) (settings, error) {
	s := settings{dir: dir}
	path := filepath.Join(dir, settingsFile)
	if err := readYAML(path, &s); err != nil {
		return s, fault.Usagef("cannot read the dbt project: %w", err).WithFix("name the folder that holds %s", settingsFile)
	}
	return s, nil
}

func readYAML(path string, into any) error {
	data, err := yamldoc.ReadFile(path)
	if err != nil {
		return fmt.Errorf("open %s: %w", path, err)
	}
	return yaml.Unmarshal(data, into)
}

func (s settings) targetFolder() string {
	return layout.Absolute(s.dir, cmp.Or(os.Getenv("DBT_TARGET_PATH"), s.Target, "target"))
}

// output is one target of a profile. It has no field for a secret, so none can be copied.
type output struct {
	Path, Host, Port, User, DBName, Database, SSLMode, Location string
}

// readOutput finds a target where dbt would. Its errors quote nothing from the file.
func (s settings) readOutput(target string) (name string, out output, err error) {
	home, _ := os.UserHomeDir()
	folders := []string{s.dir, filepath.Join(home, ".dbt")}
	if folder := os.Getenv("DBT_PROFILES_DIR"); folder != "" {
		folders = []string{layout.Absolute(s.dir, folder)}
	}
	for _, folder := range folders {
		var profiles map[string]struct {
			Target  string
			Outputs map[string]output
		}
		path := filepath.Join(folder, "profiles.yml")
		err := readYAML(path, &profiles)
		if errors.Is(err, fs.ErrNotExist) {
			continue
		}
		if err != nil {
			return target, out, fmt.Errorf("%s cannot be read", path)
		}
		profile := profiles[cmp.Or(os.Getenv("DBT_PROFILE"), resolved(s.Profile))]
		name = cmp.Or(target, os.Getenv("DBT_TARGET"), resolved(profile.Target), "default")
		out, found := profile.Outputs[name]
		if !found {
			return target, out, fmt.Errorf("the project's profile in %s has no target %q", path, name)
		}
		return name, out, nil
	}
	return target, out, errors.New("there is no profiles.yml")
}

var envVar = lazy.Regexp(`\{\{\s*env_var\(\s*['"](\w+)['"]\s*(?:,\s*['"]?([^'"{}()]*)['"]?\s*)?\)\s*(?:\|\s*\w+\s*)?\}\}`)

// resolved gives each env_var() its present value.
func resolved(value string) string {
	return envVar().ReplaceAllStringFunc(value, func(call string) string {
		match := envVar().FindStringSubmatch(call)
		return cmp.Or(os.Getenv(match[1]), match[2])
	})
}

// deferred spells each env_var() as Partita does, so that its value stays out of the project. A plain value is escaped.
func deferred(value string, escape func(string) string) string {
	if !strings.Contains(value, "{{") {
		return escape(value)
	}
	return envVar().ReplaceAllStringFunc(value, func(call string) string {
		match := envVar().FindStringSubmatch(call)
		if strings.Contains(call, ",") {
			return "${" + match[1] + ":-" + match[2] + "}"
		}
		return "${" + match[1] + "}"
	})
}

// literal keeps a project's loader from replacing anything in some text.
func literal(value string) string { return strings.ReplaceAll(value, "${", "$${") }
