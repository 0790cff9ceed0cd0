// Package guard decides who may reach the server: by Host, by Origin and by token.
package guard

import (
	"context"
	"crypto/sha256"
	"crypto/subtle"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strings"

	"github.com/partita-dev/partita/internal/fault"
)

// The page runs only its own files, talks only to its own server, and cannot be framed.
const contentPolicy = "default-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; object-src 'none'"

// Policy is the rules for one listening address.
type Policy struct {
	// Token may do anything, and ReadToken may only read. With neither, no token is asked for.
	Token, ReadToken string
	// Hosts are further names by which the server is reached, such as a proxy's.
	Hosts []string
	// Exposed is true when the address is not loopback.
	Exposed bool
}

// Refusal is why a request was turned away.
type Refusal struct {
	Status       int
	Message, Fix string
}

// IsLoopback reports whether a host, with no port, can only be this machine.
func IsLoopback(host string) bool {
	address, err := netip.ParseAddr(host)
	return strings.EqualFold(host, "localhost") || err == nil && address.Unmap().IsLoopback()
}

// Check reports a policy that would leave the server open to others.
func (p Policy) Check() error {
	switch {
	case p.Exposed && p.Token == "" && p.ReadToken == "":
		return fault.Usagef("an address other than loopback needs a token").
			WithFix("set PARTITA_TOKEN, and PARTITA_READ_TOKEN for those who may only look; or listen on 127.0.0.1")
	case p.Token != "" && p.Token == p.ReadToken:
		return fault.Usagef("the read-only token is the same as the full one").WithFix("make another with: openssl rand -hex 24")
	}
	return nil
}

type readOnlyKey struct{}

// CanWrite reports whether the request that a context belongs to may change anything.
func CanWrite(ctx context.Context) bool { return ctx.Value(readOnlyKey{}) == nil }

// Wrap passes on the requests that the policy admits, and gives the others to refuse.
func (p Policy) Wrap(next http.Handler, refuse func(http.ResponseWriter, Refusal)) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		header := w.Header()
		header.Set("Content-Security-Policy", contentPolicy)
		header.Set("X-Content-Type-Options", "nosniff")
		header.Set("Referrer-Policy", "same-origin")
		header.Set("Cache-Control", "no-store")
		readOnly, refusal := p.admit(r)
		switch {
		case refusal != nil:
			if refusal.Status == http.StatusUnauthorized {
				header.Set("WWW-Authenticate", "Bearer")
			}
			refuse(w, *refusal)
		case readOnly:
			next.ServeHTTP(w, r.WithContext(context.WithValue(r.Context(), readOnlyKey{}, true)))
		default:
			next.ServeHTTP(w, r)
		}
	})
}

func (p Policy) admit(r *http.Request) (readOnly bool, refusal *Refusal) {
	reads := r.Method == http.MethodGet || r.Method == http.MethodHead
	public := reads && isPublic(r.URL.Path)
	switch {
	case !p.knowsHost(hostOf(r.Host)):
		return false, &Refusal{http.StatusForbidden, "this server is not known as " + r.Host, "start it with --allow-host " + hostOf(r.Host)}
	case !p.knowsOrigin(r), !public && isCrossSite(r):
		return false, &Refusal{http.StatusForbidden, "pages of other sites may not use this server", ""}
	case public, p.Token == "" && p.ReadToken == "", bears(r, p.Token):
		return false, nil
	case !bears(r, p.ReadToken):
		return false, &Refusal{http.StatusUnauthorized, "the token is missing or wrong", "send the header Authorization: Bearer TOKEN"}
	case !reads:
		return false, &Refusal{http.StatusForbidden, "this token may only read", "use the token in PARTITA_TOKEN"}
	}
	return true, nil
}

// isPublic reports whether a path says nothing of the project.
func isPublic(path string) bool {
	return path == "/" || path == "/healthz" || strings.HasPrefix(path, "/static/")
}

// knowsHost stops DNS rebinding, by which another site's name comes to mean this machine. An exposed
// server cannot know its names unless it is told them; there, the token is what such a page lacks.
func (p Policy) knowsHost(host string) bool {
	return IsLoopback(host) || p.lists(host) || p.Exposed && (len(p.Hosts) == 0 || net.ParseIP(host) != nil)
}

func (p Policy) lists(host string) bool {
	return slices.ContainsFunc(p.Hosts, func(known string) bool { return strings.EqualFold(hostOf(known), host) })
}

func (p Policy) knowsOrigin(r *http.Request) bool {
	origin := r.Header.Get("Origin")
	if origin == "" {
		return true
	}
	u, err := url.Parse(origin)
	return err == nil && u.Host != "" && (strings.EqualFold(u.Host, r.Host) || p.lists(u.Hostname()))
}

// isCrossSite catches what browsers send with no Origin, such as the request for an image.
func isCrossSite(r *http.Request) bool {
	site := r.Header.Get("Sec-Fetch-Site")
	return site == "cross-site" || site == "same-site"
}

func hostOf(address string) string { return (&url.URL{Host: address}).Hostname() }

// bears compares digests, so that the time taken tells nothing of a token, not even its length.
func bears(r *http.Request, token string) bool {
	scheme, given, _ := strings.Cut(r.Header.Get("Authorization"), " ")
	got, want := sha256.Sum256([]byte(given)), sha256.Sum256([]byte(token))
	return token != "" && strings.EqualFold(scheme, "Bearer") && subtle.ConstantTimeCompare(got[:], want[:]) == 1
}
