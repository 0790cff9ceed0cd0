package store

import "testing"

func TestWithoutSecrets(t *testing.T) {
	for address, want := range map[string]string{
		"postgresql://u:secret@h/db/?password=secret&host=/run": "postgres://h/db host=/run",
		"postgres://u:se%cr/et@h/db?password=secret":            "postgres://h/db",
		"password=secret host=h dbname=db user=u":               "dbname=db host=h",
		"duckdb:data/my warehouse.db?token=secret":              "duckdb:data/my warehouse.db",
	} {
		got := withoutSecrets(address)
		if got != want {
			t.Errorf("%s: got %q, want %q", address, got, want)
		}
	}
}
