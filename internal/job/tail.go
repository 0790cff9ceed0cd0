package job

import (
	"fmt"
	"sync"
)

// Tail keeps the end of a job's output. It is safe for concurrent use.
type Tail struct {
	// Limit is how many bytes End returns, at most.
	Limit int

	mu      sync.Mutex
	kept    []byte
	dropped int
}

func (t *Tail) Write(p []byte) (int, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.kept = append(t.kept, p...); len(t.kept) > 4*t.Limit {
		excess := len(t.kept) - 2*t.Limit
		t.kept, t.dropped = append(t.kept[:0], t.kept[excess:]...), t.dropped+excess
	}
	return len(p), nil
}

// End returns the last of the output. redact, unless nil, is applied before the cut, so that no half of a secret is left.
func (t *Tail) End(redact func(string) string) string {
	t.mu.Lock()
	defer t.mu.Unlock()
	text := string(t.kept)
	if redact != nil {
		text = redact(text)
	}
	if excess := max(len(text)-t.Limit, 0); t.dropped+excess > 0 {
		return fmt.Sprintf("partita: the first %d bytes are not kept\n%s", t.dropped+excess, text[excess:])
	}
	return text
}
