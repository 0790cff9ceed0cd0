package ledger

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strconv"

	"github.com/partita-dev/partita/internal/graph"
	"github.com/partita-dev/partita/internal/partition"
)

// A remark is a line on what checks found of a source's partition. It is only for people, so the oldest are dropped.
const mostRemarks = 200

type remark struct {
	Partition string `json:"partition"` // quoted, as JSON cannot hold every byte
	Text      string `json:"text"`
}

func (b *Book) remarksNote(d *graph.Dataset) string {
	return fmt.Sprint("remarks ", b.pages[d.Index].ID)
}

func (b *Book) remarks(ctx context.Context, d *graph.Dataset) (remarks []remark, err error) {
	var note []byte
	err = b.ask(ctx, func(q querier) error {
		return each(ctx, q, getNote, []any{b.remarksNote(d)}, []any{&note}, func() error { return nil })
	})
	if err != nil || note == nil {
		return nil, err
	}
	err = json.Unmarshal(note, &remarks)
	return remarks, err
}

// Remark returns the remark on a partition, or "".
func (b *Book) Remark(ctx context.Context, d *graph.Dataset, id string) (string, error) {
	remarks, err := b.remarks(ctx, d)
	for _, r := range remarks {
		if r.Partition == strconv.Quote(id) {
			return r.Text, nil
		}
	}
	return "", err
}

// EditRemarks replaces the remarks on some partitions, where "" is none. It must be called within Update.
func (b *Book) EditRemarks(
	ctx context.Context, d *graph.Dataset, of partition.Set, edit func(tuple, ordinal int64, old string) string,
) error {
	remarks, err := b.remarks(ctx, d)
	if err != nil {
		return err
	}
	old := map[string]string{}
	for _, r := range remarks {
		old[r.Partition] = r.Text
	}
	var newer []remark
	for tuple, ordinal := range of.Each() {
		id := strconv.Quote(d.Grid.ID(tuple, ordinal))
		if text := edit(tuple, ordinal, old[id]); text != "" {
			newer = append(newer, remark{id, text})
		}
		delete(old, id)
	}
	if newer == nil && len(old) == len(remarks) {
		return nil
	}
	remarks = append(slices.DeleteFunc(remarks, func(r remark) bool { return old[r.Partition] == "" }), newer...)
	note, err := json.Marshal(remarks[max(0, len(remarks)-mostRemarks):])
	if err == nil {
		_, err = b.tx.ExecContext(ctx, setNote, b.remarksNote(d), note)
	}
	return err
}
