package store

import (
	"net/url"
	"os"
	"strings"

	"github.com/partita-dev/partita/internal/secret"
)

// Redact takes the project's secrets, the passwords of its connections and ledger, and AWS's keys, out of a text.
func (s *Set) Redact(text string) string {
	for _, address := range s.project.Addresses() {
		text = redact(text, address)
	}
	return s.project.Mask().Hide(text)
}

// Secrets returns what Redact hides of the connections, for output that is masked as it comes.
func (s *Set) Secrets() []string {
	secrets := environmentSecrets()
	for _, address := range s.project.Addresses() {
		for _, password := range passwords(address) {
			if len(password) >= shortestPassword {
				secrets = append(secrets, password)
			} else {
				secrets = append(secrets, ":"+password+"@", "password="+password)
			}
		}
	}
	return secrets
}

const shortestPassword = 4

func environmentSecrets() (secrets []string) {
	for _, name := range []string{"AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "AWS_SESSION_TOKEN", "PGPASSWORD"} {
		if secret := os.Getenv(name); len(secret) >= 8 {
			secrets = append(secrets, secret)
		}
	}
	return secrets
}

// redact takes a connection's password and AWS's keys out of a message.
func redact(message, connection string) string {
	const hidden = "***"
	for _, password := range passwords(connection) {
		// A short password may also be an ordinary word, so it goes only from its place in a URL.
		message = strings.NewReplacer(":"+password+"@", ":"+hidden+"@", "password="+password, "password="+hidden).Replace(message)
		if len(password) >= shortestPassword {
			message = strings.ReplaceAll(message, password, hidden)
		}
	}
	for _, secret := range environmentSecrets() {
		message = strings.ReplaceAll(message, secret, hidden)
	}
	return message
}

// passwords finds them by hand, since a URL that does not parse is the likeliest to be quoted.
func passwords(connection string) (found []string) {
	add := func(password string) {
		if password == "" {
			return
		}
		found = append(found, password)
		if plain, err := url.PathUnescape(password); err == nil && plain != password {
			found = append(found, plain)
		}
	}
	_, rest, _ := strings.Cut(connection, "://")
	if at := strings.LastIndexByte(rest, '@'); at >= 0 {
		_, password, _ := strings.Cut(rest[:at], ":")
		add(password)
	}
	found = append(found, secret.PasswordPieces(connection)...)
	if _, password, ok := strings.Cut(connection, "password="); ok {
		if end := strings.IndexAny(password, "& "); end >= 0 {
			password = password[:end]
		}
		add(password)
	}
	return found
}
