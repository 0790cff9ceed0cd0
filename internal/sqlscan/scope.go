package sqlscan

import "strings"

// scope is what is known inside one pair of brackets, or in one statement outside any.
type scope struct {
	parent *scope

	query     bool // FROM begins a clause here, unlike in EXTRACT(x FROM y)
	selecting bool // inside a select list
	from      bool // inside a FROM clause, where a comma brings another table
	wantTable bool // the next name is a table
	wantAlias bool // the next name is the alias of the table before it
	modifying bool // DELETE or MERGE, whose USING brings a table

	with      bool // inside the list after WITH
	recursive bool
	defining  string // the CTE whose body is open; unless recursive, it is not yet visible
	ctes      map[string]bool

	aliases map[string]int // the index of the reference that each alias stands for, or -1
}

func (sc *scope) define(cte string) {
	if sc.ctes == nil {
		sc.ctes = map[string]bool{}
	}
	sc.ctes[strings.ToLower(cte)] = true
}

func (sc *scope) isCTE(name string) bool {
	name = strings.ToLower(name)
	for ; sc != nil; sc = sc.parent {
		if sc.ctes[name] {
			return true
		}
	}
	return false
}

func (sc *scope) alias(name string, reference int) {
	if sc.aliases == nil {
		sc.aliases = map[string]int{}
	}
	sc.aliases[strings.ToLower(name)] = reference
}
