package scaffold

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/partita-dev/partita/internal/project"
)

func put(t *testing.T, name, text string) {
	t.Helper()
	if err := os.MkdirAll(filepath.Dir(name), 0o755); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(name, []byte(text), 0o644); err != nil {
		t.Fatal(err)
	}
}

func mustLoad(t *testing.T, dir string) string {
	t.Helper()
	p, err := project.Load(dir, os.LookupEnv)
	if err != nil {
		t.Fatal(err)
	}
	for _, warning := range p.Warnings() {
		t.Error(warning)
	}
	text, err := os.ReadFile(filepath.Join(dir, project.FileName))
	if err != nil {
		t.Fatal(err)
	}
	return strings.Join(strings.Fields(string(text)), " ")
}

func TestStarterAndExamplesAreSound(t *testing.T) {
	dir := t.TempDir()
	if _, err := Starter(dir, time.Now()); err != nil {
		t.Fatal(err)
	}
	mustLoad(t, dir)
	for _, name := range []string{"weather", "flights", "shop"} {
		dir := filepath.Join(t.TempDir(), "new", name)
		if _, err := Example(dir, name); err != nil {
			t.Fatal(err)
		}
		mustLoad(t, dir)
	}
	if _, err := Example(t.TempDir(), "wether"); err == nil || !strings.Contains(err.Error(), "did you mean weather?") {
		t.Errorf("got %v", err)
	}
}

func TestWriteIsAllOrNothing(t *testing.T) {
	for _, existing := range []string{project.FileName, "data/weather.csv", "data"} {
		dir := t.TempDir()
		put(t, filepath.Join(dir, existing), "mine")
		_, err := Example(dir, "weather")
		text, _ := os.ReadFile(filepath.Join(dir, existing))
		entries, _ := os.ReadDir(dir)
		if err == nil || string(text) != "mine" || len(entries) != 1 {
			t.Errorf("over %s: error %v, text %.20q, entries %v", existing, err, text, entries)
		}
	}
}
