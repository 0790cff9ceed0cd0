package job

import (
	"os/exec"
	"reflect"
	"testing"
	"time"

	"github.com/partita-dev/partita/internal/fault"
)

func TestPython(t *testing.T) {
	if _, err := exec.LookPath("python3"); err != nil {
		t.Skip("install python3")
	}
	f := newFixture(t, "\n\traw: {}", "rules/beside.py", "calls = []", "rules/deps.py", `
import datetime, os, time
from beside import calls

def get_dependencies(target):
    print("chatter"); os.system("echo more; cat")
    calls.append(target)
    if target == "hang": time.sleep(600)
    if target == "exit": os._exit(3)
    if target == "text": return "2024-01-01"
    return (datetime.date(2024, 1, 1), 10 // int(target), len(calls))
`)
	p := NewPython(f.dir, nil)
	defer func() { f.must(p.Close()) }()
	call := func(ids ...string) ([][]string, error) { return p.Call(t.Context(), "rules/deps.py", ids) }
	answers := func(id string, want ...string) {
		t.Helper()
		if got, err := call(id); err != nil || !reflect.DeepEqual(got, [][]string{want}) {
			t.Errorf("got %q, %v", got, err)
		}
	}
	answers("5", "2024-01-01", "2", "1")
	_, err := call("1", "0", "2")
	mentions(t, err, fault.Usage, `get_dependencies("0")`, `"rules/deps.py", line 11`, "ZeroDivisionError")
	answers("2", "2024-01-01", "5", "4") // still the same process
	_, err = call("text")
	mentions(t, err, fault.Usage, "must return a list")
	_, err = call("exit")
	mentions(t, err, fault.Usage, "python3 ended", `"exit"`)
	answers("2", "2024-01-01", "5", "1")
	p.limit = 100 * time.Millisecond
	_, err = call("hang")
	mentions(t, err, fault.Usage, "timed out", `"hang"`)
}
