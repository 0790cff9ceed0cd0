package tabular

import (
	"bufio"
	"bytes"
	"cmp"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"slices"
	"strings"

	"github.com/klauspost/compress/zstd"
	"github.com/zeebo/xxh3"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/htmlindex"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// legacyEncoding is how a file is read that is not UTF-8, where the project names no encoding.
const legacyEncoding = "windows-1252"

var byteOrderMarks = []string{"\xef\xbb\xbf", "\xfe\xff", "\xff\xfe"}

var errNotUTF8 = errors.New("this is not UTF-8; name its encoding, as in encoding: windows-1252")

// CheckEncoding returns an encoding's standard name.
func CheckEncoding(name string) (string, error) {
	name = strings.TrimSuffix(strings.ToLower(name), "-sig")
	bare := strings.NewReplacer("-", "", "_", "").Replace(name)
	for _, spelling := range []string{name, bare, strings.ReplaceAll(name, "_", "-")} {
		found, err := htmlindex.Get(spelling)
		if err == nil && found != encoding.Replacement {
			return htmlindex.Name(found)
		}
	}
	return "", fmt.Errorf("unknown encoding %q; write a name such as utf-8, utf-16le, windows-1251 or shift_jis", name)
}

// text is a file's content as UTF-8. What claims to be that already is passed on unchecked.
type text struct {
	io.Reader
	closers []io.Closer
	hash    xxh3.Hasher // of the file's bytes, so far
	// The text is the file's own bytes unless one of these is set.
	compressed, recoded bool
}

// Open returns the text of a UTF-8 file, which may be compressed.
func Open(path string) (io.ReadCloser, error) {
	return (&File{Name: path, Path: path, Size: math.MaxInt64}).openText()
}

func (f *File) openText() (*text, error) {
	stored := io.NopCloser(bytes.NewReader(f.data))
	if f.Path != "" {
		var err error
		stored, err = os.Open(f.Path)
		if err != nil {
			return nil, f.errorAt(0, errors.Unwrap(err))
		}
	}
	t := &text{closers: []io.Closer{stored}}
	surveyed := io.TeeReader(io.LimitReader(stored, f.Size), &t.hash)
	if err := t.unpack(bufio.NewReaderSize(surveyed, int(min(f.Size, 64<<10))), f.Encoding); err != nil {
		return nil, f.errorAt(0, errors.Join(err, t.Close()))
	}
	return t, nil
}

func (t *text) unpack(stored *bufio.Reader, encodingName string) error {
	head, _ := stored.Peek(4) // an error comes again with the first read
	starts := func(magic string) bool { return bytes.HasPrefix(head, []byte(magic)) }
	unpacked := stored
	switch {
	case starts("\x1f\x8b"):
		r, err := gzip.NewReader(stored)
		if err != nil {
			return err
		}
		unpacked = bufio.NewReader(r)
	case starts("\x28\xb5\x2f\xfd"):
		r, err := zstd.NewReader(stored, zstd.WithDecoderConcurrency(1))
		if err != nil {
			return err
		}
		unpacked = bufio.NewReader(r)
		t.closers = append(t.closers, r.IOReadCloser())
	case starts("PK\x03\x04") || starts("\xd0\xcf\x11\xe0"):
		return errors.New("this is a workbook or an archive, not text; save it as CSV")
	}
	t.compressed = unpacked != stored
	head, _ = unpacked.Peek(3)
	t.recoded = !isUTF8(encodingName) || slices.ContainsFunc(byteOrderMarks, starts)
	t.Reader = decode(unpacked, encodingName)
	return nil
}

func isUTF8(encodingName string) bool { return cmp.Or(encodingName, "utf-8") == "utf-8" }

// decode takes a name that CheckEncoding gave, or "" for UTF-8. A byte order mark overrides it.
func decode(r io.Reader, encodingName string) io.Reader {
	named := encoding.Nop
	if !isUTF8(encodingName) {
		named, _ = htmlindex.Get(encodingName)
	}
	return transform.NewReader(r, unicode.BOMOverride(named.NewDecoder()))
}

// verify is for a text that has been read to its end.
func (f *File) verify(t *text) error {
	if f.Hash == 0 {
		f.Hash = t.hash.Sum64()
	}
	if f.Hash != t.hash.Sum64() {
		return f.errorAt(0, ErrChanged)
	}
	return nil
}

func (t *text) Close() (err error) {
	for _, closer := range t.closers {
		err = errors.Join(err, closer.Close())
	}
	return err
}
