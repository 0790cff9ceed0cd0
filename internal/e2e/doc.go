// Package e2e holds the tests that use Partita as a user does: scripts of commands, the examples, the
// docs, and random projects that are built, changed and killed.
package e2e
