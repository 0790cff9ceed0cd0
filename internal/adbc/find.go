package adbc

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"strings"

	"github.com/pelletier/go-toml/v2"

	"github.com/partita-dev/partita/internal/fault"
)

// location is a driver's library, and the function that starts it if that is not the usual one.
type location struct{ path, entry string }

// isPath reports whether a driver is named by a file.
func isPath(driver string) bool { return strings.ContainsAny(driver, "/.") }

// usualNames has the drivers' own names for what their databases are also called.
var usualNames = map[string]string{"postgres": "postgresql", "sqlite3": "sqlite"}

// open loads a driver by its name, or by the path from root of its library or manifest.
func open(driver, root string) (*library, error) {
	at, isFound, err := find(driver, root)
	var l *library
	if err == nil {
		l, err = load(at)
	}
	switch {
	case err == nil:
		return l, nil
	case isFound:
		return nil, fault.Usagef("the ADBC driver %s does not load: %w", driver, err).
			WithFix("adbc takes a driver's name, or the path of its library or manifest")
	case usualNames[driver] != "":
		return nil, fault.Usagef("there is no ADBC driver %s", driver).
			WithFix("write adbc: %s, which `pip install adbc-driver-%[1]s` installs", usualNames[driver])
	}
	return nil, fault.Usagef("the ADBC driver %s is not installed", driver).
		WithFix("run `pip install adbc-driver-%s` in an active virtual environment, or `dbc install %[1]s`; "+
			"or give adbc the path of its library", driver)
}

// find falls back on a library's bare name, which leaves the search to the system's loader.
func find(driver, root string) (at location, isFound bool, err error) {
	file := "libadbc_driver_" + driver + ".so"
	var candidates []string
	if isPath(driver) {
		if !filepath.IsAbs(driver) {
			driver = filepath.Join(root, driver)
		}
		candidates = []string{driver}
	} else {
		candidates = installed(driver, file, root)
	}
	switch {
	case len(candidates) == 0 && runtime.GOOS == "darwin":
		return location{path: strings.TrimSuffix(file, ".so") + ".dylib"}, false, nil
	case len(candidates) == 0:
		return location{path: file}, false, nil
	case filepath.Ext(candidates[0]) == ".toml":
		at, err = readManifest(candidates[0])
		return at, true, err
	}
	return location{path: candidates[0]}, true, nil
}

// installed lists a driver's manifests and libraries, the most specific first.
func installed(driver, file, root string) (found []string) {
	look := func(folder, pattern string) {
		if folder == "" {
			return
		}
		for _, name := range globIn(folder, pattern) {
			found = append(found, filepath.Join(folder, name))
		}
	}
	manifest := driver + ".toml"
	for _, folder := range filepath.SplitList(os.Getenv("ADBC_DRIVER_PATH")) {
		look(folder, manifest)
		look(folder, file)
	}
	for _, environment := range []string{os.Getenv("VIRTUAL_ENV"), os.Getenv("CONDA_PREFIX"), filepath.Join(root, ".venv")} {
		look(environment, "etc/adbc/drivers/"+manifest)
		look(environment, "lib/python*/site-packages/adbc_driver_"+driver+"/"+file)
		look(environment, "lib/"+file)
	}
	own, _ := os.UserConfigDir() // there may be no home
	if runtime.GOOS == "darwin" {
		look(own, "ADBC/Drivers/"+manifest)
		look("/Library/Application Support", "ADBC/Drivers/"+manifest)
	} else {
		look(own, "adbc/drivers/"+manifest)
		look("/etc", "adbc/drivers/"+manifest)
	}
	return found
}

func globIn(folder, pattern string) []string {
	names, _ := fs.Glob(os.DirFS(folder), pattern) // a name that is no pattern matches nothing
	return names
}

func readManifest(path string) (location, error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return location{}, err
	}
	var manifest struct {
		Driver struct {
			Entrypoint string
			Shared     any // a path, or one for each platform
		}
	}
	if err := toml.Unmarshal(data, &manifest); err != nil {
		return location{}, fmt.Errorf("%s: %w", path, err)
	}
	platform := strings.Replace(runtime.GOOS, "darwin", "macos", 1) + "_" + runtime.GOARCH
	shared := manifest.Driver.Shared
	if byPlatform, isTable := shared.(map[string]any); isTable {
		shared = byPlatform[platform]
	}
	library, isText := shared.(string)
	if !isText {
		return location{}, fmt.Errorf("%s names no library for %s", path, platform)
	}
	return location{library, manifest.Driver.Entrypoint}, nil
}
