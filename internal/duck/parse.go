package duck

import (
	"context"
	"encoding/json"
	"strconv"
	"strings"
)

// Parsed is what DuckDB's parser makes of some SQL.
type Parsed struct {
	// Problem is the syntax error, or "". Line counts from 1.
	Problem string
	Line    int
	// Selects is how many statements there are, if each is a plain SELECT, and otherwise 0.
	Selects int
	// HasStar is set if such a SELECT takes any columns without naming them.
	HasStar bool
}

// Parse runs nothing, and needs no table to exist.
func (s *Session) Parse(ctx context.Context, sql string) (Parsed, error) {
	var tree string
	if err := s.QueryRowContext(ctx, "SELECT json_serialize_sql(?::VARCHAR)::VARCHAR", sql).Scan(&tree); err != nil {
		return Parsed{}, err
	}
	var answer struct {
		Kind       string `json:"error_type"`
		Message    string `json:"error_message"`
		Position   string `json:"position"`
		Statements []json.RawMessage
	}
	if err := json.Unmarshal([]byte(tree), &answer); err != nil {
		return Parsed{}, err
	}
	if answer.Kind != "parser" {
		return Parsed{Selects: len(answer.Statements), HasStar: strings.Contains(tree, `"class":"STAR"`)}, nil
	}
	position, _ := strconv.Atoi(answer.Position) // some errors have none
	before := strings.TrimRight(sql, " \t\r\n")
	before = before[:min(position, len(before))]
	return Parsed{Problem: answer.Message, Line: 1 + strings.Count(before, "\n")}, nil
}
