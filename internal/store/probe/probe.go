package probe

import (
	"bytes"
	"context"
	"fmt"
	"strings"

	"github.com/partita-dev/partita/internal/calendar"
	"github.com/partita-dev/partita/internal/fault"
	"github.com/partita-dev/partita/internal/partition"
	"github.com/partita-dev/partita/internal/proc"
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
	err = store.WithTimeout(ctx, 1, func(ctx context.Context) error {
		output, err := p.run(ctx, q)
		if err == nil {
			groups, err = p.parse(output, q)
		}
		return err
	})
	return groups, p.Failure("ask its probe", err)
}

func (p *probeStore) run(ctx context.Context, q store.Query) (string, error) {
	cmd := proc.Shell(ctx, p.Set.Project().Folder(), p.Dataset.Store.Location)
	cmd.Env = append(proc.Environ(), "PARTITA_DATASET="+p.Dataset.Name)
	if cal := p.Dataset.Calendar; cal != nil {
		instants := cal.Instants(q.Periods.Bounds())
		cmd.Env = append(cmd.Env, "PARTITA_START="+cal.Zone().Format(instants.Lo), "PARTITA_END="+cal.Zone().Format(instants.Hi))
	}
	var output bytes.Buffer
	var complaints proc.Tail
	cmd.Stdout, cmd.Stderr = &output, &complaints
	if err := proc.Run(cmd); err != nil {
		if said := complaints.String(); said != "" {
			return "", fmt.Errorf("%w: %s", err, said)
		}
		return "", fault.Storagef("%w", err).WithFix("a probe must exit 0, even when it finds nothing")
	}
	return output.String(), nil
}

func (p *probeStore) parse(output string, q store.Query) ([]store.Group, error) {
	var found store.Collector
	seen := map[string]bool{}
	for line := range strings.Lines(strings.TrimPrefix(output, "\ufeff")) {
		id, version, _ := strings.Cut(line, "\t")
		id, version = strings.TrimSpace(id), strings.TrimSpace(version)
		if id == "" || seen[id+"\t"+version] {
			continue
		}
		seen[id+"\t"+version] = true
		keys, ordinal, ok := p.parseID(id)
		if !ok {
			return nil, fault.Storagef("it printed %.100q, which is not a partition's id", id).
				WithFix("print one id a line, as %s, then a tab and a version if there is one; send all else to stderr", p.sampleID(q))
		}
		if q.Periods.Contains(ordinal) && q.AdmitsAll(keys) {
			found.Add(keys, ordinal, store.HashTexts(version))
		}
	}
	return found.Sorted(), nil
}

func (p *probeStore) parseID(id string) (keys []string, ordinal int64, ok bool) {
	cal := p.Dataset.Calendar
	if cal == nil && len(p.Dataset.Keys) == 0 {
		return nil, 0, id == partition.NoPartition
	}
	keys = strings.Split(id, "|")
	if cal != nil {
		moment, err := calendar.ParseMoment(keys[0])
		if err != nil || moment.Relative() {
			return nil, 0, false
		}
		// A time that spans several partitions does not say that each of them is there.
		periods := cal.Overlapping(moment.Span(p.Dataset.Frame, 0))
		if periods.Len() != 1 {
			return nil, 0, false
		}
		keys, ordinal = keys[1:], periods.Lo
	}
	for i := range keys {
		keys[i] = partition.Unescape(keys[i])
	}
	return keys, ordinal, len(keys) == len(p.Dataset.Keys)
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
