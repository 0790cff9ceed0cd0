package e2e

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/partita-dev/partita/internal/build"
	"github.com/partita-dev/partita/internal/calendar"
	"github.com/partita-dev/partita/internal/cli"
	"github.com/partita-dev/partita/internal/engine"
	"github.com/partita-dev/partita/internal/project"
)

const (
	modelDays = 10
	modelNow  = "2024-03-14"
)

// The job writes the greatest number that it reads, plus its version, into two files. Sources only ever grow,
// so many changes leave an output the same, and no output returns to an earlier value.
const modelJob = `test -e "fail/$PARTITA_DATASET" && exit 1
read=$(cat "$PARTITA_INPUT_A" "$PARTITA_INPUT_B" | sed 's,$,/value,' | xargs cat /dev/null)
most=0; for n in $read; do [ "$n" -gt "$most" ] && most=$n; done
echo $((most + $1)) > "$PARTITA_OUT/value"; echo $((most + $1)) > "$PARTITA_OUT/twin"
echo "$PARTITA_DATASET $PARTITA_PARTITION: $1" $read >> journal
`

// model is a random project, and the changes that happen to it.
type model struct {
	*testing.T
	*rand.Rand
	dir      string
	datasets []string // the YAML of each job, with a place for its version
	versions []int
	sources  map[string]int
}

func pick[T any](r *rand.Rand, choices ...T) T { return choices[r.IntN(len(choices))] }

func newModel(t *testing.T, seed uint64) *model {
	m := &model{T: t, Rand: rand.New(rand.NewPCG(seed, 7)), dir: t.TempDir(), sources: map[string]int{}}
	names := []string{"raw", "both"}
	for i := range 4 {
		name := fmt.Sprint("d", i)
		keys := pick(m.Rand, [2]string{}, [2]string{"keys: {k: [x, y]}, ", "/{k}"})
		input := func(from string) string {
			rule := pick(m.Rand, "overlap", "overlap", "{from: 2d}", "{from: 1d, to: 1d}", "{since: week}", "as_of", "{from: start}")
			if from == name {
				rule = "previous"
			}
			return fmt.Sprintf("{dataset: %s, time: %s, allow_missing: %s}", from, rule, pick(m.Rand, "0", "1", "true", "true"))
		}
		m.datasets = append(m.datasets, fmt.Sprintf("  %s: {grain: day, %spath: 'out/%s/{date}%s', run: 'set -- %%d; . ./job.sh', inputs: {a: %s, b: %s}}\n",
			name, keys[0], name, keys[1], input(names[len(names)-1-m.IntN(2)]), input(pick(m.Rand, append(names, name)...))))
		names, m.versions = append(names, name), append(m.versions, 0)
	}
	m.write("job.sh", modelJob)
	m.writeProject()
	for range 4 * modelDays {
		m.changeSource()
	}
	return m
}

func (m *model) must(err error) {
	m.Helper()
	if err != nil {
		m.Fatal(err)
	}
}

func (m *model) write(name, text string) {
	path := filepath.Join(m.dir, name)
	m.must(os.MkdirAll(filepath.Dir(path), 0o777))
	m.must(os.WriteFile(path, []byte(text), 0o666))
}

func (m *model) writeProject() {
	text := `start: 2024-03-04
timezone: America/New_York
datasets:
  raw: {grain: day, keys: {k: [x, y]}, path: 'raw/{date}/{k}'}
  extra: {grain: day, path: 'extra/{date}'}
  both: {grain: day, keys: {k: [x, y]}, members: {raw: {}, extra: {start: 2024-03-09, where: {k: [y]}}}}
`
	for i, dataset := range m.datasets {
		text += strings.Replace(dataset, "%d", fmt.Sprint(m.versions[i]), 1)
	}
	m.write(project.FileName, text)
}

func (m *model) changeSource() {
	date := fmt.Sprintf("2024-03-%02d", 4+m.IntN(modelDays))
	name := pick(m.Rand, "raw/"+date+"/x", "raw/"+date+"/y", "extra/"+date) + "/value"
	m.sources[name] += 1 + m.IntN(1000)
	m.write(name, fmt.Sprintln(m.sources[name]))
	// Two writes within one tick of the file system's clock would otherwise look alike.
	written := time.Unix(int64(1e9+m.sources[name]), 0)
	m.must(os.Chtimes(filepath.Join(m.dir, name), written, written))
}

func (m *model) editJob() {
	m.versions[m.IntN(len(m.versions))]++
	m.writeProject()
}

func (m *model) run(args ...string) string {
	m.Helper()
	var out bytes.Buffer
	if code := cli.Run(m.Context(), append(args, "-C", m.dir, "--now", modelNow), nil, &out, &out); code > 1 {
		m.Fatalf("%v: exit %d: %s", args, code, &out)
	}
	return out.String()
}

func (m *model) target() []string {
	first := 4 + m.IntN(modelDays)
	return []string{fmt.Sprint("d", m.IntN(len(m.datasets))), fmt.Sprintf("2024-03-%02d/2024-03-%02d", first, first+m.IntN(6))}[:m.IntN(3)]
}

// outputs returns each output file's text, and checks that each partition is whole.
func (m *model) outputs() map[string]string {
	files := map[string]string{}
	root := os.DirFS(m.dir)
	m.must(fs.WalkDir(root, ".", func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() || !strings.HasPrefix(path, "out/") || strings.Contains(path, "/.") {
			return err
		}
		text, err := fs.ReadFile(root, path)
		files[path] = string(text)
		return err
	}))
	for path, text := range files {
		if folder := filepath.Dir(path); text == "" || files[folder+"/value"] != files[folder+"/twin"] {
			m.Fatalf("%s is not whole", folder)
		}
	}
	return files
}

// settle builds once more, and checks that the result is that of a build from nothing.
func (m *model) settle() {
	m.must(os.RemoveAll(filepath.Join(m.dir, "fail")))
	m.run("build")
	if again := m.run("build"); !strings.Contains(again, "nothing to build") {
		m.Fatalf("one build was not enough:\n%s", again)
	}
	got, fresh := m.outputs(), *m
	fresh.dir = m.TempDir()
	fresh.write("job.sh", modelJob)
	fresh.writeProject()
	for name, value := range m.sources {
		fresh.write(name, fmt.Sprintln(value))
	}
	fresh.run("build")
	maps.DeleteFunc(got, func(path, _ string) bool { return strings.Contains(path, modelNow) }) // built early, by name
	if want := fresh.outputs(); !maps.Equal(got, want) {
		maps.DeleteFunc(want, func(path, text string) bool { return got[path] == text })
		m.Fatalf("these differ from a build from nothing: %v\n%s", want, strings.Join(m.datasets, ""))
	}
}

func TestIncrementalBuildsEqualABuildFromNothing(t *testing.T) {
	for seed := range uint64(8) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			t.Parallel()
			m := newModel(t, seed)
			for range 25 {
				switch m.IntN(12) {
				case 0:
					m.editJob()
				case 1:
					m.write(fmt.Sprint("fail/d", m.IntN(len(m.datasets))), "")
				case 2, 3:
					m.must(os.RemoveAll(filepath.Join(m.dir, "fail")))
					m.run("status")
				case 4, 5, 6, 7:
					m.changeSource()
				default:
					m.run(append([]string{"build"}, m.target()...)...)
				}
			}
			m.settle()
			journal, err := os.ReadFile(filepath.Join(m.dir, "journal"))
			m.must(err)
			last := map[string]string{}
			for line := range strings.Lines(string(journal)) {
				task, read, _ := strings.Cut(line, ":")
				if last[task] == read {
					t.Errorf("%s ran again with the same job and inputs\n%s", task, strings.Join(m.datasets, ""))
				}
				last[task] = read
			}
		})
	}
}

func TestACrashAtEachStepOfTheWriteOrderLosesNothing(t *testing.T) {
	crash := errors.New("injected crash")
	for seed, step := range []string{"claimed", "staged", "published", "synced", "recording"} {
		t.Run(step, func(t *testing.T) {
			t.Parallel()
			m := newModel(t, uint64(seed))
			crashes := 0
			for range 8 {
				m.changeSource()
				m.editJob()
				p, err := project.Load(m.dir, os.LookupEnv)
				m.must(err)
				e, err := engine.Open(t.Context(), p, func(string) {})
				m.must(err)
				var countdown atomic.Int64
				countdown.Store(2 + m.Int64N(4))
				_, err = e.Build(t.Context(), engine.Request{Now: p.Zone.Instant(calendar.Date(2024, 3, 14))}, build.Options{
					Pool: build.NewPool(2),
					Checkpoint: func(reached string) error {
						if reached == step && countdown.Add(-1) == 0 {
							return crash
						}
						return nil
					},
				})
				if m.must(e.Close()); errors.Is(err, crash) {
					crashes++
				} else {
					m.must(err)
				}
				m.outputs()
			}
			if m.settle(); crashes == 0 {
				t.Fatal("no crash was injected")
			}
		})
	}
}

func TestKillsAtRandomMomentsLoseNothing(t *testing.T) {
	for seed := range uint64(5) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			t.Parallel()
			m := newModel(t, 20+seed)
			for kills, patience := 0, 400*time.Millisecond; kills < 11; {
				m.changeSource()
				m.editJob()
				ctx, cancel := context.WithTimeout(t.Context(), patience/4+time.Duration(m.Int64N(int64(patience))))
				command := exec.CommandContext(ctx, "partita", "build", "-C", m.dir, "--now", modelNow)
				err := command.Run()
				cancel()
				switch state := command.ProcessState; {
				case state == nil: // the time ran out before it started
					patience *= 2
				case state.Sys().(syscall.WaitStatus).Signaled():
					kills++
				case state.ExitCode() > 1:
					t.Fatalf("the build after a kill failed: %v", err)
				default:
					patience = patience * 2 / 3
				}
				m.run("status") // recovers
				m.outputs()
			}
			m.settle()
		})
	}
}
