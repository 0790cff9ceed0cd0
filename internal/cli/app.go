package cli

import (
	"bufio"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"github.com/spf13/cobra"

	"github.com/partita-dev/partita/internal/calendar"
	"github.com/partita-dev/partita/internal/engine"
	"github.com/partita-dev/partita/internal/fault"
	"github.com/partita-dev/partita/internal/proc"
	"github.com/partita-dev/partita/internal/project"
)

// app is one run of the command line.
type app struct {
	args   []string
	stdin  io.Reader
	out    *bufio.Writer
	stderr io.Writer
	colour bool
	// root is dir as an absolute path, from where the command started.
	root func() (string, error)
	// enter is called with the root of each project that is loaded.
	enter func(root string) error

	dir     string
	nowText string
	env     string
	json    bool
	// writes is set for a command that changes stores or records.
	writes bool
	// parsed is set once the arguments are known to be well formed.
	parsed bool

	telling sync.Mutex
	warned  map[string]bool
	// drawn is how many lines of progress stand at the end of stderr.
	drawn int
}

func newApp(args []string, stdin io.Reader, stdout, stderr io.Writer) *app {
	a := &app{
		args: args, stdin: stdin, out: bufio.NewWriterSize(stdout, 64<<10), stderr: stderr,
		colour: wantsColour(stdout),
		enter:  func(string) error { return nil },
	}
	a.root = sync.OnceValues(func() (string, error) { return filepath.Abs(a.dir) })
	return a
}

// loadProduction enters the root each time, since a link that names it may have been moved to another release.
func (a *app) loadProduction() (*project.Project, error) {
	root, err := a.root()
	if err != nil {
		return nil, fault.Usagef("cannot find the project's folder: %w", err)
	}
	p, err := project.Load(root, os.LookupEnv)
	if err != nil {
		return nil, err
	}
	return p, a.enter(root)
}

// now returns --now, read in a zone, or else the clock.
func (a *app) now(zone *calendar.Zone) (int64, error) {
	now := time.Now().Unix()
	if a.nowText == "" {
		return now, nil
	}
	moment, err := calendar.ParseMoment(a.nowText)
	if err != nil {
		return 0, fault.Usagef("--now: cannot read %q as a time", a.nowText).
			WithFix("write 2024-03-05, \"2024-03-05 13:00\" or RFC 3339, in the years %d to %d", calendar.FirstYear, calendar.LastYear)
	}
	return moment.Instant(calendar.Frame{Zone: zone}, now), nil
}

// answerFunc is the body of a command that needs the engine.
type answerFunc func(ctx context.Context, e *engine.Engine, req engine.Request) error

// ask makes a command whose arguments are a target and a spec. Flags may fill in the rest of req.
func (a *app) ask(use, short string, args cobra.PositionalArgs, req *engine.Request, answer answerFunc) *cobra.Command {
	complete := a.completeDataset
	if strings.Contains(use, "TARGET") {
		complete = a.completeTarget
	}
	return &cobra.Command{
		Use: use, Short: short, Args: args, ValidArgsFunction: complete,
		RunE: func(cmd *cobra.Command, args []string) (err error) {
			p, err := a.load()
			if err != nil {
				return err
			}
			if len(args) > 1 && strings.TrimSpace(args[1]) == "" {
				return fault.Usagef("the spec is empty").WithFix("name some partitions, or write '*' for all that are due")
			}
			args = append(args, "", "")
			req.Target, req.Spec = args[0], args[1]
			if req.Now, err = a.now(p.Zone); err != nil {
				return err
			}
			if a.writes {
				if err := a.prepareToWrite(cmd.Context(), p); err != nil {
					return err
				}
			}
			e, err := engine.Open(cmd.Context(), p, a.warn)
			if err != nil {
				return err
			}
			defer func() {
				if closing := e.Close(); err == nil {
					err = closing
				}
			}()
			return answer(cmd.Context(), e, *req)
		},
	}
}

// withWhere adds --where to a command.
func withWhere(cmd *cobra.Command, req *engine.Request) *cobra.Command {
	cmd.Flags().StringArrayVar(&req.Where, "where", nil, "select key values: `key=a,b` or key!=c")
	return cmd
}

// show prints an answer as JSON, or else for people.
func (a *app) show(answer any, forPeople func()) error {
	if !a.json {
		forPeople()
		return nil
	}
	encoder := json.NewEncoder(a.out)
	encoder.SetEscapeHTML(false)
	return encoder.Encode(answer)
}

// printf writes to stdout. Write errors surface when it is flushed.
func (a *app) printf(format string, args ...any) { _, _ = fmt.Fprintf(a.out, format, args...) }

// tell writes a message to stderr, above any progress that is drawn there.
func (a *app) tell(message string) {
	a.telling.Lock()
	defer a.telling.Unlock()
	a.redraw(printable(message)+"\n", 0)
}

func (a *app) redraw(text string, transient int) {
	if a.drawn > 0 {
		text = fmt.Sprintf("\x1b[%dF\x1b[J", a.drawn) + text
	}
	a.drawn = transient
	_, _ = io.WriteString(a.stderr, text)
}

// warn tells each warning once.
func (a *app) warn(message string) {
	a.telling.Lock()
	if a.warned == nil {
		a.warned = map[string]bool{}
	}
	told := a.warned[message]
	a.warned[message] = true
	a.telling.Unlock()
	if !told {
		a.tell("warning: " + message)
	}
}

// command writes a command line that the user can paste, with this run's -C, --env and --now.
func (a *app) command(words ...string) string {
	line := []string{"partita"}
	if a.dir != "." {
		line = append(line, "-C", a.dir)
	}
	line = append(line, words...)
	if a.env != "" {
		line = append(line, "--env", a.env)
	}
	if a.nowText != "" {
		line = append(line, "--now", a.nowText)
	}
	return shellLine(line)
}

func shellLine(words []string) string {
	var quoted []string
	for _, word := range words {
		if word != "" {
			quoted = append(quoted, proc.ShellWord(word))
		}
	}
	return strings.Join(quoted, " ")
}

// again writes another command about the same partitions.
func (a *app) again(verb string, req engine.Request, flags ...string) string {
	words := []string{verb, req.Target, req.Spec}
	for _, filter := range req.Where {
		words = append(words, "--where", filter)
	}
	return a.command(append(words, flags...)...)
}

func (a *app) next(format string, args ...any) {
	a.printf("\n"+a.paint(bold, "next:")+" "+format+"\n", args...)
}

// resolve reads a path that the user typed from the directory that -C names. It must be called before load.
func (a *app) resolve(path string) string {
	if filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(a.dir, path)
}
