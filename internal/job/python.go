package job

import (
	"context"
	_ "embed"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"
	"sync"
	"time"

	"github.com/partita-dev/partita/internal/fault"
	"github.com/partita-dev/partita/internal/layout"
	"github.com/partita-dev/partita/internal/proc"
	"github.com/partita-dev/partita/internal/secret"
)

//go:embed python.py
var pythonServer string

// pythonLimit is how long one call of a function may take, the file's imports included.
const pythonLimit = 20 * time.Second

// Python calls users' dependency functions, all in one process of their own
// python3, which starts at the first call. It is safe for concurrent use.
type Python struct {
	root  string
	mask  *secret.Mask
	limit time.Duration

	mu       sync.Mutex
	cmd      *exec.Cmd
	kill     context.CancelFunc
	requests io.WriteCloser
	answers  *os.File
	decoder  *json.Decoder
	output   proc.Tail
	flush    func() error // passes on the last of the output
}

// NewPython returns a Python that runs in a project's root, and whose errors are masked.
func NewPython(root string, mask *secret.Mask) *Python {
	return &Python{root: root, mask: mask, limit: pythonLimit}
}

// Call returns the file's get_dependencies(id) for each id. Its error is a
// *fault.Error of kind Usage that names the id, with the traceback or the time limit.
func (p *Python) Call(ctx context.Context, file string, ids []string) ([][]string, error) {
	if len(ids) == 0 {
		return nil, nil
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.cmd == nil {
		if err := p.start(); err != nil {
			return nil, fault.Usagef("cannot start python3 to call %s for %s: %w", file, ids[0], err).WithFix("install Python 3, and put python3 on PATH")
		}
	}
	defer context.AfterFunc(ctx, p.kill)()
	path := layout.Absolute(p.root, file)
	// A process that cannot take the request gives no answer either, which is reported below.
	_ = json.NewEncoder(p.requests).Encode(map[string]any{"file": path, "ids": ids})

	results := make([][]string, len(ids))
	for i, id := range ids {
		var answer struct {
			IDs   []string
			Error string
		}
		err := p.answers.SetReadDeadline(time.Now().Add(p.limit))
		if err == nil {
			err = p.decoder.Decode(&answer)
		}
		call := fmt.Sprintf("get_dependencies(%q) in %s", id, file)
		if err != nil {
			return nil, p.broke(ctx, call, err)
		}
		if answer.Error != "" {
			traceback := strings.ReplaceAll(strings.TrimRight(p.mask.Hide(answer.Error), "\n"), p.root+"/", "")
			return nil, fault.Usagef("%s failed:\n    %s", call, strings.ReplaceAll(traceback, "\n", "\n    "))
		}
		results[i] = answer.IDs
	}
	return results, nil
}

func (p *Python) start() error {
	answers, sink, err := os.Pipe()
	if err != nil {
		return err
	}
	ctx, kill := context.WithCancel(context.Background())
	cmd := proc.Command(ctx, p.root, "python3", "-B", "-c", pythonServer)
	p.output = proc.Tail{}
	cmd.Stdout = sink
	cmd.Stderr, p.flush = p.mask.Writer(&p.output)
	if p.requests, err = cmd.StdinPipe(); err == nil {
		err = cmd.Start()
	}
	if err := errors.Join(err, sink.Close()); err != nil {
		kill()
		return errors.Join(err, answers.Close())
	}
	p.cmd, p.kill, p.answers, p.decoder = cmd, kill, answers, json.NewDecoder(answers)
	return nil
}

// broke ends a process that gave no answer, so that the next call starts another.
func (p *Python) broke(ctx context.Context, call string, cause error) error {
	_ = p.stop() // the cause matters more
	switch {
	case ctx.Err() != nil:
		return fault.Usagef("%s was stopped: %w", call, ctx.Err())
	case errors.Is(cause, os.ErrDeadlineExceeded):
		return fault.Usagef("%s timed out: no answer within %s", call, p.limit).WithFix("look for an endless loop, or a wait for the network")
	}
	return fault.Usagef("python3 ended during %s", call).WithFix("%s", p.output.String())
}

func (p *Python) stop() error {
	p.kill()
	_ = proc.Wait(p.cmd) // it was just told to end
	_ = p.flush()        // a Tail takes any write
	p.cmd = nil
	return p.answers.Close()
}

// Close ends the process, if there is one.
func (p *Python) Close() error {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.cmd == nil {
		return nil
	}
	return p.stop()
}
