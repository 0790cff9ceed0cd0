package scaffold

import (
	"slices"
	"strings"
)

// role is what a column's name says of its times. A greater one is more likely the time of the row.
type role int

const (
	attribute role = iota // of a thing, and may change or lie anywhere
	unnamed
	origin // when a thing came to be, or an event was recorded
	event
)

func roleOf(name string) role {
	switch {
	case hasWord(name, "updated", "update", "modified", "changed", "edited", "last", "birth", "birthday", "birthdate", "dob", "born",
		"expires", "expiry", "expiration", "valid", "deleted", "loaded", "synced", "ingested"):
		return attribute
	case hasWord(name, "created", "creation", "signup", "signed", "registered", "registration", "joined", "join", "since", "hired", "hire",
		"opened", "founded", "built", "released", "release", "launched", "added"):
		return origin
	case isTimely(name):
		return event
	}
	return unnamed
}

func isTimely(name string) bool {
	return hasWord(name, "date", "time", "timestamp", "datetime", "epoch", "day", "dt", "ds", "ts", "at",
		"year", "yr", "quarter", "month", "week", "hour", "period")
}

// hasWord reports whether a column's name has any of some words, in snake_case or camelCase.
func hasWord(name string, words ...string) bool {
	var spaced strings.Builder
	for i := range len(name) {
		if i > 0 && 'A' <= name[i] && name[i] <= 'Z' && 'a' <= name[i-1] && name[i-1] <= 'z' {
			spaced.WriteByte(' ')
		}
		spaced.WriteByte(name[i])
	}
	own := notInNames().Split(strings.ToLower(spaced.String()), -1)
	return slices.ContainsFunc(own, func(word string) bool { return slices.Contains(words, word) })
}
