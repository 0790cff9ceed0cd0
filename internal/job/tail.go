package job

import (
	"fmt"
	"strings"
	"sync"
)

// cutNotice heads the end of an output, and so tells where in the whole that lies.
const cutNotice = "partita: the first %d bytes are not kept\n"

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
	t.keep(p)
	return len(p), nil
}

func (t *Tail) keep(p []byte) {
	t.kept = append(t.kept, p...)
	if len(t.kept) > 4*t.Limit {
		excess := len(t.kept) - 2*t.Limit
		t.kept, t.dropped = append(t.kept[:0], t.kept[excess:]...), t.dropped+excess
	}
}

// Splice takes in the End of another tail, whose output began when this one had some size.
// What a gap parts from the end is dropped.
func (t *Tail) Splice(began int, end string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	from, text := SplitEnd(end)
	from += began
	if from < t.dropped || from > t.dropped+len(t.kept) {
		t.dropped = from
	}
	t.kept = t.kept[:from-t.dropped]
	t.keep([]byte(text))
}

// Size is how long the whole output is.
func (t *Tail) Size() int {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.dropped + len(t.kept)
}

// End returns the last of the output, under a line that says how much came before, if any did.
func (t *Tail) End() string { return t.Last(t.Limit) }

// redactedEnd redacts before the cut, so that no half of a secret is left.
func (t *Tail) redactedEnd(redact func(string) string) string {
	t.mu.Lock()
	defer t.mu.Unlock()
	redacted := Tail{Limit: t.Limit, kept: []byte(redact(string(t.kept))), dropped: t.dropped}
	return redacted.End()
}

// Last is End with a lower limit.
func (t *Tail) Last(limit int) string {
	t.mu.Lock()
	defer t.mu.Unlock()
	excess := max(len(t.kept)-limit, 0)
	if t.dropped+excess == 0 {
		return string(t.kept)
	}
	return fmt.Sprintf(cutNotice, t.dropped+excess) + string(t.kept[excess:])
}

// SplitEnd parts what End returned into the output, and how many bytes came before that.
func SplitEnd(end string) (from int, text string) {
	if _, err := fmt.Sscanf(end, cutNotice, &from); err == nil && from > 0 {
		if text, cut := strings.CutPrefix(end, fmt.Sprintf(cutNotice, from)); cut {
			return from, text
		}
	}
	return 0, end
}
