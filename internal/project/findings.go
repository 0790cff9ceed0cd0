package project

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/partita-dev/partita/internal/fault"
	"github.com/partita-dev/partita/internal/yamldoc"
)

// maxErrors is more than anyone reads in one go.
const maxErrors = 200

// finding is an error or a warning at its place.
type finding struct {
	file string
	rank int // of the file, in the order of reading
	yamldoc.Problem
}

type findings []finding

func (fs findings) sorted() []*fault.Error {
	slices.SortStableFunc(fs, func(a, b finding) int {
		return cmp.Or(cmp.Compare(a.rank, b.rank), cmp.Compare(a.Line, b.Line), cmp.Compare(a.Column, b.Column))
	})
	var list []*fault.Error
	// Datasets that share a line, by a default or by for_each, would each report its fault.
	told := map[finding]bool{}
	for _, f := range fs {
		same := f
		if subject, cause, _ := strings.Cut(f.Message, ": "); IsDatasetName(subject) {
			same.Message = cause
		}
		if !told[same] {
			list, told[same] = append(list, f.In(f.file)), true
		}
	}
	return list
}

func (fs findings) join() error {
	var errs []error
	list := fs.sorted()
	for _, err := range list[:min(len(list), maxErrors)] {
		errs = append(errs, err)
	}
	if len(list) > maxErrors {
		errs = append(errs, fault.Usagef("and %d more errors", len(list)-maxErrors))
	}
	return errors.Join(errs...)
}

// reader reads the nodes of one file, and reports what is wrong with them.
type reader struct {
	*loader
	file    string
	rank    int
	vars    Vars   // the file's, over the project's
	subject string // the dataset at hand, if any
}

func (r reader) finding(at *yaml.Node, message, fix string) finding {
	if r.subject != "" {
		message = r.subject + ": " + message
	}
	return finding{r.file, r.rank, yamldoc.Problem{Line: at.Line, Column: at.Column, Message: message, Fix: fix}}
}

// where names a node's place, for a message that is given later.
func (r reader) where(at *yaml.Node) string {
	return fmt.Sprintf("%s:%d:%d", r.file, at.Line, at.Column)
}

func (r reader) fail(at *yaml.Node, message, fix string) {
	r.errors = append(r.errors, r.finding(at, message, fix))
}

func (r reader) failf(at *yaml.Node, fix, format string, args ...any) {
	r.fail(at, fmt.Sprintf(format, args...), fix)
}

// failWith reports an error that has a fix, or is worded as "cause; fix".
func (r reader) failWith(at *yaml.Node, err error) {
	message, fix := fault.Split(err)
	if i := strings.LastIndex(message, "; "); i >= 0 && fix == "" {
		message, fix = message[:i], message[i+2:]
	}
	r.fail(at, message, fix)
}

func (r reader) warn(at *yaml.Node, message, fix string) {
	r.warnings = append(r.warnings, r.finding(at, message, fix))
}

// accepts reports a parser's error, if there is one, at the value that it read.
func (r reader) accepts(f field, err error) bool {
	if err != nil {
		message, fix := fault.Split(err)
		r.fail(f.node, f.name()+": "+message, fix)
	}
	return err == nil
}
