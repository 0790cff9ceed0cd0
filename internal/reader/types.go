package reader

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/partita-dev/partita/internal/duck"
)

const instantType = "TIMESTAMP WITH TIME ZONE"

func isFloat(t string) bool { return t == "FLOAT" || t == "DOUBLE" }

// scaleOf returns the digits after the point of an integer or decimal type.
func scaleOf(t string) (scale int, ok bool) {
	var precision int
	_, err := fmt.Sscanf(t+"$", "DECIMAL(%d,%d)$", &precision, &scale)
	return scale, err == nil || !strings.Contains(t, "(") && (strings.HasSuffix(t, "INT") || strings.HasSuffix(t, "INTEGER"))
}

func isExactNumber(t string) bool {
	_, ok := scaleOf(t)
	return ok
}

// commonType is DuckDB's own choice, except for numbers, where that would drop digits sooner than need be.
func commonType(ctx context.Context, s *duck.Session, types []string) (string, error) {
	switch len(types) {
	case 0:
		return nullType, nil
	case 1:
		return types[0], nil
	}
	scale := 0
	for _, t := range types {
		own, _ := scaleOf(t)
		scale = max(scale, own)
	}
	isOther := func(t string) bool { return !isFloat(t) && !isExactNumber(t) }
	switch {
	case slices.ContainsFunc(types, isOther):
	case slices.ContainsFunc(types, isFloat):
		return "DOUBLE", nil
	case scale > 0:
		return fmt.Sprintf("DECIMAL(38,%d)", scale), nil
	}
	columns, err := duck.Describe(ctx, s.Conn, "SELECT NULL::"+strings.Join(types, " UNION ALL SELECT NULL::"))
	if err != nil {
		return "", err
	}
	return columns[0].Type, nil
}

// convert gives a value another type, and fails the query if it would not come back the same.
func convert(value string, from duck.Column, to, zone, where string) string {
	switch {
	case to == "VARCHAR" || isFloat(from.Type) && to == "DOUBLE":
		return fmt.Sprintf("CAST(%s AS %s)", value, to)
	case to == instantType && (from.Type == "DATE" || from.Type == "TIMESTAMP"):
		return fmt.Sprintf("timezone(%s, CAST(%s AS TIMESTAMP))", duck.Text(zone), value)
	}
	converted := fmt.Sprintf("TRY_CAST(%s AS %s)", value, to)
	back := converted
	if to == "DOUBLE" { // what counts is the digits that it prints
		back = "CAST(" + converted + " AS VARCHAR)"
	}
	return fmt.Sprintf("CASE WHEN TRY_CAST(%s AS %s) IS NOT DISTINCT FROM %s THEN %s ELSE %s END",
		back, from.Type, value, converted, misfit(value, from, to, where))
}

func misfit(value string, from duck.Column, to, where string) string {
	return fmt.Sprintf("error(%s || CAST(%s AS VARCHAR) || %s)",
		duck.Text(fmt.Sprintf("%s, or a file like it: the column %s (%s) has the value ", where, from.Name, from.Type)), value,
		duck.Text(fmt.Sprintf(", which %s cannot hold; give the column one type everywhere, or declare one under schema:", to)))
}

// declare is convert to a type that the user chose, so that rounding to it is no loss, and text is parsed.
func declare(value string, from duck.Column, to, zone, where string) string {
	rounds := to == "DOUBLE" || strings.HasPrefix(to, "DECIMAL")
	if !rounds && from.Type != "VARCHAR" {
		return convert(value, from, to, zone, where)
	}
	sound := "TRY_CAST(%[1]s AS %[2]s) IS NOT NULL"
	switch to {
	case "BIGINT":
		sound = "TRY_CAST(%[1]s AS %[2]s) = TRY_CAST(%[1]s AS DECIMAL(38,18))"
	case "DATE":
		sound = "TRY_CAST(%[1]s AS %[2]s) = TRY_CAST(%[1]s AS TIMESTAMP)"
	}
	return fmt.Sprintf("CASE WHEN %[1]s IS NULL OR "+sound+" THEN TRY_CAST(%[1]s AS %[2]s) ELSE %[3]s END",
		value, to, misfit(value, from, to, where))
}
