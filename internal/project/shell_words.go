package project

import "strings"

// simpleCommand is a program with its arguments, as far as they can be told without running a shell.
type simpleCommand struct {
	words  []string
	reads  []string // what < names
	writes []string // what > and >> name
}

// shellReader splits shell text into simple commands. It never rejects any.
type shellReader struct {
	rest     string
	commands []simpleCommand
	current  simpleCommand
	redirect string   // the operator whose word comes next
	heredocs []string // the words that end the documents which begin on the next line
	depth    int      // how many substitutions the text lies in
	tooDeep  bool
}

// splitShell also reports whether it has read all, which it has unless substitutions nest beyond their limit.
func splitShell(text string, depth int) (commands []simpleCommand, whole bool) {
	if depth > maxSubstitutions {
		return nil, false
	}
	r := shellReader{rest: text, depth: depth}
	for r.rest != "" {
		r.step()
	}
	r.endCommand()
	return r.commands, !r.tooDeep
}

func (r *shellReader) step() {
	switch c := r.rest[0]; {
	case c == ' ' || c == '\t' || c == '\r':
		r.rest = r.rest[1:]
	case strings.HasPrefix(r.rest, "\\\n"):
		r.rest = r.rest[2:]
	case c == '#':
		comment, _, _ := strings.Cut(r.rest, "\n")
		r.rest = r.rest[len(comment):]
	case c == '<' || c == '>':
		after := strings.TrimLeft(r.rest, "<>&|-")
		r.redirect = r.rest[:len(r.rest)-len(after)]
		r.rest = after
	case strings.IndexByte("\n;&|()", c) >= 0:
		r.rest = r.rest[1:]
		r.endCommand()
		if c == '\n' {
			r.skipHeredocs()
		}
	default:
		r.addWord(r.word())
	}
}

func (r *shellReader) endCommand() {
	r.commands = append(r.commands, r.current)
	r.current, r.redirect = simpleCommand{}, ""
}

func (r *shellReader) addWord(word string) {
	switch {
	case strings.HasSuffix(r.redirect, "&-") || r.redirect == "":
		r.current.words = append(r.current.words, word)
	case r.redirect == "<":
		r.current.reads = append(r.current.reads, word)
	case r.redirect == "<<" || r.redirect == "<<-":
		r.heredocs = append(r.heredocs, word)
	case strings.Contains(r.redirect, ">"):
		r.current.writes = append(r.current.writes, word)
	}
	r.redirect = ""
}

func (r *shellReader) skipHeredocs() {
	for len(r.heredocs) > 0 && r.rest != "" {
		var line string
		line, r.rest, _ = strings.Cut(r.rest, "\n")
		if strings.TrimSpace(line) == r.heredocs[0] {
			r.heredocs = r.heredocs[1:]
		}
	}
}

// word reads one word, without its quotes. The commands that it substitutes count as commands too.
func (r *shellReader) word() string {
	var word strings.Builder
	inQuotes := false
	for r.rest != "" {
		c := r.rest[0]
		if !inQuotes && strings.IndexByte(" \t\r\n;&|()<>", c) >= 0 {
			break
		}
		r.rest = r.rest[1:]
		switch {
		case c == '"':
			inQuotes = !inQuotes
		case c == '\'' && !inQuotes:
			word.WriteString(r.upTo("'"))
		case c == '\\' && r.rest != "":
			word.WriteString(strings.TrimPrefix(r.rest[:1], "\n"))
			r.rest = r.rest[1:]
		case c == '`':
			r.substitute(r.upTo("`"))
			word.WriteByte('$')
		case c == '$' && strings.HasPrefix(r.rest, "(pwd)"):
			word.WriteString("$(" + r.bracketed() + ")")
		case c == '$' && strings.HasPrefix(r.rest, "("):
			r.substitute(r.bracketed())
			word.WriteByte('$') // and not its text, which `sh -c` would have read again
		default:
			word.WriteByte(c)
		}
	}
	return word.String()
}

func (r *shellReader) substitute(text string) {
	commands, whole := splitShell(text, r.depth+1)
	r.commands = append(r.commands, commands...)
	r.tooDeep = r.tooDeep || !whole
}

func (r *shellReader) upTo(end string) (text string) {
	text, r.rest, _ = strings.Cut(r.rest, end)
	return text
}

// bracketed reads from a ( to the ) that closes it, and returns what is between.
func (r *shellReader) bracketed() string {
	text, depth := r.rest, 0
	for i := range len(text) {
		switch text[i] {
		case '(':
			depth++
		case ')':
			depth--
		}
		if depth == 0 {
			r.rest = text[i+1:]
			return text[1:i]
		}
	}
	r.rest = ""
	return text[1:]
}
