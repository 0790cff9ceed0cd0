package job

import (
	"os"
	"path/filepath"
	"testing"
	"time"
)

func TestWatch(t *testing.T) {
	f := newFixture(t, "\n\td: {run: sh a.sh, watch: a.sh}", "a.sh", "one")
	path := filepath.Join(f.dir, "a.sh")
	watch := NewWatch(f.project.Datasets["d"].Job)
	last, _ := watch.Look()
	look := func(when string, moves bool, want string) {
		t.Helper()
		activity, edited := watch.Look()
		if (activity != last) != moves || edited != want {
			t.Errorf("%s: moved %t, edited %q", when, activity != last, edited)
		}
		last = activity
	}
	look("untouched", false, "")
	f.write("a.sh", "other")
	look("edited", true, path)
	f.write("a.sh", "one")
	look("put back", true, "")
	f.must(os.Chtimes(path, time.Time{}, time.Unix(1, 0)))
	look("touched", true, "")
	f.must(os.Remove(path))
	look("gone", true, path)
}

func TestAJobMayMakeItsScriptRunnable(t *testing.T) {
	f := newFixture(t, "\n\td: {grain: day, run: sleep 0.05; chmod +x a.sh && ./a.sh, watch: auto}", "a.sh", "true")
	watch := NewWatch(f.project.Datasets["d"].Job)
	before, _ := watch.Look()
	f.build("d", f.march("d", 1, 1))
	after, _ := watch.Look()
	if after != before {
		t.Error("the job's own chmod counts as an edit")
	}
}
