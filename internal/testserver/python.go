package testserver

import (
	"os"
	"testing"
)

// Python returns an interpreter that has the packages of .ci/requirements.txt.
func Python(t testing.TB) string {
	t.Helper()
	python := os.Getenv("PARTITA_TEST_PYTHON")
	if python == "" {
		lack(t, "PARTITA_TEST_PYTHON is not set; point it at a Python that has the packages of .ci/requirements.txt")
	}
	return python
}
