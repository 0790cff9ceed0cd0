package cluster

import (
	"slices"
	"testing"
	"time"
)

// looksThatTakeBack returns the looks, counted from 1, at which a roster gives up on the worker "silent".
// The worker "alive" has a new pulse at every other look.
func looksThatTakeBack(t *testing.T, r roster, stillListed bool) (looks []int) {
	for look := 1; look <= 100; look++ {
		pulses := map[string]time.Time{"alive": time.Unix(int64(look/2), 0)}
		if stillListed {
			pulses["silent"] = time.Unix(1, 0)
		}
		dead := r.note(pulses)
		if slices.Contains(dead, "alive") {
			t.Fatalf("a live worker is dead at look %d", look)
		}
		if slices.Contains(dead, "silent") {
			looks = append(looks, look)
		}
	}
	return looks
}

func TestASilentWorkerIsGivenUpUntilItsPollsHaveEnded(t *testing.T) {
	r := roster{}
	r.note(map[string]time.Time{"silent": time.Unix(1, 0)})
	if r.anyAlive() {
		t.Error("one old pulse passes for life")
	}
	want := []int{4, 8, 12, 16, 20, 24, 28, 32, 36, 40}
	if got := looksThatTakeBack(t, r, true); !slices.Equal(got, want) {
		t.Errorf("got the looks %v, want %v", got, want)
	}
	if !r.anyAlive() {
		t.Error("no one is alive")
	}
}

func TestAnOutageIsNotHeldAgainstWorkers(t *testing.T) {
	r := roster{}
	for range looksUntilDead {
		r.note(map[string]time.Time{"silent": time.Unix(1, 0)})
	}
	r.excuse()
	// A server that restarts forgets its list.
	if got := looksThatTakeBack(t, r, false); len(got) == 0 || got[0] != 15 || r["silent"] != nil {
		t.Errorf("got the looks %v, and the roster %v", got, r)
	}
}

func TestHeartbeatsOutlastAnOutage(t *testing.T) {
	const reconnection = 20 * time.Second
	if heartbeatTimeout < heartbeatTimeout/beatsPerTimeout+heartTick+outageLimit+reconnection {
		t.Error("a job would time out in an outage that its build waits for")
	}
}
