package secret

import (
	"net/url"
	"strings"

	"github.com/partita-dev/partita/internal/lazy"
)

var (
	// hosts is what stands between a URL's user and its path. PostgreSQL takes several.
	hosts = lazy.Regexp(`^(?:(?:\[[^\]]*\]|[^:@,]*)(?::\d+)?(?:,|$))*$`)
	// anotherHost is what no database's name holds.
	anotherHost = lazy.Regexp(`@.*[:/]`)
	// mayHoldAt matches a parameter up to an @ that belongs to it.
	mayHoldAt = lazy.Regexp(`[?&](?:user|role|options|application_name|host|dbname|ssl\w+|pass\w+)=[^&]*$`)
)

// address is a URL, cut as its driver would cut it.
type address struct {
	isPostgres                  bool
	user, host, path, remainder string
	// meant is the password, if that runs up to the last @.
	meant string
}

func cutURL(text string) (a address) {
	scheme, rest, _ := strings.Cut(text, "://")
	a.isPostgres = scheme == "postgres" || scheme == "postgresql"
	_, a.meant, _ = strings.Cut(rest[:max(strings.LastIndexByte(rest, '@'), 0)], ":")
	ends, at := "/?#", strings.LastIndexByte(before(rest, "/?#"), '@')
	if a.isPostgres {
		ends, at = "/?", strings.IndexByte(before(rest, "/"), '@')
	}
	a.user, rest = rest[:max(at, 0)], rest[at+1:]
	a.host = before(rest, ends)
	a.path = before(rest[len(a.host):], ends[1:])
	a.remainder = rest[len(a.host)+len(a.path):]
	return a
}

// before returns a text up to the first of some characters.
func before(text, characters string) string {
	if at := strings.IndexAny(text, characters); at >= 0 {
		return text[:at]
	}
	return text
}

// isCutShort reports whether the driver ends the password before the last @.
func (a address) isCutShort() bool {
	return a.meant != "" && strings.Contains(a.host+a.path+a.remainder, "@")
}

// BreaksURL reports whether a URL cannot work because its password is not percent-encoded.
// A driver would take pieces of that password for a host, a port or a database, and quote them.
func BreaksURL(text string) bool {
	a := cutURL(text)
	if _, err := url.PathUnescape(a.user); err != nil {
		return true
	}
	if !a.isCutShort() {
		return false
	}
	return !hosts().MatchString(a.host) || a.isPostgres && anotherHost().MatchString(a.path) || strings.Contains(before(a.remainder, "="), "@")
}

// PasswordPieces returns what a driver may make of the password in a URL that can be read in two ways.
func PasswordPieces(text string) []string {
	a := cutURL(text)
	if !a.isCutShort() || mayHoldAt().MatchString(a.meant) {
		return nil
	}
	return strings.FieldsFunc(a.meant, func(r rune) bool { return strings.ContainsRune("/?#@:,&=", r) })
}
