// Package cluster runs tasks on other machines, through Temporal.
//
// A task is one short workflow with one activity, so no history grows with the
// size of a build. The coordinator starts it and waits. A worker runs the job and
// stages the output under a name unique to that try. Only the coordinator, which
// holds the lease, publishes, so a worker that wakes late overwrites nothing.
package cluster

import (
	"bytes"
	"compress/zlib"
	"encoding/json"
	"errors"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	workflowpb "go.temporal.io/api/workflow/v1"
	"go.temporal.io/sdk/converter"
	"go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/workflow"

	"github.com/partita-dev/partita/internal/check"
	"github.com/partita-dev/partita/internal/fault"
	"github.com/partita-dev/partita/internal/job"
	"github.com/partita-dev/partita/internal/store"
)

// The names under which workers register their code.
const (
	taskWorkflowName = "partita.task"
	rollCallName     = "partita.rollcall"
	jobActivityName  = "partita.job"
)

// protocolVersion changes whenever a worker of another version could misread an order.
const protocolVersion = 1

const (
	// heartbeatTimeout outlasts outageLimit, with the heartbeat before an outage and the reconnection after it.
	// A dead worker is found much sooner, by its pulse.
	heartbeatTimeout = 3 * time.Minute
	// maxTries bounds how many workers one task may lose. These tries are apart from the job's `retries`.
	maxTries = 5
	// Temporal demands a limit. The job's own `timeout` is the worker's to enforce.
	longestJob = 365 * 24 * time.Hour
)

// Temporal warns of a payload over 256 KB and refuses one over 2 MB. JSON adds a third to bytes.
const (
	plainTaskLimit  = 16 << 10 // a smaller task stays readable in Temporal's own tools
	packedTaskLimit = 1300 << 10
	logLimit        = 128 << 10
	outcomeLimit    = 1900 << 10 // as JSON
	batchLimit      = 50_000     // an outcome has a digest for each partition
)

// order is what a worker is sent. It has either Task or Packed.
type order struct {
	Protocol int
	Premises []job.Premise
	Task     json.RawMessage `json:",omitempty"`
	Packed   []byte          `json:",omitempty"`
}

// newOrder leaves out the attempt, so that two builds make the same order for the same work.
func newOrder(task job.Task, premises []job.Premise) (order, error) {
	o := order{Protocol: protocolVersion, Premises: premises}
	if !hasTextKeys(task) {
		return o, fault.New(fault.Unmet, "a key value of the task or its inputs is not UTF-8, so it cannot be sent to a worker")
	}
	task.Attempt = store.Attempt{}
	text, err := json.Marshal(task)
	if err != nil || len(text) <= plainTaskLimit {
		o.Task = text
		return o, err
	}
	var packed bytes.Buffer
	w := zlib.NewWriter(&packed)
	_, err = w.Write(text)
	if err := errors.Join(err, w.Close()); err != nil {
		return o, err
	}
	o.Packed = packed.Bytes()
	if len(o.Packed) > packedTaskLimit || len(task.Partitions) > batchLimit {
		return o, fault.New(fault.Unmet, "the task is too large for Temporal, which takes 2 MB at most").
			WithFix("lower its batch, or have it read fewer key values through a dataset in between")
	}
	return o, nil
}

// hasTextKeys reports whether JSON would carry all of a task's key values unchanged.
func hasTextKeys(task job.Task) bool {
	garbled := func(s store.Slice) bool { return !utf8.ValidString(strings.Join(s.Keys, "|")) }
	for _, input := range task.Inputs {
		for _, read := range input.Reads {
			if slices.ContainsFunc(read.Slices, garbled) {
				return false
			}
		}
	}
	return !garbled(task.Slice)
}

func (o order) task() (task job.Task, err error) {
	if o.Packed == nil {
		err = json.Unmarshal(o.Task, &task)
		return task, err
	}
	r, err := zlib.NewReader(bytes.NewReader(o.Packed))
	if err == nil {
		err = json.NewDecoder(r).Decode(&task)
	}
	return task, err
}

// outcome is what a worker made of an order.
type outcome struct {
	Worker string
	// Try counts from 1. The tries before it were lost with their workers.
	Try     int64
	Log     []byte         `json:",omitempty"`
	Content []uint64       `json:",omitempty"`
	Checked check.Report   `json:",omitzero"`
	Others  []check.Report `json:",omitempty"`
	// Signature is that of the staged output, or 0 if the job stages nothing.
	Signature uint64   `json:",omitempty"`
	Failure   *failure `json:",omitempty"`
	// Stopped is set when the workflow was cancelled while the job ran.
	Stopped bool `json:",omitempty"`
}

// fit makes an outcome small enough to be sent, since one that Temporal refuses would pass for a lost worker.
// It drops the rows and the output of all but the first findings. If that is too little it fails, and drops the results.
func (out *outcome) fit() error {
	const detailed = 10
	if out.size() <= outcomeLimit {
		return nil
	}
	for _, report := range out.reports() {
		for i := detailed; i < len(report.Findings); i++ {
			report.Findings[i].Sample, report.Findings[i].Output = nil, ""
		}
	}
	if out.size() <= outcomeLimit {
		return nil
	}
	out.Content, out.Checked, out.Others, out.Signature = nil, check.Report{}, nil, 0
	return fault.New(fault.Unmet, "the task's result is too large for Temporal, which takes 2 MB at most").
		WithFix("lower its batch, or see with `partita preview` which of its checks fail")
}

func (out *outcome) size() int {
	text, _ := json.Marshal(out) // it holds only text and numbers
	return len(text)
}

func (out *outcome) reports() []check.Report {
	return append([]check.Report{out.Checked}, out.Others...)
}

// beat is what a heartbeat says of a try. A worker of an earlier release sends none.
type beat struct {
	// Waiting is set while the worker has no slot for it. The job then begins only after Temporal has taken a beat without it.
	Waiting bool `json:",omitempty"`
	// Output is the end of what the job has printed.
	Output []byte `json:",omitempty"`
}

func lastBeat(try *workflowpb.PendingActivityInfo) (b beat) {
	_ = converter.GetDefaultDataConverter().FromPayloads(try.GetHeartbeatDetails(), &b) // if there is none, it is zero
	return b
}

// failure is a fault.Error in a form that travels.
type failure struct {
	Kind         fault.Kind
	Message, Fix string
	// Refused is set when the worker did not start the job, which another worker still may.
	Refused bool
}

// stagingAttempt names what one try of one workflow run stages. The owner is the run
// and not the build, so that clearing up after a dead build spares the work that the next adopts.
func stagingAttempt(runID string, try int64) store.Attempt {
	return store.Attempt{Owner: strings.ReplaceAll(runID, "-", ""), Serial: try}
}

// failedOutcome is the type of the workflow's error whose details are an outcome.
const failedOutcome = "partita.failed"

// taskWorkflow hands an order to workers until one of them answers.
func taskWorkflow(ctx workflow.Context, o json.RawMessage) (out outcome, err error) {
	ctx = workflow.WithActivityOptions(ctx, workflow.ActivityOptions{
		StartToCloseTimeout: longestJob,
		HeartbeatTimeout:    heartbeatTimeout,
		WaitForCancellation: true,
		RetryPolicy:         &temporal.RetryPolicy{InitialInterval: time.Second, BackoffCoefficient: 1, MaximumAttempts: maxTries},
	})
	err = workflow.ExecuteActivity(ctx, jobActivityName, o).Get(ctx, &out)
	if err == nil && out.Failure != nil {
		err = temporal.NewNonRetryableApplicationError(out.Failure.Message, failedOutcome, nil, out) // so that Temporal shows it as failed
	}
	return out, err
}

// rollCall ends as soon as any worker sees it, even one whose slots are all busy.
func rollCall(workflow.Context) error { return nil }
