package store

import (
	"fmt"
	"slices"

	"github.com/partita-dev/partita/internal/fault"
)

// Base is what every store knows. Each kind embeds it.
type Base struct {
	Set     *Set
	Dataset *Dataset
}

// Warn passes on the dataset's first warning about each topic.
func (b Base) Warn(topic, format string, args ...any) {
	b.Set.warnOnce(b.Dataset.Name+" "+topic, b.Dataset.Name+": "+b.Set.project.Mask().Hide(fmt.Sprintf(format, args...)))
}

// Failure says whose store failed at what, and takes out any secret. It passes nil through.
func (b Base) Failure(doing string, err error) error {
	if err == nil {
		return nil
	}
	message, fix := fault.Split(err)
	clean := b.Set.project.Mask().Hide(redact(message, b.Dataset.Store.Connection))
	if clean != message || fix != "" {
		err = fault.New(fault.KindOf(err), "%s", clean)
	}
	return fault.New(fault.KindOf(err), "%s: cannot %s: %w", b.Dataset.Name, doing, err).WithFix("%s", fix)
}

// KeyNames returns the keys' names, in declared order.
func (b Base) KeyNames() []string { return b.Dataset.KeyNames() }

// DeclaredValues returns each key's values, sorted.
func (b Base) DeclaredValues() [][]string {
	values := make([][]string, len(b.Dataset.Keys))
	for i, k := range b.Dataset.Keys {
		values[i] = slices.Sorted(slices.Values(k.Values))
	}
	return values
}
