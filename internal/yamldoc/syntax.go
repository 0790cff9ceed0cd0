package yamldoc

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"unicode/utf8"

	"go.yaml.in/yaml/v3"
)

// maxRepairs bounds how often one file is parsed again in search of further mistakes.
const maxRepairs = 10

// syntaxProblems explains a parser's error. The parser stops at the first mistake and often names a line
// before it, so each usual mistake is repaired in a copy: a repair that gets the parser further was right.
func syntaxProblems(data []byte, err error) (problems []Problem) {
	lines := strings.Split(strings.TrimPrefix(string(data), "\uFEFF"), "\n")
	for err != nil && len(problems) < maxRepairs {
		problem, next, repaired := repair(lines, err)
		if !repaired {
			return append(problems, unexplained(lines, err))
		}
		problems, err = append(problems, problem), next
	}
	return problems
}

// repair mends one line in place, and returns the parser's next error, if any.
func repair(lines []string, err error) (problem Problem, next error, ok bool) {
	line, _ := splitError(err)
	tries := 0
	for i := max(line-2, 0); i < len(lines) && tries < 2*maxRepairs; i++ {
		problem, mended, suspect := diagnose(lines[i])
		if !suspect {
			continue
		}
		tries++
		original := lines[i]
		lines[i] = mended
		next := yaml.Unmarshal([]byte(strings.Join(lines, "\n")), new(yaml.Node))
		if next == nil || next.Error() != err.Error() && !isBefore(next, i+1) {
			problem.Line = i + 1
			return problem, next, true
		}
		lines[i] = original
	}
	return Problem{}, nil, false
}

func isBefore(err error, line int) bool {
	at, _ := splitError(err)
	return at != 0 && at < line
}

// diagnose looks for the usual mistakes in one line.
func diagnose(line string) (problem Problem, mended string, suspect bool) {
	line = strings.TrimRight(line, "\r")
	body := strings.TrimLeft(line, " \t")
	indent := line[:len(line)-len(body)]
	if tab := strings.IndexByte(indent, '\t'); tab >= 0 {
		return Problem{Column: tab + 1, Message: "this line is indented with a tab, which YAML does not allow", Fix: "indent with spaces"},
			strings.ReplaceAll(indent, "\t", "  ") + body, true
	}
	if !strings.ContainsAny(body, "@*%`{:") || body[0] == '#' {
		return Problem{}, "", false
	}
	from, to, why := unquotedValue(line)
	if why == "" {
		return Problem{}, "", false
	}
	value := strings.TrimSpace(line[from:to])
	quoted := `"` + value + `"`
	if strings.ContainsAny(value, `"\`) {
		quoted = "'" + strings.ReplaceAll(value, "'", "''") + "'"
	}
	problem = Problem{
		Column:  utf8.RuneCountInString(line[:from]) + 1,
		Message: "YAML cannot read this value without quotes, because " + why,
		Fix:     "put it in quotes: " + quoted,
	}
	if strings.Contains(value, "://") && strings.Contains(value, "@") {
		problem.Fix = "put it in quotes" // it may hold a password
	}
	return problem, line[:from] + quoted + line[to:], true
}

// quoteRule finds, as its first group, a value that needs quotes and lacks them.
type quoteRule struct {
	pattern *regexp.Regexp
	why     string
}

// quoteRules are compiled on first use, since only a broken file needs them.
var quoteRules = sync.OnceValue(func() []quoteRule {
	const (
		key       = `^\s*(?:- )?[\w.-]+:\s+`
		inBraces  = `[{\[,]\s*(?:[\w.-]+:\s+)?`
		toComment = `(?:\s+#.*)?$`
	)
	return []quoteRule{
		{regexp.MustCompile(`(?:` + key + `|^\s*- )((?:[@%` + "`" + `]|\*\W).*?)` + toComment), "of its first character"},
		{regexp.MustCompile(key + `(\{[\w-]+\}\S.*?)` + toComment), "it begins with {"},
		{regexp.MustCompile(inBraces + `((?:[@%]|\*[^\w\]},])[^,\]}]*)`), "of its first character"},
		{regexp.MustCompile(`[{,]\s*[\w.-]+:\s+((?:[^\s"'{}\[\],][^"'{}\[\],:]*(?:://[^"'{}\[\],:]*)?)?\{\{?[\w-]+\}\}?(?:[^{}\[\],]|\{\{?[\w-]+\}\}?)*)`), "it holds { inside other braces"},
		{regexp.MustCompile(inBraces + `([\w.-]*\$\{\w+\}[\w.-]*)\s*[:,\]}]`), "it holds { inside brackets or braces"},
		{regexp.MustCompile(key + `([^\s"'{\[&*|>#][^#]*?:\s.*?)` + toComment), "it holds a colon and a space"},
	}
})

func unquotedValue(line string) (from, to int, why string) {
	for _, rule := range quoteRules() {
		if at := rule.pattern.FindStringSubmatchIndex(line); at != nil {
			return at[2], at[3], rule.why
		}
	}
	return 0, 0, ""
}

func splitError(err error) (line int, message string) {
	message = strings.TrimPrefix(err.Error(), "yaml: ")
	if rest, ok := strings.CutPrefix(message, "line "); ok {
		number, text, _ := strings.Cut(rest, ": ")
		line, _ = strconv.Atoi(number)
		message = text
	}
	return line, message
}

// unexplained words the parser's own error, and finds its line where the parser gives none.
func unexplained(lines []string, err error) Problem {
	line, message := splitError(err)
	fix := "check the indentation, quotes and brackets here and on the lines around"
	var culprit func(string) bool
	switch anchor, isAlias := strings.CutPrefix(message, "unknown anchor '"); {
	case isAlias:
		anchor, _, _ = strings.Cut(anchor, "'")
		fix = fmt.Sprintf("mark a value with &%s above this line; if * is part of the text, put the value in quotes", anchor)
		culprit = func(text string) bool { return strings.Contains(text, "*"+anchor) }
	case strings.Contains(message, "UTF-8"):
		fix = "save the file as UTF-8"
		culprit = func(text string) bool { return !utf8.ValidString(text) }
	case strings.Contains(message, "escape") || strings.Contains(message, "hexdecimal"):
		fix = `inside "double quotes" a backslash starts an escape; use 'single quotes'`
	case strings.Contains(message, "max depth"):
		fix = fmt.Sprintf("nesting is limited to %d levels", maxDepth)
	}
	for i := 0; culprit != nil && line == 0 && i < len(lines); i++ {
		if culprit(lines[i]) {
			line = i + 1
		}
	}
	return Problem{max(line, 1), 1, "this is not valid YAML: " + message, fix}
}
