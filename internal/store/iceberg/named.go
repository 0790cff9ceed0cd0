package iceberg

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"

	"github.com/partita-dev/partita/internal/fault"
	"github.com/partita-dev/partita/internal/store"
	"github.com/partita-dev/partita/internal/store/lake"
	"github.com/partita-dev/partita/internal/store/s3"
)

// unstatedLife is how long keys are used if the catalog does not say when they expire.
const unstatedLife = 5 * time.Minute

// named is a table in a REST catalog.
type named struct {
	base    store.Base
	catalog *catalog
	name    string

	mu   sync.Mutex
	keys aws.Credentials // the last that the catalog handed out
}

func (n *named) Latest(ctx context.Context, known []byte) (lake.Snapshot, error) {
	m, config, err := n.load(ctx)
	if err != nil {
		return nil, err
	}
	access := s3.Access{Endpoint: config["s3.endpoint"], Region: cmp.Or(config["s3.region"], config["client.region"])}
	switch {
	case config["scan-planning-mode"] == "server":
		return nil, inFile(n.name, unsupported("server-side scan planning"))
	case config["s3.access-key-id"] != "":
		access.Keys = n
	case config.isTrue("s3.remote-signing-enabled"):
		return nil, inFile(n.name, unsupported("remote signing").
			WithFix("have the catalog hand out keys, or put s3.access-key-id and s3.secret-access-key in the connection's `options`"))
	}
	storage := lake.NewStorage(n.base)
	if access != (s3.Access{}) {
		storage = lake.NewStorageWith(n.base, access)
	}
	s, err := newSnapshot(m, storage, known)
	if err != nil {
		return nil, inFile(n.name, err)
	}
	return s, nil
}

// load asks for the table and for the settings that reach its files, and keeps the keys among them.
func (n *named) load(ctx context.Context) (*metadata, properties, error) {
	table, err := n.catalog.load(ctx, n.name)
	refused, _ := errors.AsType[refusal](err)
	// Any server answers 404 to a wrong address.
	if refused.status == http.StatusNotFound && (refused.kind == "NoSuchTableException" || refused.kind == "NoSuchNamespaceException") {
		return nil, nil, lake.NewNoTable(fault.Storagef("the catalog has no table %s", n.name).
			WithFix("check its name, and `warehouse` in the connection's `options`"))
	}
	if err != nil {
		return nil, nil, err
	}
	m, err := parseMetadata(table.Metadata)
	if err != nil {
		return nil, nil, inFile("the catalog's answer for "+n.name, err)
	}
	config := table.settingsFor(m.Location)
	n.mu.Lock()
	defer n.mu.Unlock()
	n.keys = keysIn(config, time.Now())
	return m, config, nil
}

// settingsFor adds the credentials whose prefix fits a table best.
func (t loaded) settingsFor(location string) properties {
	var best properties
	longest := -1
	for _, c := range t.Credentials {
		fits := strings.HasPrefix(location+"/", c.Prefix) || strings.HasPrefix(withoutScheme(location)+"/", withoutScheme(c.Prefix))
		if fits && len(c.Prefix) > longest {
			best, longest = c.Config, len(c.Prefix)
		}
	}
	return overlay(t.Config, best)
}

// keysIn returns keys that count as expired half way through their life, so that no request outlives them.
func keysIn(config properties, now time.Time) aws.Credentials {
	life := unstatedLife
	end, err := strconv.ParseInt(config["s3.session-token-expires-at-ms"], 10, 64)
	if err == nil {
		life = time.UnixMilli(end).Sub(now) / 2
	}
	return aws.Credentials{
		AccessKeyID:     config["s3.access-key-id"],
		SecretAccessKey: config["s3.secret-access-key"],
		SessionToken:    config["s3.session-token"],
		CanExpire:       true,
		Expires:         now.Add(life),
	}
}

// Retrieve gives S3's client the catalog's keys, and asks for new ones once they have expired.
func (n *named) Retrieve(ctx context.Context) (aws.Credentials, error) {
	keys := n.lastKeys()
	if !keys.Expired() {
		return keys, nil
	}
	_, _, err := n.load(ctx)
	if err != nil {
		message, _ := fault.Split(err) // a table that has just been dropped is no NoTable to one who is reading it
		return aws.Credentials{}, errors.New(message)
	}
	return n.lastKeys(), nil
}

func (n *named) lastKeys() aws.Credentials {
	n.mu.Lock()
	defer n.mu.Unlock()
	return n.keys
}
