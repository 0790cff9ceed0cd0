package scratch

import (
	"errors"
	"os"
	"path/filepath"
	"testing"
	"time"
)

func TestOnlyAbandonedFoldersAreSwept(t *testing.T) {
	parent := t.TempDir()
	t.Setenv("TMPDIR", parent)
	live, next, abandoned := OnDisk(), OnDisk(), filepath.Join(parent, prefix+"abandoned")
	path, err := live.NewPath(".txt")
	age := func(dir string) error { return os.Chtimes(dir, time.Time{}, time.Now().Add(-time.Hour)) }
	if err := errors.Join(err, os.WriteFile(path, nil, 0o600), os.Mkdir(abandoned, 0o700), age(abandoned), age(filepath.Dir(path))); err != nil {
		t.Fatal(err)
	}
	if _, err := next.NewPath(""); err != nil {
		t.Fatal(err)
	}
	if _, err := os.Stat(path); err != nil {
		t.Errorf("a folder in use was swept: %v", err)
	}
	if err := errors.Join(live.Close(), next.Close()); err != nil {
		t.Fatal(err)
	}
	if left, _ := os.ReadDir(parent); len(left) > 0 {
		t.Errorf("%v is left", left)
	}
}
