package tabular

import (
	"context"
	"errors"
	"fmt"
	"os"
	"runtime"
	"slices"
	"strings"
)

// Sorter looks at a file's rows during a survey. It is called before each pass, with the columns as they are
// thought to be, and returns n functions that are called side by side. Each says whether a row belongs to the
// dataset; only those that do decide types, so that a line of totals turns no column into text.
// The last pass is made with the columns as they turned out.
type Sorter func(f *File, n int) []func(*Row) bool

// Survey reads all of a file, of which f gives the Path, the Name, and whether it is JSON. sorter may be nil.
func (o *Options) Survey(ctx context.Context, f File, sorter Sorter) (*File, error) {
	f.Size = int64(len(f.data))
	if !o.Exact { // a query writes UTF-8, so there the encoding is only for files that were put beside its own
		f.Encoding = o.Encoding
	}
	if f.Path != "" {
		info, err := os.Stat(f.Path)
		if err != nil {
			return nil, f.errorAt(0, errors.Unwrap(err))
		}
		f.Size = info.Size()
	}
	for {
		attempt := f
		err := o.survey(ctx, &attempt, sorter)
		twin, isTwin := errors.AsType[twinError](err)
		switch {
		case err == nil:
			return &attempt, nil
		case isTwin && len(f.Twins) == mostTwins:
			return nil, f.errorAt(0, fmt.Errorf("its records have more than %d names in two letter cases; spell each in one", mostTwins))
		case isTwin:
			f.Twins = append(f.Twins, string(twin))
		case errors.Is(err, errNotUTF8) && f.Encoding == "" && o.Encoding != "":
			f.Encoding = o.Encoding
		case errors.Is(err, errNotUTF8) && f.Encoding == "":
			at, _ := errors.AsType[*lineError](err)
			f.Encoding = legacyEncoding
			f.warn(at.line, "this is not UTF-8, so the file is read as Windows-1252; name its encoding with encoding:")
		case errors.Is(err, errBackslashes) && !f.Dialect.Backslashes:
			f.Dialect.Backslashes = true
		default:
			return nil, err
		}
	}
}

func (o *Options) survey(ctx context.Context, f *File, sorter Sorter) error {
	f.Time = -1
	f.Exact = o.Exact && f.JSON
	if !f.JSON {
		if err := o.begin(f); err != nil {
			return err
		}
	}
	if sorter != nil {
		o.guess(ctx, f)
	}
	// The order of day and month is settled by one pass, and so which rows belong by the next.
	const mostPasses = 4
	for range mostPasses {
		guessed := f.Columns
		found, err := o.pass(ctx, f, sorter)
		if err != nil {
			return err
		}
		if sorter == nil || slices.EqualFunc(guessed, f.Columns, readsAlike) {
			found.oddities.report(f)
			return nil
		}
	}
	return f.errorAt(0, errors.New("the types of its columns cannot be settled; declare them under `schema`"))
}

// readsAlike reports whether a Sorter would have made the same of a column's values.
func readsAlike(a, b Column) bool {
	sameKind := a.Type.Kind == b.Type.Kind || a.Type.isNumber() && b.Type.isNumber()
	return sameKind && a.DecimalComma == b.DecimalComma && a.Order == b.Order
}

var errEnough = errors.New("enough rows")

// guess settles the columns by the first rows, which most often spares a second pass. A fault is left for the first.
func (o *Options) guess(ctx context.Context, f *File) {
	s := &surveyor{options: o, file: f}
	_, _ = o.eachRow(ctx, f, func(row *Row) error {
		if s.rows == sampleRecords {
			return errEnough
		}
		return s.add(row)
	})
	_ = o.settle(f, s)
}

// Revisit is one more pass over a file that has been surveyed.
func (o *Options) Revisit(ctx context.Context, f *File, sorter Sorter) error {
	var visitors []func(*Row) error
	for _, visit := range sorter(f, f.workers()) {
		visitors = append(visitors, func(row *Row) error {
			visit(row)
			return nil
		})
	}
	_, err := o.eachRow(ctx, f, visitors...)
	return err
}

// workers is how many goroutines it pays to read a file with.
func (f *File) workers() int {
	if f.JSON {
		return 1
	}
	return min(runtime.GOMAXPROCS(0), int(f.Size)/blockSize+1)
}

func (o *Options) pass(ctx context.Context, f *File, sorter Sorter) (*surveyor, error) {
	workers := f.workers()
	admits := make([]func(*Row) bool, workers)
	if sorter != nil {
		admits = sorter(f, workers)
	}
	surveyors := make([]*surveyor, workers)
	visitors := make([]func(*Row) error, workers)
	for i := range surveyors {
		surveyors[i] = &surveyor{options: o, file: f, admits: admits[i]}
		visitors[i] = surveyors[i].add
	}
	shape, err := o.eachRow(ctx, f, visitors...)
	if err != nil {
		return nil, err
	}
	all := surveyors[0]
	for _, other := range surveyors[1:] {
		all.merge(other)
	}
	f.Rows, f.Regular, f.Longest = all.rows, !shape.irregular, shape.longest
	return all, o.settle(f, all)
}

// surveyor is one goroutine's share of a pass.
type surveyor struct {
	options *Options
	file    *File
	admits  func(*Row) bool

	// names are the columns' as a query spells them.
	names    []string
	namer    namer
	columns  []*evidence
	parts    int
	time     int
	rows     int64
	oddities oddities
}

// grow makes sure that each name of the header has its evidence.
func (s *surveyor) grow() {
	o, f := s.options, s.file
	if len(s.columns) == len(f.Header) {
		return
	}
	s.nameColumns()
	s.time = o.timePosition(s.names)
	declaredTypes := o.declaredTypes(s.names)
	for i := len(s.columns); i < len(s.names); i++ {
		declared := declaredTypes[i]
		e := &evidence{parts: &s.parts, isOpaque: declared.Kind == Mixed || declared.Kind == Text}
		switch {
		case i == s.time:
			e.role, e.format = timeRole, o.TimeFormat
		case declared.IsTime():
			e.role = timeRole
		case declared.Kind == Text:
			e.role = textRole
		}
		if f.Exact {
			e.spellings = printedSpelling
		}
		s.columns = append(s.columns, e)
	}
}

func (s *surveyor) nameColumns() {
	if s.namer == nil {
		s.namer = namer{}
	}
	for _, name := range s.file.Header[len(s.names):] {
		if !s.file.JSON && !s.file.Exact {
			name = strings.Join(strings.Fields(name), " ")
		}
		s.names = append(s.names, s.namer.name(name))
	}
}

func (o *Options) timePosition(names []string) int {
	if o.TimeColumn == "" {
		return -1
	}
	i, _ := Find(names, o.TimeColumn)
	return i
}

// declaredTypes has, by position, the columns of which the project says something. A key is text, whatever the schema says.
func (o *Options) declaredTypes(names []string) map[int]Type {
	types := map[int]Type{}
	for _, f := range slices.Backward(o.Schema) {
		if i, found := Find(names, f.Name); found {
			types[i] = f.Type
		}
	}
	for _, key := range o.Keys {
		if i, found := Find(names, key); found {
			types[i] = Type{Kind: Text, Declared: "VARCHAR"}
		}
	}
	return types
}

func (s *surveyor) add(row *Row) error {
	s.grow()
	if s.admits != nil && !s.admits(row) {
		// Which rows belong depends on the order of day and month, so that must not depend on them.
		if s.time >= 0 {
			s.columns[s.time].noteOrder(Cell{row.Line, row.Fields[s.time]})
		}
		return nil
	}
	s.rows++
	if !s.file.JSON {
		s.oddities.add(row)
	}
	for i, e := range s.columns {
		if i == s.time && row.isISO { // the sorter has done the work
			e.addISO(Cell{row.Line, row.Fields[i]}, &row.at)
			continue
		}
		if err := e.add(Cell{row.Line, row.Fields[i]}, row.form(i)); err != nil {
			return s.file.errorAt(row.Line, err)
		}
	}
	return nil
}

func (s *surveyor) merge(other *surveyor) {
	s.grow()
	s.rows += other.rows
	s.oddities.merge(&other.oddities)
	for i, e := range other.columns {
		s.columns[i].merge(e)
	}
}

// settle gives a file its columns, even if some column's spelling is an error.
func (o *Options) settle(f *File, s *surveyor) (failure error) {
	s.grow()
	names := s.names
	declaredTypes := o.declaredTypes(names)
	settler := newSettler(f, s.columns, o.TimeFormat)
	f.Columns = make([]Column, len(names))
	f.Time = o.timePosition(names)
	for i, name := range names {
		var err error
		declared := declaredTypes[i]
		switch {
		case i == f.Time:
			f.Columns[i], err = settler.timeColumn(name, declared, s.columns[i])
		case declared.Kind != Empty:
			f.Columns[i], err = settler.declared(name, declared, s.columns[i])
		default:
			f.Columns[i] = settler.column(name, s.columns[i])
		}
		if failure == nil {
			failure = err
		}
	}
	for last := len(names) - 1; last >= 0 && f.Header[last] == "" && f.Columns[last].Type.Kind == Empty; last-- {
		f.Columns = f.Columns[:last]
		f.Regular = false
	}
	return failure
}
