package server

import (
	"net/url"
	"testing"
)

func TestAPlusAtTheEndOfATermIsASelectors(t *testing.T) {
	for query, want := range map[string]string{
		"target=raw+":            "raw+",
		"target=+a+,+b":          "+a+,+b",
		"target=%2Ba":            "+a",
		"target=owner:Data+Team": "owner:Data Team",
		"target=a%2C+b":          "a, b",
		"target=":                "",
	} {
		values, err := url.ParseQuery(respell(query))
		if got := values.Get("target"); err != nil || got != want {
			t.Errorf("%s: got %q, %v; want %q", query, got, err, want)
		}
	}
}
