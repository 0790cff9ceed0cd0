package build

import (
	"errors"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/partita-dev/partita/internal/fault"
	"github.com/partita-dev/partita/internal/job"
)

const all = "2024-01-01/2024-01-20"

func TestEachTaskRunsOnceAndAfterItsInputs(t *testing.T) {
	s := newSite(t)
	setup := s.setup(chain)
	result, err := s.run(setup, 4)
	s.must(err)
	s.want(setup, "built", result.Built, map[string]string{"first": all, "last": all, "other": all})
	if content, _ := s.disk.Get(address(setup, "last", 5)); content != "last 05 (first 04) (first 05)" {
		t.Errorf("last 05 holds %q", content)
	}

	result, err = s.run(s.setup(chain), 4)
	s.must(err)
	if !result.OK() || result.ID != 0 || len(s.ranTwice()) > 0 {
		t.Errorf("a second build gave %+v, and ran %v", result, s.ranTwice())
	}
}

func TestAFailedJobHoldsBackJustItsReaders(t *testing.T) {
	s := newSite(t)
	s.during = func(task job.Task) error {
		if name(task) == "first 05" {
			return fault.New(fault.Unmet, "exit status 1")
		}
		return nil
	}
	setup := s.setup(chain)
	result, err := s.run(setup, 2)
	s.must(err)
	s.want(setup, "failed", result.Failed, map[string]string{"first": "2024-01-05"})
	s.want(setup, "blocked", result.Blocked, map[string]string{"last": "2024-01-05/2024-01-06"})
	if result.OK() || len(s.runs) != 58 {
		t.Errorf("OK is %v after %d tasks", result.OK(), len(s.runs))
	}
}

func TestADeadStoreStopsJustWhatNeedsIt(t *testing.T) {
	s := newSite(t)
	setup := s.setup(chain)
	place, _, _ := address(setup, "first", 1)
	s.disk.SetDown(place, true)
	result, err := s.run(setup, 1)
	if fault.KindOf(err) != fault.Storage {
		t.Errorf("the error is %v", err)
	}
	s.want(setup, "built", result.Built, map[string]string{"other": all})
	if s.runs["first 20"] > 0 {
		t.Error("the build never gave up on the store")
	}

	s.disk.SetDown(place, false)
	setup = s.setup(chain)
	result, err = s.run(setup, 1)
	s.must(err)
	s.want(setup, "built", result.Built, map[string]string{"first": all, "last": all})
}

func TestAnInputThatIsWrittenDuringATaskDisturbsIt(t *testing.T) {
	s := newSite(t)
	setup := s.setup(chain)
	s.during = func(task job.Task) error {
		if name(task) == "last 20" {
			s.put(setup, "first", 20, "edited")
		}
		return nil
	}
	result, err := s.run(setup, 1)
	s.must(err)
	s.want(setup, "disturbed", result.Disturbed, map[string]string{"last": "2024-01-20"})
}

func TestDataThatTheLedgerDoesNotKnowIsSetAside(t *testing.T) {
	s := newSite(t)
	setup := s.setup(chain)
	s.put(setup, "other", 3, "delivered")
	_, err := s.run(setup, 1)
	s.must(err)

	setup = s.setup(chain)
	setup.Flags.Force = true
	s.put(setup, "other", 7, "edited")
	result, err := s.run(setup, 1)
	s.must(err)
	if got := s.disk.SetAside(); !slices.Equal(got, []string{"delivered", "edited"}) || len(result.SetAside) != 1 {
		t.Errorf("set aside %q, and told of %v", got, result.SetAside)
	}
}

func TestTwoBuildsShareTheWork(t *testing.T) {
	s := newSite(t)
	var builds sync.WaitGroup
	for _, setup := range []Setup{s.setup(chain), s.setup(chain)} {
		builds.Go(func() {
			if result, err := s.run(setup, 2); err != nil || !result.OK() {
				t.Errorf("a build gave %+v, %v", result, err)
			}
		})
	}
	builds.Wait()
	if len(s.runs) != 60 || len(s.ranTwice()) > 0 {
		t.Errorf("%d tasks ran, and %v twice", len(s.runs), s.ranTwice())
	}
}

func TestTheOlderOfTwoVersionsStops(t *testing.T) {
	s := newSite(t)
	older := s.setup(chain)
	older.Loaded = older.Loaded.Add(-time.Minute)
	_, err := s.run(s.setup(strings.Replace(chain, "run: one, path: 'other", "run: two, path: 'other", 1)), 2)
	s.must(err)

	_, err = s.run(older, 2)
	if err == nil || !strings.Contains(err.Error(), "stopped building other, because another build has a newer version") {
		t.Errorf("the error is %v", err)
	}
	if len(s.ranTwice()) > 0 {
		t.Errorf("it undid %v", s.ranTwice())
	}
}

func TestWhatACrashLeavesHalfDoneLiesUnderAClaim(t *testing.T) {
	for crashAt := range 12 {
		s := newSite(t)
		steps := 0
		crash := errors.New("crash")
		var mu sync.Mutex
		_, err := Run(t.Context(), s.setup(chain), Options{Pool: NewPool(1), Checkpoint: func(string) error {
			mu.Lock()
			defer mu.Unlock()
			if steps++; steps > crashAt {
				return crash
			}
			return nil
		}})
		if !errors.Is(err, crash) {
			t.Fatalf("at step %d, the error is %v", crashAt, err)
		}
		after := s.setup(chain)
		for _, d := range after.Book.World.Graph.Datasets {
			r := after.Book.World.Record(d)
			for day := int64(1); day <= 20; day++ {
				place, keys, ordinal := address(after, d.Name, day)
				_, stored := s.disk.Get(place, keys, ordinal)
				if stored != r.Present.Contains(0, ordinal) && !r.Claimed("").Contains(0, ordinal) {
					t.Errorf("after a crash at step %d, the ledger is wrong about %s %d", crashAt, d.Name, day)
				}
			}
		}
	}
}
