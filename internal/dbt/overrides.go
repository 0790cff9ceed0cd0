package dbt

import (
	"crypto/sha256"
	"encoding/base64"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"

	"github.com/partita-dev/partita/internal/fault"
	"github.com/partita-dev/partita/internal/layout"
	"github.com/partita-dev/partita/internal/yamldoc"
)

// tagOf is a short hash of a macro's plain name, since dbt has too many of them to spell out in a command.
func tagOf(name string) string {
	hash := sha256.Sum256([]byte(plainName(name)))
	return base64.RawURLEncoding.EncodeToString(hash[:])[:5]
}

// builtInTags stands for the names of dbt's own macros.
func (m *manifest) builtInTags() (tags []string) {
	for _, mac := range m.Macros {
		if m.isBuiltIn(mac) {
			tags = append(tags, tagOf(mac.Name))
		}
	}
	slices.Sort(tags)
	return slices.Compact(tags)
}

// Overrides returns a version of the list of a dbt project's macros that dbt may call in place of others.
// It reads only the project's files. builtIn has the tags of dbt's own macros, parted by commas.
func Overrides(dir string, builtIn []string) (string, error) {
	s, err := readSettings(dir)
	if err != nil {
		return "", err
	}
	tags := strings.Split(strings.Join(builtIn, ","), ",")
	var found []string
	visit := func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() || filepath.Ext(path) != ".sql" {
			return err
		}
		code, err := yamldoc.ReadFile(path)
		if err != nil {
			return fmt.Errorf("%s: %w", path, err)
		}
		for _, match := range macroDefinition().FindAllStringSubmatch(jinjaComment().ReplaceAllString(string(code), ""), -1) {
			keyword, name := match[1], match[2]
			isDispatched := plainName(name) != name
			if keyword == "materialization" || isStrategy(name) || replacesRef(name) || isDispatched || slices.Contains(tags, tagOf(name)) {
				found = append(found, name)
			}
		}
		return nil
	}
	skipAbsent := func(path string, entry fs.DirEntry, err error) error {
		if err := visit(path, entry, err); !errors.Is(err, fs.ErrNotExist) {
			return err
		}
		return nil
	}
	for _, folder := range s.macroFolders() {
		// With the slash, a folder that is a link is followed.
		if err := filepath.WalkDir(layout.Absolute(dir, folder)+"/", skipAbsent); err != nil {
			return "", fault.Storagef("cannot read dbt's macros: %w", err)
		}
	}
	slices.Sort(found)
	return fmt.Sprintf("%.6x", sha256.Sum256([]byte(strings.Join(found, " ")))), nil
}
