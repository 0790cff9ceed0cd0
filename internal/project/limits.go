package project

import "cmp"

// Limits on a project's lists, each far above real use. The manual's table of limits repeats them.
const (
	maxChecks        = 10_000 // of one dataset, where each column of not_null and values is one
	maxAllowedValues = 100_000
	maxSchemaColumns = 10_000
	maxVariables     = 1000 // under one vars, env or options
	maxWebhooks      = 1000
	maxRefreshes     = 100
	// PostgreSQL cuts a longer name short, so that two environments could share a schema.
	maxSchemaName = 63
	// maxSubstitutions is how deep the search for a command's scripts follows $( ).
	maxSubstitutions = 32
)

// atMost returns a list that is within its limit. Any other is refused, and not read.
func (r reader) atMost(limit int, what string, list fields) fields {
	if len(list) <= limit {
		return list
	}
	r.failf(cmp.Or(list[limit].node, list[limit].key), "list fewer", "there are %d %s, and the limit is %d", len(list), what, limit)
	return nil
}
