package tabular

import (
	"errors"
	"fmt"
	"strings"
)

// begin finds a delimited file's dialect and header.
func (o *Options) begin(f *File) (err error) {
	t, err := f.openText()
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, t.Close()) }()
	start := &blocks{from: t}
	if err := start.fill(sniffSize); err != nil {
		return f.errorAt(0, err)
	}
	text := string(start.pending)
	endsMidLine := false
	if !start.ended {
		lastBreak := strings.LastIndexAny(text, "\r\n")
		endsMidLine = lastBreak < len(text)/2
		text = text[:max(lastBreak, len(text)/2)]
	}
	if f.Encoding == "" && strings.HasPrefix(o.Encoding, "utf-16") && !t.recoded && strings.Contains(text, "\x00") {
		return f.errorAt(1, errNotUTF8)
	}
	if !o.Exact || t.recoded || !o.beginExactly(f, text) {
		o.beginLoosely(f, text)
	}
	switch {
	case len(f.Header) > mostColumns:
		return f.errorAt(f.FirstLine, errManyColumns)
	case endsMidLine && f.FirstLine > countLines(text) && !f.Headless && f.Refusal == "":
		return f.errorAt(f.FirstLine, errLongHeader)
	}
	return f.checkEncoding(text, start.ended)
}

// checkEncoding refuses a start that is not UTF-8 before any row is read. The dialect that was found in it may be
// wrong, and a fault that came of that would end the survey before it had tried another encoding.
func (f *File) checkEncoding(start string, isWhole bool) error {
	if !isWhole { // it may end within a character
		start = start[:strings.LastIndexAny(start, "\r\n")+1]
	}
	line, err := block{start, 1}.check(f.Exact)
	if f.Encoding == "" && errors.Is(err, errNotUTF8) {
		return f.errorAt(line, err)
	}
	return nil
}

var errLongHeader = fmt.Errorf("the header does not end within the first %d KiB; shorten it, or save the file as Parquet", sniffSize>>10)

// beginLoosely is for a file that anyone may have saved.
func (o *Options) beginLoosely(f *File, text string) {
	text = strings.TrimSuffix(strings.ReplaceAll(text, byteOrderMark, ""), endOfFile)
	o.noteOtherFormat(f, text)
	l := sniff(text, f.Dialect.Backslashes, o)
	f.Dialect = l.dialect
	f.Header = nil
	if len(l.rows) > 0 {
		f.Header = l.rows[l.header].Fields
		f.FirstLine = l.rows[l.header].Line
	}
	for i, name := range f.Header {
		f.Header[i] = strings.Clone(name)
	}
	if o.Header == NoHeader {
		f.Header, f.Headless = (&Options{Schema: o.Schema}).Expected(), true
	}
	if o.Header == HeaderUnstated {
		f.warnOfHeader(&l)
	}
}

// beginExactly takes a file's first line for its header, unless someone else has saved the file since Partita did.
func (o *Options) beginExactly(f *File, text string) bool {
	s := splitter{Dialect: Dialect{Delimiter: ','}, rest: text, line: 1, exact: true}
	if strings.Contains(strings.ToLower(f.Name), ".tsv") {
		s.Delimiter = '\t'
	}
	var header Row
	if text == "" || s.next(&header) != nil || s.irregular || reach(header.Fields) < len(header.Fields) {
		return false
	}
	if len(header.Fields) == 1 && strings.ContainsAny(header.Fields[0], ";\t|") {
		return false
	}
	if o.Header == NoHeader && countNamed(header.Fields, o.Expected()) == 0 {
		f.warn(1, "this line has none of the names under schema:, so header: false makes a row of it; "+
			"if the query wrote this file, remove header: false")
		return false
	}
	for _, name := range header.Fields {
		f.Header = append(f.Header, strings.Clone(name))
	}
	f.Exact, f.Dialect, f.FirstLine = true, s.Dialect, 1
	return true
}
