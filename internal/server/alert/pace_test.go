package alert

import (
	"errors"
	"net/http"
	"net/http/httptest"
	"sync"
	"testing"
	"time"
)

// throttling is a webhook that answers 429 with each of some Retry-After headers, and then takes all.
// It returns the times of the requests so far.
func throttling(t *testing.T, headers ...string) (*pacedHook, func() []time.Time) {
	var mu sync.Mutex
	var times []time.Time
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		mu.Lock()
		defer mu.Unlock()
		if len(times) < len(headers) {
			w.Header().Set("Retry-After", headers[len(times)])
			w.WriteHeader(http.StatusTooManyRequests)
		}
		times = append(times, time.Now())
	}))
	t.Cleanup(server.Close)
	return new(Sender).hook(server.URL), func() []time.Time {
		mu.Lock()
		defer mu.Unlock()
		return times
	}
}

// Only lower bounds are checked, which no slow machine can break.
func TestMessagesKeepTheirDistance(t *testing.T) {
	t.Parallel()
	hook, requests := throttling(t, "2")
	for range 2 {
		if err := hook.send(t.Context(), Message{}); err != nil {
			t.Fatal(err)
		}
	}
	times := requests()
	if len(times) != 3 || times[1].Sub(times[0]) < 2*time.Second || times[2].Sub(times[1]) < time.Second {
		t.Errorf("the requests came at %v", times)
	}
}

func TestALongPauseIsKeptAcrossRounds(t *testing.T) {
	hook, requests := throttling(t, "600")
	for range 2 {
		if err := hook.send(t.Context(), Message{}); !errors.Is(err, errThrottled) || len(requests()) != 1 {
			t.Fatalf("got the error %v, after %d requests", err, len(requests()))
		}
	}
	hook.next = time.Now()
	if err := hook.send(t.Context(), Message{}); err != nil {
		t.Error(err)
	}
}

func TestEndlessThrottlingIsAnError(t *testing.T) {
	t.Parallel()
	hook, requests := throttling(t, "", "", "", "")
	if err := hook.send(t.Context(), Message{}); !errors.Is(err, errThrottled) || len(requests()) != maxPosts {
		t.Errorf("got the error %v, after %d requests", err, len(requests()))
	}
}

func TestRetryAfter(t *testing.T) {
	now := time.Date(2024, 3, 1, 12, 0, 0, 0, time.UTC)
	for header, want := range map[string]time.Duration{
		"30": 30 * time.Second, "": 0, "soon": 0, "-5": 0, "4000000000": time.Hour,
		"Fri, 01 Mar 2024 12:02:00 GMT": 2 * time.Minute, "Fri, 01 Mar 2024 11:00:00 GMT": 0,
	} {
		if got := retryAfter(header, now); got != want {
			t.Errorf("%q gives %s, want %s", header, got, want)
		}
	}
}
