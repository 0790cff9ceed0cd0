package rowstore

import (
	"fmt"
)

// StrayRows counts rows that belong to no partition, and remembers the first.
type StrayRows struct {
	count int64
	first string
}

// Add counts some rows. describe is called only for the first.
func (s *StrayRows) Add(count int64, describe func() string) {
	if s.count == 0 {
		s.first = describe()
	}
	s.count += count
}

// Warning returns one warning, or none if no row was counted.
func (s *StrayRows) Warning(reason string) []string {
	switch s.count {
	case 0:
		return nil
	case 1:
		return []string{fmt.Sprintf("1 row is left out for %s: %s", reason, s.first)}
	}
	return []string{fmt.Sprintf("%d rows are left out for %s; the first is %s", s.count, reason, s.first)}
}
