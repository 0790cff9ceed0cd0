package e2e

import (
	"os"
	"path/filepath"
	"regexp"
	"testing"

	"github.com/partita-dev/partita/internal/proc"
	"github.com/partita-dev/partita/internal/testserver"
)

func TestPythonPackage(t *testing.T) {
	t.Parallel()
	runPythonTests(t, testserver.PlainPython(t), "test_*.py")
}

func TestAirflow(t *testing.T) {
	t.Parallel()
	runPythonTests(t, testserver.AirflowPython(t), "airflow_*.py")
}

// runPythonTests runs some files of python/tests, which find this binary on PATH. They run in a copy, so that Go's
// cache of results knows the files, and the checkout stays clean.
func runPythonTests(t *testing.T, python, pattern string) {
	t.Helper()
	root := t.TempDir()
	for _, folder := range []string{"python", "scripts", "docs"} {
		if err := os.CopyFS(filepath.Join(root, folder), os.DirFS("../../"+folder)); err != nil {
			t.Fatal(err)
		}
	}
	cmd := proc.Command(t.Context(), root, python, "-m", "unittest", "discover", "-v", "-s", "python/tests", "-p", pattern)
	cmd.Env = append(proc.Environ(), "PYTHONPATH="+filepath.Join(root, "python/src"))
	out, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	if !regexp.MustCompile(`(?m)^Ran [1-9]`).Match(out) {
		t.Fatalf("no test ran:\n%s", out)
	}
	t.Logf("%s", out)
}
