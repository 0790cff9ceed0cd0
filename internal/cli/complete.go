package cli

import (
	"strings"

	"github.com/spf13/cobra"
)

func (a *app) completeDataset(_ *cobra.Command, args []string, typed string) ([]cobra.Completion, cobra.ShellCompDirective) {
	p, err := a.load()
	if err != nil || len(args) > 0 {
		return nil, cobra.ShellCompDirectiveNoFileComp
	}
	return completions("", typed, p.Model.Names()), cobra.ShellCompDirectiveNoFileComp
}

// completeTarget completes the last term of a selector. Owners and labels come once a letter of theirs is typed.
func (a *app) completeTarget(_ *cobra.Command, args []string, typed string) ([]cobra.Completion, cobra.ShellCompDirective) {
	p, err := a.load()
	if err != nil || len(args) > 0 {
		return nil, cobra.ShellCompDirectiveNoFileComp
	}
	term := strings.TrimPrefix(typed[strings.LastIndexByte(typed, ',')+1:], "+")
	words := p.Model.Names()
	if term != "" {
		words = append(words, p.Tags()...)
	}
	return completions(strings.TrimSuffix(typed, term), term, words), cobra.ShellCompDirectiveNoFileComp
}

// completions returns the words that begin as a term does, each after what was typed before it.
func completions(before, term string, words []string) (list []cobra.Completion) {
	for _, word := range words {
		if strings.HasPrefix(word, term) {
			list = append(list, before+word)
		}
	}
	return list
}
