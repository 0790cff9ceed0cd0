package e2e

import (
	"bufio"
	"encoding/json"
	"os"
	"reflect"
	"strings"
	"testing"

	"github.com/partita-dev/partita/internal/engine"
	"github.com/partita-dev/partita/internal/project"
)

// The command line streams a plan, and the API marshals it.
func TestAStreamedPlanEqualsAMarshalledOne(t *testing.T) {
	p, err := project.Load(projectWith(t, `start: 2024-01-01
datasets:
  raw: {grain: day}
  free: {keys: {name: ["a\"b\\", "<é>", "new\nline"]}, run: x}
  held: {grain: month, keys: {k: [x, y]}, run: x, inputs: [raw, free]}
`), os.LookupEnv)
	if err != nil {
		t.Fatal(err)
	}
	e, err := engine.Open(t.Context(), p, func(string) {})
	if err != nil {
		t.Fatal(err)
	}
	defer e.Close() //nolint:errcheck // nothing is written
	plan, err := e.Plan(t.Context(), engine.Request{Now: 1_710_000_000})
	if err != nil || plan.Build.Count() != 3 || plan.Blocked.Count() != 4 {
		t.Fatalf("got %+v, %v", plan, err)
	}
	var text strings.Builder
	out := bufio.NewWriter(&text)
	plan.StreamJSON(out)
	marshalled, err := json.Marshal(plan)
	var got, want any
	if err != nil || out.Flush() != nil || json.Unmarshal([]byte(text.String()), &got) != nil || json.Unmarshal(marshalled, &want) != nil || !reflect.DeepEqual(got, want) {
		t.Fatalf("streamed %s\nmarshalled %s, %v", &text, marshalled, err)
	}
}
