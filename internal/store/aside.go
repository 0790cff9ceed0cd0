package store

import (
	"crypto/rand"
	"strings"
	"time"
)

// CopyName tells one copy from all others, and sorts by time.
func CopyName() string {
	return time.Now().UTC().Format("20060102T150405") + "_" + strings.ToLower(rand.Text()[:6])
}

// EachPlace asks a question of each partition of a slice.
func EachPlace(s Slice, ask func(ordinal int64) (bool, error)) (answers []bool, err error) {
	answers = make([]bool, s.Periods.Len())
	for i := 0; i < len(answers) && err == nil; i++ {
		answers[i], err = ask(s.Periods.Lo + int64(i))
	}
	return answers, err
}
