package store

import (
	"maps"
	"slices"
	"sync"
)

// Cache makes the value for each key once. Failures are tried again.
type Cache[K comparable, V any] struct {
	mu     sync.Mutex
	values map[K]V
}

// Get returns a key's value. create runs under the cache's lock.
func (m *Cache[K, V]) Get(key K, create func() (V, error)) (V, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if v, ok := m.values[key]; ok {
		return v, nil
	}
	v, err := create()
	if err == nil {
		if m.values == nil {
			m.values = map[K]V{}
		}
		m.values[key] = v
	}
	return v, err
}

// All returns the values made so far, in any order.
func (m *Cache[K, V]) All() []V {
	m.mu.Lock()
	defer m.mu.Unlock()
	return slices.Collect(maps.Values(m.values))
}
