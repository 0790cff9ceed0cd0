package secret

import (
	"slices"
	"testing"
)

func TestOnlyAURLThatCannotWorkIsBroken(t *testing.T) {
	for address, want := range map[string]bool{
		"postgres://etl:ab/cd@db/shop":          true,
		"postgres://etl:ab/cd@db":               true,
		"postgres://etl:/cd@db":                 true,
		"postgres://etl:12/cd@db:5432":          true,
		"postgres://etl:ab@cd@db/shop":          true,
		"postgres://etl:ab@cd/ef@db/shop":       true,
		"postgres://etl:ab@cd?ef@db/shop":       true,
		"postgres://etl:ab%zz@db/shop":          true,
		"https://etl:ab#cd@druid":               true,
		"https://etl:12?cd@druid":               true,
		"postgres://etl:ab%2Fcd@db/shop":        false,
		"postgres://etl:a?b#c:d@db/shop":        false,
		"postgres://db:5432/shop?user=me@azure": false,
		"postgres://etl:ab@db/shop@eu":          false,
		"postgres://[::1]:1,b:2/s?password=a@b": false,
		"https://etl:ab@cd@druid":               false,
		"https://catalog:8443/@team/api":        false,
		"sqlite:a:b@c.db":                       false,
	} {
		if BreaksURL(address) != want {
			t.Errorf("%s: want %t", address, want)
		}
	}
}

func TestPiecesOfAPasswordInDoubt(t *testing.T) {
	for address, want := range map[string][]string{
		"postgres://etl:1234/hunter@db":         {"1234", "hunter"},
		"https://etl:1234/hunter@druid/":        {"1234", "hunter"},
		"postgres://etl:hunter@db/shop":         nil,
		"postgres://db:5432/shop?user=me@azure": nil,
	} {
		if got := PasswordPieces(address); !slices.Equal(got, want) {
			t.Errorf("%s: got %q", address, got)
		}
	}
}
