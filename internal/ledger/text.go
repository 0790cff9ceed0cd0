package ledger

import (
	"context"
	"database/sql"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"
)

// PostgreSQL's text holds neither NUL nor what is not UTF-8, and a key value or a path may have both. Such text is
// stored quoted, after this character, which Unicode sets aside for a program's own use. All else is stored as it is.
const quotedMark = "\uFFFF"

// quotingTx is a transaction whose text arguments may hold any bytes. Rows that are read need restoreText.
type quotingTx struct{ *sql.Tx }

func (tx quotingTx) ExecContext(ctx context.Context, query string, args ...any) (sql.Result, error) {
	return tx.Tx.ExecContext(ctx, query, quoteOdd(args)...)
}

func (tx quotingTx) QueryContext(ctx context.Context, query string, args ...any) (*sql.Rows, error) {
	return tx.Tx.QueryContext(ctx, query, quoteOdd(args)...)
}

func (tx quotingTx) QueryRowContext(ctx context.Context, query string, args ...any) *sql.Row {
	return tx.Tx.QueryRowContext(ctx, query, quoteOdd(args)...)
}

func quoteOdd(args []any) []any {
	args = slices.Clone(args)
	for i, arg := range args {
		if text, isText := arg.(string); isText {
			args[i] = quoteText(text)
		}
	}
	return args
}

func quoteText(text string) string {
	if !utf8.ValidString(text) || strings.Contains(text, "\x00") || strings.HasPrefix(text, quotedMark) {
		return quotedMark + strconv.QuoteToASCII(text)
	}
	return text
}

// restoreText undoes the quoting in the fields of a row that was just scanned.
func restoreText(from querier, fields []any) {
	if _, quotes := from.(quotingTx); !quotes {
		return
	}
	for _, field := range fields {
		switch field := field.(type) {
		case *string:
			*field = unquoteOdd(*field)
		case *any:
			if text, isText := (*field).(string); isText {
				*field = unquoteOdd(text)
			}
		}
	}
}

func unquoteOdd(stored string) string {
	quoted, marked := strings.CutPrefix(stored, quotedMark)
	if !marked {
		return stored
	}
	text, err := strconv.Unquote(quoted)
	if err != nil { // an earlier release stored it
		return stored
	}
	return text
}
