package tabular

import (
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/unicode"
)

// decode turns a file's bytes into UTF-8 text with no byte order mark.
func decode(data []byte) (string, error) {
	if bytes.HasPrefix(data, []byte("\x1f\x8b")) {
		var err error
		if data, err = gunzip(data); err != nil {
			return "", fmt.Errorf("cannot unpack it: %w", err)
		}
	}
	if bytes.HasPrefix(data, []byte("PK\x03\x04")) || bytes.HasPrefix(data, []byte("\xd0\xcf\x11\xe0")) {
		return "", errors.New("this is a workbook or an archive, not text; save it as CSV")
	}
	data = bytes.TrimPrefix(data, []byte("\xef\xbb\xbf"))
	if enc := encodingOf(data); enc != nil {
		var err error
		if data, err = enc.NewDecoder().Bytes(data); err != nil {
			return "", err
		}
	}
	if bytes.IndexByte(data, 0) >= 0 {
		return "", errors.New("this is not delimited text: it holds NUL bytes")
	}
	// Marks also turn up midway, where files were joined; DOS ends files with Ctrl-Z.
	return strings.TrimSuffix(strings.ReplaceAll(string(data), "\ufeff", ""), "\x1a"), nil
}

// encodingOf gives nil for UTF-8.
func encodingOf(data []byte) encoding.Encoding {
	if len(data) >= 2 {
		switch first, second := data[0], data[1]; {
		case first == 0xff && second == 0xfe, first != 0 && second == 0:
			return unicode.UTF16(unicode.LittleEndian, unicode.UseBOM)
		case first == 0xfe && second == 0xff, first == 0 && second != 0:
			return unicode.UTF16(unicode.BigEndian, unicode.UseBOM)
		}
	}
	if utf8.Valid(data) {
		return nil
	}
	return charmap.Windows1252
}

func gunzip(data []byte) ([]byte, error) {
	r, err := gzip.NewReader(bytes.NewReader(data))
	if err != nil {
		return nil, err
	}
	return io.ReadAll(r)
}
