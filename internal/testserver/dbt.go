package testserver

import (
	"os"
	"testing"
)

// Dbt returns the dbt of .ci/requirements-dbt.txt, and the variables that turn its usage reporting and its version check off.
func Dbt(t testing.TB) (program string, variables []string) {
	t.Helper()
	program = os.Getenv("PARTITA_TEST_DBT")
	if program == "" {
		lack(t, "PARTITA_TEST_DBT is not set; point it at the dbt of an environment that has the packages of .ci/requirements-dbt.txt")
	}
	return program, []string{"DO_NOT_TRACK=1", "DBT_SEND_ANONYMOUS_USAGE_STATS=false", "DBT_VERSION_CHECK=false"}
}
