package duck

import (
	"errors"
	"os"
	"path/filepath"
	"testing"

	"github.com/partita-dev/partita/internal/scratch"
)

func TestEachSessionKeepsItsZoneAndFindsTheProjectsFiles(t *testing.T) {
	root, dir := t.TempDir(), scratch.OnDisk()
	if err := os.WriteFile(filepath.Join(root, "lookup.csv"), []byte("at\n2024-03-05 12:00:00+00\n"), 0o666); err != nil {
		t.Fatal(err)
	}
	engine := New(root, dir)
	sessions := map[string]*Session{}
	for zone, want := range map[string]string{"Asia/Tokyo": "21 false", "America/New_York": "7 false", "UTC": "12 false"} {
		s, err := engine.Session(t.Context(), zone)
		if err != nil {
			t.Fatal(err)
		}
		sessions[want] = s
	}
	for want, s := range sessions {
		var got string
		err := s.QueryRowContext(t.Context(), `SELECT concat_ws(' ', hour("at"), current_setting('autoinstall_known_extensions')) FROM 'lookup.csv'`).Scan(&got)
		if err != nil || got != want {
			t.Errorf("got %q, %v; want %q", got, err, want)
		}
		s.Release()
	}
	if err := errors.Join(engine.Close(), dir.Close()); err != nil {
		t.Error(err)
	}
}
