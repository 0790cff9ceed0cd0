package testserver

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"
)

// PlainPython returns the python3 on PATH, for tests that need only its standard library.
func PlainPython(t testing.TB) string {
	t.Helper()
	python := find(t, "python3", "apt-get install python3")
	if exec.Command(python, "-c", "import sys; sys.exit(sys.version_info < (3, 10))").Run() != nil {
		lack(t, python+" is older than 3.10")
	}
	return python
}

// AirflowPython returns the interpreter of an environment that has the packages of .ci/requirements-airflow.txt.
func AirflowPython(t testing.TB) string {
	t.Helper()
	airflow := os.Getenv("PARTITA_TEST_AIRFLOW")
	if airflow == "" {
		lack(t, "PARTITA_TEST_AIRFLOW is not set; point it at bin/airflow in an environment that has .ci/requirements-airflow.txt")
	}
	return filepath.Join(filepath.Dir(airflow), "python")
}
