package storetest

import (
	"bufio"
	"bytes"
	_ "embed"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/partita-dev/partita/internal/testserver"
)

//go:embed lake.py
var lakeScript string

// Row is a table's row, as JSON has it.
type Row = map[string]any

// Spell gives the same text for the same rows, whatever their order and whichever null columns they have.
func Spell(rows []Row) string {
	lines := make([]string, len(rows))
	for i, row := range rows {
		lines[i] = fmt.Sprint(withoutNulls(row))
	}
	slices.Sort(lines)
	return strings.Join(lines, "\n")
}

func withoutNulls(row Row) Row {
	kept := Row{}
	for name, value := range row {
		if nested, isNested := value.(Row); isNested {
			kept[name] = withoutNulls(nested)
		} else if value != nil {
			kept[name] = value
		}
	}
	return kept
}

// Lake is a Python process that makes, changes and reads a table with its format's own library.
// The table has the columns id, ts, day, shop and amount.
type Lake struct {
	t       testing.TB
	ask     *json.Encoder
	answers *json.Decoder
}

// StartLake starts one, with some NAME=VALUE settings.
func StartLake(t testing.TB, settings ...string) *Lake {
	t.Helper()
	f := Fixture{TB: t}
	command := exec.Command(testserver.Python(t), "-c", lakeScript)
	command.Env = append(os.Environ(), "AWS_EC2_METADATA_DISABLED=true", "AWS_ALLOW_HTTP=true")
	command.Env = append(command.Env, settings...)
	var complaints bytes.Buffer
	command.Stderr = &complaints
	input, err := command.StdinPipe()
	f.Must(err)
	output, err := command.StdoutPipe()
	f.Must(err)
	f.Must(command.Start())
	t.Cleanup(func() {
		_ = command.Process.Kill() // it may have ended by itself
		_ = command.Wait()
		if t.Failed() {
			t.Log(complaints.String())
		}
	})
	return &Lake{t, json.NewEncoder(input), json.NewDecoder(bufio.NewReader(output))}
}

// For returns the same process for a subtest to use.
func (l *Lake) For(t testing.TB) *Lake { return &Lake{t, l.ask, l.answers} }

// Call runs a method of the table in lake.py, and decodes what it returns unless result is nil.
func (l *Lake) Call(result any, method string, arguments ...any) {
	l.t.Helper()
	answer := struct {
		Result any
		Error  string
	}{Result: result}
	err := l.ask.Encode(append([]any{method}, arguments...))
	if err == nil {
		err = l.answers.Decode(&answer)
	}
	if err != nil || answer.Error != "" {
		l.t.Fatalf("%s: %v %s", method, err, answer.Error)
	}
}

// Create makes an empty table of a format. Delta's partitions are columns, and Iceberg's are among lake.py's TRANSFORMS.
func (l *Lake) Create(format, location string, partitions ...string) {
	l.t.Helper()
	l.Call(nil, format, location, append([]string{}, partitions...), map[string]string{})
}

// Add appends a row to a day of March 2024.
func (l *Lake) Add(day int, shop string, amount int) {
	l.t.Helper()
	l.Call(nil, "add", day, shop, amount)
}
