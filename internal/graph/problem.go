package graph

import "fmt"

// report gathers one dataset's problems.
type report struct {
	dataset  string
	problems []Problem
}

func at(path ...string) []string { return path }

func (r *report) add(path []string, fix, format string, args ...any) {
	r.problems = append(r.problems, Problem{Dataset: r.dataset, Path: path, Message: fmt.Sprintf(format, args...), Fix: fix})
}

func (r *report) refuseBareM(used bool, path ...string) {
	if used {
		r.add(path, "write min for minutes, or mo for months", "in the %s of %s, m is ambiguous", path[len(path)-1], r.dataset)
	}
}
