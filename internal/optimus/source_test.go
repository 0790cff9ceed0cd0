package optimus

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestAFileWithTooManyValues(t *testing.T) {
	name := filepath.Join(t.TempDir(), "job.yaml")
	if err := os.WriteFile(name, []byte("hooks: ["+strings.Repeat("a, ", maxValues)+"]"), 0o666); err != nil {
		t.Fatal(err)
	}
	if _, err := readFile(name); err == nil || !strings.Contains(err.Error(), "more than 20000 values") {
		t.Errorf("got %v", err)
	}
}
