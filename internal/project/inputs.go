package project

import (
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/partita-dev/partita/internal/calendar"
	"github.com/partita-dev/partita/internal/graph"
)

var (
	inputKeys    = []string{"dataset", "time", "keys", "python", "clip", "allow_missing", "wait", "on_change"}
	timeRuleKeys = []string{"from", "to", "align", "since", "values", "as_of", "last"}
	keyRuleKeys  = []string{"equals", "values", "map", "key"}
	memberKeys   = []string{"where", "start", "end"}

	notInComposites = slices.Concat([]string{"inputs", "made_by"}, jobKeys, storeKeys)
)

var timeRules = map[string]graph.TimeRuleKind{
	"overlap": graph.TimeOverlap, "equals": graph.TimeEquals, "latest": graph.TimeLatest,
	"all": graph.TimeAll, "as_of": graph.TimeAsOf, "previous": graph.TimePrevious,
}

var keyRules = map[string]graph.KeyRuleKind{
	"equals": graph.KeyEquals, "every": graph.KeyEvery, "latest": graph.KeyLatest, "all": graph.KeyAll,
}

// eachEdge reads the inputs or the members, and notes those whose rules are at fault.
func (e *entry) eachEdge(setting string, read func(field)) {
	seen := map[string]bool{}
	for _, f := range e.named(e.settings.get(setting)) {
		if seen[f.name()] {
			e.failf(f.key, "remove one of the two", "%s lists %s twice", setting, f.name())
			continue
		}
		seen[f.name()] = true
		before := len(e.errors)
		read(f)
		if len(e.errors) > before {
			e.badEdges = append(e.badEdges, f.name())
		}
	}
}

// isDataset reports whether the node names a dataset, and fails if it does not.
func (r reader) isDataset(role string, name *yaml.Node) bool {
	if r.byName[name.Value] == nil {
		r.failf(name, r.suggestDataset(name.Value), "unknown %s %q: there is no such dataset", role, name.Value)
		return false
	}
	return true
}

func (e *entry) readInputs() {
	e.eachEdge("inputs", func(f field) {
		if f.optional().is(yaml.ScalarNode) {
			e.failf(f.node, "write "+f.name()+": {time: "+f.node.Value+"}, or {} for the defaults",
				"the input %s must be a mapping", f.name())
			f.node = nil
		}
		settings := e.fields(f, inputKeys)
		name := f.key
		if dataset := settings.get("dataset"); !dataset.absent() {
			if _, ok := e.text(dataset); !ok {
				return
			}
			name = dataset.node
		}
		input := graph.Input{
			Alias:        f.name(),
			Dataset:      name.Value,
			Time:         e.readTimeRule(settings.get("time")),
			Keys:         e.readKeyRules(settings.get("keys")),
			Overhang:     e.readClip(settings.get("clip")),
			AllowMissing: e.readAllowance(settings.get("allow_missing")),
			IgnoreChange: e.choice(settings.get("on_change"), "ignore", "rebuild") == "ignore",
			NoWait:       !e.flag(settings.get("wait"), true),
		}
		if python := settings.get("python"); !python.absent() {
			e.oneOf(settings, "the function replaces all of an input's rules", "python", "time", "keys")
			input.Python, _ = e.text(python)
			if input.Python != "" {
				e.digest(python, input.Python)
			}
		}
		if e.isDataset("input", name) {
			e.dataset.Inputs = append(e.dataset.Inputs, input)
		}
	})
}

func (r reader) readTimeRule(f field) graph.TimeRule {
	if !f.is(yaml.MappingNode) {
		return graph.TimeRule{Kind: timeRules[r.choice(f, "overlap", "equals", "latest", "all", "as_of", "previous")]}
	}
	settings := r.fields(f, timeRuleKeys)
	if len(settings) == 0 {
		return graph.TimeRule{}
	}
	const why = "an input has one time rule, but may be listed again under another name with dataset:"
	chosen := r.oneOf(settings, why, "since", "values", "as_of", "last")
	if chosen.absent() {
		return r.readTimeRange(settings)
	}
	for _, part := range []string{"from", "to", "align"} {
		r.oneOf(settings, why, chosen.name(), part)
	}
	switch chosen.name() {
	case "since":
		unit, _ := calendar.ParseUnit(r.choice(chosen, "day", "week", "month", "quarter", "year"))
		return graph.TimeRule{Kind: graph.TimeSince, Since: max(unit, calendar.Day)}
	case "last":
		return graph.TimeRule{Kind: graph.TimeLast, Count: int64(r.count(chosen, 1, 1))}
	case "values":
		return graph.TimeRule{Kind: graph.TimeValues, Values: strings.Join(r.someTexts(chosen), ",")}
	}
	step, _ := parse(r, chosen, calendar.ParseStep)
	return graph.TimeRule{Kind: graph.TimeAsOf, From: step}
}

func (r reader) readTimeRange(settings fields) graph.TimeRule {
	rule := graph.TimeRule{Kind: graph.TimeRange, Unaligned: !r.flag(settings.get("align"), true)}
	switch from := settings.get("from"); {
	case from.word() == "start":
		rule.FromStart = true
	case looksLikeDate(from):
		rule.FromDate, _ = parse(r, from, parseFixedMoment)
	default:
		rule.From, _ = parse(r, from, calendar.ParseStep)
	}
	if to := settings.get("to"); looksLikeDate(to) {
		r.fail(to.node, "to is a step, and cannot be a date", "for a fixed range, write {values: FIRST/LAST}")
	} else {
		rule.To, _ = parse(r, to, calendar.ParseStep)
	}
	return rule
}

// looksLikeDate tells 2024, 20240305 and 2024-03 from a step such as 1000d.
func looksLikeDate(f field) bool {
	if !f.is(yaml.ScalarNode) {
		return false
	}
	rest := strings.TrimLeft(f.node.Value, "0123456789")
	digits := len(f.node.Value) - len(rest)
	return rest == "" && digits >= 4 || digits > 0 && rest != "" && (rest[0] == '-' || rest[0] == '/')
}

// someTexts reads a list that may not be empty.
func (r reader) someTexts(f field) []string {
	if len(r.items(f)) == 0 {
		r.fail(f.key, f.name()+" lists nothing", "give it at least one value")
	}
	return r.texts(f)
}

func (r reader) readKeyRules(f field) (rules map[string]graph.KeyRule) {
	for _, key := range r.entriesOf(f) {
		if rule := r.readKeyRule(key); rule.Kind != 0 {
			if rules == nil {
				rules = map[string]graph.KeyRule{}
			}
			rules[key.name()] = rule
		}
	}
	return rules
}

func (r reader) readKeyRule(f field) graph.KeyRule {
	if f.is(yaml.SequenceNode) {
		return graph.KeyRule{Kind: graph.KeyValues, Values: r.someTexts(f)}
	}
	if !f.is(yaml.MappingNode) {
		return graph.KeyRule{Kind: keyRules[r.choice(f, "equals", "every", "latest", "all")]}
	}
	settings := r.fields(f, keyRuleKeys)
	chosen, key := r.oneOf(settings, "a key has one rule", "equals", "values", "map"), settings.get("key")
	if !key.absent() && chosen.name() != "map" {
		r.fail(key.key, "key only says which of the output's keys a map is for", "to take that key's value as it is, write {equals: KEY}")
	}
	switch {
	case chosen.absent():
		return graph.KeyRule{}
	case chosen.name() == "equals":
		other, _ := r.text(chosen)
		return graph.KeyRule{Kind: graph.KeyEquals, Key: other}
	case chosen.name() == "values":
		return graph.KeyRule{Kind: graph.KeyValues, Values: r.someTexts(chosen)}
	}
	rule := graph.KeyRule{Kind: graph.KeyMap, Map: map[string][]string{}}
	rule.Key, _ = r.text(key)
	for _, from := range r.entriesOf(chosen) {
		rule.Map[from.name()] = r.texts(from)
	}
	return rule
}

func (r reader) readAllowance(f field) graph.Allowance {
	if all, isFlag := f.truth(); isFlag {
		return graph.Allowance{Any: all}
	}
	text, ok := r.text(f)
	if !ok {
		return graph.Allowance{}
	}
	if number, isShare := strings.CutSuffix(strings.TrimSpace(text), "%"); isShare {
		if percent, err := strconv.ParseFloat(strings.TrimSpace(number), 64); err == nil && 0 <= percent && percent <= 100 {
			return graph.Allowance{Percent: percent}
		}
	} else if count, err := strconv.ParseInt(number, 10, 64); err == nil && count >= 0 {
		return graph.Allowance{Count: count}
	}
	r.failf(f.node, "write true, a count such as 3, or a share up to 100% such as 10%", "allow_missing cannot be %q", text)
	return graph.Allowance{}
}

func (e *entry) readMembers() {
	members := e.settings.get("members")
	if members.absent() {
		return
	}
	if len(members.node.Content) == 0 && members.node.Value == "" {
		e.fail(members.key, "members lists nothing", "name the datasets that serve this one")
	}
	for _, name := range notInComposites {
		if other := e.settings.get(name); !other.absent() {
			e.fail(other.key, "a composite cannot have "+name, "its members hold the data and the jobs; remove "+name+" or members")
			e.badShape = true
		}
	}
	e.eachEdge("members", func(f field) {
		settings := e.fields(f, memberKeys)
		member := graph.Member{Dataset: f.name(), Marks: e.readMarks(settings, graph.Marks{})}
		for _, key := range e.entriesOf(settings.get("where")) {
			if member.Where == nil {
				member.Where = map[string][]string{}
			}
			member.Where[key.name()] = e.someTexts(key)
		}
		if e.isDataset("member", f.key) {
			e.dataset.Members = append(e.dataset.Members, member)
		}
	})
}
