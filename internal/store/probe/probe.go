package probe

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"os/exec"
	"strings"
	"sync"

	"github.com/partita-dev/partita/internal/calendar"
	"github.com/partita-dev/partita/internal/fault"
	"github.com/partita-dev/partita/internal/partition"
	"github.com/partita-dev/partita/internal/proc"
	"github.com/partita-dev/partita/internal/secret"
	"github.com/partita-dev/partita/internal/store"
)

// probeStore is a `probe:`: the user's command prints the partitions that exist.
type probeStore struct{ store.Base }

// Locate implements store.Store. It does not show the command, which may hold a secret.
func (p *probeStore) Locate([]string, int64) string { return p.Dataset.Name }

// Scan implements store.Store.
func (p *probeStore) Scan(ctx context.Context, q store.Query) (groups []store.Group, err error) {
	if len(q.Periods) == 0 {
		return nil, nil
	}
	err = store.WithTimeout(ctx, 1, func(ctx context.Context) (err error) {
		groups, err = p.ask(ctx, q)
		return err
	})
	return groups, p.Failure("ask its probe", err)
}

func (p *probeStore) command(ctx context.Context, q store.Query) *exec.Cmd {
	cmd := proc.Shell(ctx, p.Set.Project().Folder(), p.Dataset.Store.Location)
	cmd.Env = append(proc.Environ(), p.Dataset.Variables...)
	cmd.Env = append(cmd.Env, "PARTITA_DATASET="+p.Dataset.Name)
	if cal := p.Dataset.Calendar; cal != nil {
		instants := cal.Instants(q.Periods.Bounds())
		start, end := cal.Zone().Format(instants.Lo), cal.Zone().Format(instants.Hi)
		cmd.Env = append(cmd.Env, "PARTITA_START="+start, "PARTITA_END="+end)
	}
	return cmd
}

// ask runs the probe, and judges each line as it comes.
func (p *probeStore) ask(ctx context.Context, q store.Query) ([]store.Group, error) {
	running, stop := context.WithCancel(ctx)
	defer stop()
	refusals := &stopper{stop: stop}
	output, input := io.Pipe()
	var complaints proc.Tail
	cmd := p.command(running, q)
	cmd.Stdout = &limited{name: "stdout", to: input, stopper: refusals}
	masked, flush := p.Set.Project().Mask().Writer(&complaints)
	cmd.Stderr = &limited{name: "stderr", to: masked, stopper: refusals}

	var groups []store.Group
	var reading sync.WaitGroup
	reading.Go(func() {
		var err error
		groups, err = p.parse(output, q)
		if err != nil {
			refusals.refuse(err)
			_, _ = io.Copy(io.Discard, output) // a probe that is blocked could not end by itself
		}
	})
	err := proc.Run(cmd)
	_ = flush() // a Tail takes any write
	stopped := running.Err() != nil && ctx.Err() == nil
	_ = input.Close() // it cannot fail
	reading.Wait()

	switch said := complaints.String(); {
	case err == nil || stopped:
		return groups, refusals.reason
	case said != "":
		return nil, fmt.Errorf("%w: %s", err, said)
	}
	return nil, fault.Storagef("%w", err).WithFix("a probe must exit 0, even when it finds nothing")
}

func (p *probeStore) parse(output io.Reader, q store.Query) ([]store.Group, error) {
	var found store.Collector
	seen := map[uint64]struct{}{}
	lines := bufio.NewScanner(output)
	lines.Buffer(make([]byte, 64<<10), maxLineLength)
	for count := 1; lines.Scan(); count++ {
		if count > maxLines {
			return nil, fault.Storagef("it printed more than %d million lines", maxLines/1_000_000).WithFix(printLess)
		}
		id, version, _ := strings.Cut(strings.TrimPrefix(lines.Text(), "\ufeff"), "\t")
		id, version = strings.TrimSpace(id), strings.TrimSpace(version)
		line := store.HashTexts(id, version)
		if _, repeated := seen[line]; repeated || id == "" {
			continue
		}
		seen[line] = struct{}{}
		keys, ordinal, ok := p.parseID(id)
		if !ok {
			return nil, p.notAnID(lines.Text(), q)
		}
		if q.Periods.Contains(ordinal) && q.AdmitsAll(keys) {
			found.Add(keys, ordinal, store.HashTexts(version))
		}
	}
	if lines.Err() != nil { // the pipe itself cannot fail
		return nil, fault.Storagef("it printed a line of more than %d MiB", maxLineLength>>20).WithFix("%s", p.howToPrint(q))
	}
	return found.Sorted(), nil
}

// notAnID masks the whole line first, since a secret may hold a tab.
func (p *probeStore) notAnID(line string, q store.Query) error {
	id, _, _ := strings.Cut(p.Set.Redact(line), "\t")
	id = secret.Excerpt(strings.TrimSpace(id), 100)
	return fault.Storagef("it printed %q, which is not a partition's id", id).WithFix("%s", p.howToPrint(q))
}

func (p *probeStore) howToPrint(q store.Query) string {
	return "print one id a line, as " + p.sampleID(q) + ", then a tab and a version if there is one; send all else to stderr"
}

func (p *probeStore) parseID(id string) (keys []string, ordinal int64, ok bool) {
	cal := p.Dataset.Calendar
	if cal == nil && len(p.Dataset.Keys) == 0 {
		return nil, 0, id == partition.NoPartition
	}
	keys = strings.Split(id, "|")
	if cal != nil {
		ordinal, ok = p.parseTime(keys[0])
		if !ok {
			return nil, 0, false
		}
		keys = keys[1:]
	}
	for i := range keys {
		keys[i] = partition.Unescape(keys[i])
	}
	return keys, ordinal, len(keys) == len(p.Dataset.Keys)
}

// parseTime reads any spelling of a period's id, or the time at which it starts.
// A longer period does not say that each partition in it is there, nor a shorter one that all of a partition is.
func (p *probeStore) parseTime(text string) (ordinal int64, ok bool) {
	cal, frame := p.Dataset.Calendar, p.Dataset.Frame
	moment, err := calendar.ParseMoment(text)
	if err != nil || moment.Relative() {
		return 0, false
	}
	printed := moment.Span(frame, 0)
	periods := cal.Overlapping(printed)
	if periods.Len() != 1 {
		return 0, false
	}
	// SQL spells the start of a month or a year as a date.
	isDate := printed.Len() > calendar.DaySeconds/2 && printed.Len() < 2*calendar.DaySeconds
	isStart := (isDate || strings.Contains(text, ":")) && printed.Lo == cal.Start(periods.Lo)
	if isStart || printed == cal.Instants(periods) {
		return periods.Lo, true
	}
	// An id may name less than its period, as a week's names its first day.
	id, err := calendar.ParseMoment(cal.ID(periods.Lo))
	return periods.Lo, err == nil && printed == id.Span(frame, 0)
}

func (p *probeStore) sampleID(q store.Query) string {
	parts := p.KeyNames()
	for i := range parts {
		parts[i] = strings.ToUpper(parts[i])
	}
	if cal := p.Dataset.Calendar; cal != nil {
		parts = append([]string{cal.ID(q.Periods[0].Lo)}, parts...)
	}
	if len(parts) == 0 {
		return partition.NoPartition
	}
	return strings.Join(parts, "|")
}

// Traits implements store.Store.
func (p *probeStore) Traits() store.Traits { return store.Traits{ExactSignatures: true} }
