package project

import (
	"cmp"
	"net"
	"slices"

	"go.yaml.in/yaml/v3"
)

var (
	urlKeys      = []string{"url"}
	executorKeys = []string{"temporal", "namespace", "queue", "tls", "api_key"}
	historyKeys  = []string{"builds", "days"}
)

// readSettings reads what the top level says about the whole project. A URL may hold a secret, so no message repeats one.
func (r reader) readSettings(top fields) {
	before := len(r.errors)
	r.frame, r.marks = r.readFrame(top), r.readMarks(top, r.marks)
	r.badDefaults = len(r.errors) > before
	r.project.Zone = r.frame.Zone

	for _, connection := range r.entriesOf(top.get("connections")) {
		r.connections[connection.name()] = r.readConnectionEntry(connection)
	}
	r.readLedger(top.get("ledger").optional())
	r.readExecutor(top.get("executor").optional())
	for _, hook := range r.atMost(maxWebhooks, "webhooks", r.items(top.get("notify"))) {
		r.readWebhook(hook)
	}
	r.readEnvironments(top.get("environments"))
	history := r.fields(top.get("history"), historyKeys)
	r.project.History = History{Builds: r.count(history.get("builds"), 1, 200), Days: r.count(history.get("days"), 0, 30)}
}

// readURL reads a URL that stands alone or under one of the given keys, beside which there may be others.
func (r reader) readURL(f field, keys []string, others ...string) (string, bool) {
	if !f.is(yaml.MappingNode) {
		return r.expanded(f)
	}
	entries := r.fields(f, slices.Concat(keys, others))
	for _, key := range keys {
		if value := entries.get(key); !value.absent() {
			return r.expanded(value)
		}
	}
	if !slices.ContainsFunc(entries, func(f field) bool { return !slices.Contains(others, f.name()) }) {
		r.fail(f.node, f.name()+" has no URL", "write {"+keys[0]+": URL}")
	}
	return "", false
}

func (r reader) readExecutor(f field) {
	const fix = "write executor: {temporal: HOST:PORT}"
	if f.absent() || f.word() == "local" {
		return
	}
	if !f.is(yaml.MappingNode) {
		r.fail(f.node, "executor must be local or a mapping", fix)
		return
	}
	entries := r.fields(f, executorKeys)
	setting := func(key string) string {
		value, _ := r.expanded(entries.get(key))
		return value
	}
	server := entries.get("temporal")
	address, ok := r.expanded(server)
	if server.absent() {
		r.fail(f.key, "executor names no server", fix)
	} else if _, _, err := net.SplitHostPort(address); ok && err != nil {
		r.fail(server.node, "temporal is not a host and a port", fix+", such as localhost:7233")
	}
	tls := entries.get("tls")
	if text, ok := r.expanded(tls); ok {
		resolved := *tls.node
		resolved.Value, tls.node = text, &resolved
	} else {
		tls = field{}
	}
	r.project.Executor = &Executor{
		Temporal:  address,
		Namespace: cmp.Or(setting("namespace"), "default"),
		Queue:     cmp.Or(setting("queue"), "partita"),
		TLS:       r.flag(tls, false),
		APIKey:    setting("api_key"),
	}
}
