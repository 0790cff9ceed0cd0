package project

import (
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/partita-dev/partita/internal/fault"
	"github.com/partita-dev/partita/internal/partition"
)

const (
	ownerPrefix = "owner:"
	labelPrefix = "label:"
)

// Select returns the datasets that a name, a glob or a selector stands for, in the model's order.
func (p *Project) Select(target string) ([]string, error) {
	if p.Datasets[target] != nil {
		return []string{target}, nil
	}
	chosen := map[string]bool{}
	for _, term := range splitTerms(target) {
		core, withUpstream := strings.CutPrefix(strings.TrimSpace(term), "+")
		core, withDownstream := strings.CutSuffix(core, "+")
		if core == "" {
			return nil, fault.Usagef("the target %q has an empty part", target).
				WithFix("write a,b for two datasets, +a with all upstream, or a+ with all downstream")
		}
		names, err := p.matching(core)
		if err != nil {
			return nil, err
		}
		for _, name := range names {
			chosen[name] = true
		}
		if withUpstream {
			maps.Copy(chosen, reachable(names, func(name string) []string {
				return slices.Concat(p.Datasets[name].Upstream(), p.Datasets[name].Outputs)
			}))
		}
		if withDownstream {
			readers := p.readers()
			maps.Copy(chosen, reachable(names, func(name string) []string {
				return slices.Concat(readers[name], p.Datasets[name].Outputs)
			}))
		}
	}
	return slices.DeleteFunc(p.Model.Names(), func(name string) bool { return !chosen[name] }), nil
}

// IsSelector reports whether a target is more than one name or one glob.
func IsSelector(target string) bool {
	target = strings.TrimSpace(target)
	return len(splitTerms(target)) > 1 || strings.HasPrefix(target, "+") || strings.HasSuffix(target, "+") ||
		strings.HasPrefix(target, ownerPrefix) || strings.HasPrefix(target, labelPrefix)
}

// splitTerms cuts a target at its commas, but for those in a glob's brackets.
func splitTerms(target string) (terms []string) {
	start, inBrackets := 0, false
	for i, c := range target {
		switch {
		case c == '[' || c == ']':
			inBrackets = c == '['
		case c == ',' && !inBrackets:
			terms, start = append(terms, target[start:i]), i+1
		}
	}
	return append(terms, target[start:])
}

// matching returns the datasets that a name, a glob, an owner or a label stands for. There is at least one.
func (p *Project) matching(term string) (names []string, err error) {
	if p.Datasets[term] != nil {
		return []string{term}, nil
	}
	isTag := strings.HasPrefix(term, ownerPrefix) || strings.HasPrefix(term, labelPrefix)
	if _, err := path.Match(term, ""); err != nil && !isTag {
		return nil, fault.Usagef("cannot read the glob %q", term).WithFix("use * and ?, or a dataset's name")
	}
	isMeant := func(tag string) bool { return tag == term || tag == partition.Unescape(term) }
	for name, d := range p.Datasets {
		matches, _ := path.Match(term, name)
		if matches || isTag && slices.ContainsFunc(d.tags(), isMeant) {
			names = append(names, name)
		}
	}
	switch {
	case names != nil:
		return names, nil
	case isTag && len(p.Tags()) == 0:
		return nil, fault.Usagef("no dataset has %q", term).WithFix("give some an owner, or labels")
	case isTag:
		return nil, fault.Usagef("no dataset has %q", term).WithFix("%s", fault.Suggest(term, p.Tags()))
	case strings.Contains(term, ":"):
		return nil, fault.Usagef("cannot read the selector %q", term).WithFix("write owner:NAME or label:KEY=VALUE")
	}
	return nil, fault.Usagef("there is no dataset %q", term).WithFix("%s", fault.Suggest(term, p.Model.Names()))
}

// tags returns the selectors that pick the dataset by its owner or a label.
func (d *Dataset) tags() (tags []string) {
	if d.Owner != "" {
		tags = append(tags, ownerPrefix+d.Owner)
	}
	for key, value := range d.Labels {
		tags = append(tags, labelPrefix+key)
		if value != "" {
			tags = append(tags, labelPrefix+key+"="+value)
		}
	}
	return tags
}

// Tags returns each owner: and label: selector that picks some dataset, sorted.
func (p *Project) Tags() (tags []string) {
	for _, d := range p.Datasets {
		for _, tag := range d.tags() {
			tags = append(tags, asTerm(tag))
		}
	}
	slices.Sort(tags)
	return slices.Compact(tags)
}

// asTerm writes as %XX what a target would take for its own syntax in a tag.
func asTerm(tag string) string {
	if !strings.ContainsAny(tag, ",[") && strings.TrimRight(tag, "+ ") == tag {
		return tag
	}
	return strings.NewReplacer("%", "%25", ",", "%2C", "[", "%5B", "+", "%2B", " ", "%20").Replace(tag)
}

// readers returns the datasets that read each one directly.
func (p *Project) readers() map[string][]string {
	readers := map[string][]string{}
	for name, d := range p.Datasets {
		for _, input := range d.Upstream() {
			readers[input] = append(readers[input], name)
		}
	}
	return readers
}

// reachable returns some datasets and all that next leads to from them, round cycles too.
func reachable(from []string, next func(name string) []string) map[string]bool {
	seen := map[string]bool{}
	for queue := slices.Clone(from); len(queue) > 0; queue = queue[1:] {
		if name := queue[0]; !seen[name] {
			seen[name] = true
			queue = append(queue, next(name)...)
		}
	}
	return seen
}
