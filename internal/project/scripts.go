package project

import (
	"io"
	"os"
	"path"
	"slices"
	"strings"

	"github.com/partita-dev/partita/internal/layout"
	"github.com/partita-dev/partita/internal/lazy"
)

var (
	scriptEndings = strings.Fields(".sh .bash .zsh .py .r .jl .js .mjs .cjs .ts .rb .pl .php .lua .awk .sed .jq " +
		".sql .hql .ipynb .rmd .qmd .go .scala .java .jar")
	interpreter = lazy.Regexp(`^(\.|source|(ba|da|z|k)?sh|python[0-9.]*|Rscript|julia|node|ruby|perl|php|lua)$`)
	// leadIn is a word that may stand before a command's program.
	leadIn = lazy.Regexp(`^(\w+=.*|[!{]|if|then|elif|else|while|until|do|exec|env|time|nice|nohup|command)$`)
	// namers are the programs that do not read the files among their arguments.
	namers        = strings.Fields("mkdir chmod echo printf test [")
	writers       = strings.Fields("touch tee rm")
	copiers       = strings.Fields("cp mv ln install")
	outputOptions = strings.Fields("-o -O --out --output")
)

// scriptFinder collects the project's scripts that a command names.
type scriptFinder struct {
	project *Project
	folder  string   // where the command last changed to
	found   []string // relative to the root
	written []string // likewise
}

// findScripts leaves out what the command writes: were that part of the job, running it would change it.
func findScripts(p *Project, command string) []string {
	f := scriptFinder{project: p, folder: "."}
	f.read(command)
	return slices.DeleteFunc(f.found, func(name string) bool { return slices.Contains(f.written, name) })
}

func (f *scriptFinder) read(text string) {
	commands, _ := splitShell(text, 0)
	for _, c := range commands {
		for _, word := range c.writes {
			f.written = append(f.written, f.names(word)...)
		}
		for _, word := range c.reads {
			f.consider(word, false)
		}
		start := slices.IndexFunc(c.words, func(word string) bool { return !leadIn().MatchString(word) })
		if start >= 0 {
			f.readProgram(c.words[start], c.words[start+1:])
		}
	}
}

func (f *scriptFinder) readProgram(program string, args []string) {
	if strings.Contains(program, "/") {
		f.consider(program, true)
	}
	name := path.Base(program)
	switch {
	case len(args) == 0:
	case name == "cd":
		f.folder = f.names(args[0])[0]
	case slices.Contains(writers, name):
		for _, arg := range args {
			f.written = append(f.written, f.names(arg)...)
		}
	case slices.Contains(namers, name):
	case slices.Contains(copiers, name):
		f.written = append(f.written, f.names(args[len(args)-1])...)
		f.readArguments(program, args)
	default:
		f.readArguments(program, args)
	}
}

func (f *scriptFinder) readArguments(program string, args []string) {
	before := program
	for _, arg := range args {
		option, value, joined := strings.Cut(arg, "=")
		if joined && strings.HasPrefix(option, "-") {
			before, arg = option, value
		}
		switch {
		case slices.Contains(outputOptions, before) && !interpreter().MatchString(path.Base(program)):
			f.written = append(f.written, f.names(arg)...)
		case before == "-m":
			module := strings.ReplaceAll(arg, ".", "/")
			f.consider(module+".py", true)
			f.consider(module+"/__main__.py", true)
		case strings.HasSuffix(program, "sh") && strings.HasPrefix(before, "-") && strings.HasSuffix(before, "c"):
			f.read(arg)
		default:
			f.consider(arg, interpreter().MatchString(path.Base(before)))
		}
		before = arg
	}
}

// names returns what a word may name, relative to the root. A cd may since have been undone.
func (f *scriptFinder) names(word string) []string {
	for _, here := range []string{"$PWD/", "${PWD}/", "$(pwd)/"} {
		word = strings.TrimPrefix(word, here)
	}
	if path.IsAbs(word) {
		below, _ := layout.Below(f.project.Root, path.Clean(word))
		return []string{below}
	}
	return []string{path.Join(f.folder, word), path.Clean(word)}
}

// consider takes the project's file that a word names, if the command runs it or it looks like a script.
func (f *scriptFinder) consider(word string, isRun bool) {
	for _, name := range f.names(word) {
		if !f.isProjectFile(name) {
			continue
		}
		isCode := slices.Contains(scriptEndings, strings.ToLower(path.Ext(name)))
		if isRun || isCode || hasShebang(path.Join(f.project.Root, name)) {
			f.found = append(f.found, name)
		}
		return
	}
}

// isProjectFile leaves out installed tools, which differ from one machine to the next.
func (f *scriptFinder) isProjectFile(name string) bool {
	top, _, _ := strings.Cut(name, "/")
	if path.IsAbs(name) || slices.Contains([]string{"..", ".venv", "venv", "node_modules"}, top) {
		return false
	}
	return isRegular(path.Join(f.project.Root, name))
}

func isRegular(file string) bool {
	info, err := os.Stat(file)
	return err == nil && info.Mode().IsRegular()
}

func hasShebang(name string) bool {
	file, err := os.Open(name)
	if err != nil {
		return false
	}
	defer file.Close() //nolint:errcheck // it was only read
	var head [2]byte
	_, err = io.ReadFull(file, head[:])
	return err == nil && string(head[:]) == "#!"
}
