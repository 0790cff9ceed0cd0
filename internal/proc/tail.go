package proc

import "strings"

const tailSize = 2000

// Tail is a writer that keeps the end of a program's output, for an error message.
type Tail struct{ end []byte }

func (t *Tail) Write(data []byte) (int, error) {
	t.end = append(t.end, data...)
	t.end = t.end[max(0, len(t.end)-tailSize):]
	return len(data), nil
}

func (t *Tail) String() string { return strings.ToValidUTF8(strings.TrimSpace(string(t.end)), "") }
