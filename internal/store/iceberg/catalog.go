package iceberg

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"strings"
	"sync"

	"golang.org/x/oauth2"

	"github.com/partita-dev/partita/internal/fault"
	"github.com/partita-dev/partita/internal/store"
	"github.com/partita-dev/partita/internal/store/lake"
)

// catalog is a client of a REST catalog. It is safe for concurrent use.
type catalog struct {
	address string
	options properties

	mu     sync.Mutex
	config properties // the options, with the catalog's defaults and overrides; nil until it has been asked
	token  *oauth2.Token
}

// properties are settings under Iceberg's names.
type properties map[string]string

func (p properties) isTrue(name string) bool { return strings.EqualFold(p[name], "true") }

// overlay joins properties. The later ones win.
func overlay(layers ...properties) properties {
	all := properties{}
	for _, layer := range layers {
		maps.Copy(all, layer)
	}
	return all
}

type catalogKey struct{ address, options string }

// catalogOf returns the client that the datasets of a connection share.
func catalogOf(b store.Base) *catalog {
	settings := b.Dataset.Store
	key := catalogKey{settings.Connection, fmt.Sprintf("%q", settings.ConnectionOptions)}
	return store.Shared(b.Set, key, func() *catalog {
		return &catalog{address: strings.TrimRight(settings.Connection, "/"), options: settings.ConnectionOptions}
	})
}

// loaded is the catalog's answer about a table.
type loaded struct {
	Metadata    json.RawMessage `json:"metadata"`
	Config      properties      `json:"config"`
	Credentials []struct {
		Prefix string     `json:"prefix"`
		Config properties `json:"config"`
	} `json:"storage-credentials"`
}

// load asks for a table by its dotted name. The Config of the answer includes the catalog's own.
func (c *catalog) load(ctx context.Context, name string) (table loaded, err error) {
	err = store.WithTimeout(ctx, 1, func(ctx context.Context) error {
		config, err := c.configure(ctx)
		if err != nil {
			return err
		}
		err = c.get(ctx, tableAddress(cmp.Or(config["uri"], c.address), config, name), config, &table)
		table.Config = overlay(config, table.Config)
		return err
	})
	return table, err
}

func tableAddress(base string, config properties, name string) string {
	parts := strings.Split(name, ".")
	for i := range parts {
		parts[i] = url.PathEscape(parts[i])
	}
	address := strings.TrimRight(base, "/") + "/v1"
	if prefix := strings.Trim(config["prefix"], "/"); prefix != "" {
		address += "/" + prefix
	}
	last := len(parts) - 1
	namespace := strings.Join(parts[:last], cmp.Or(config["namespace-separator"], "%1F"))
	return address + "/namespaces/" + namespace + "/tables/" + parts[last]
}

func (c *catalog) configure(ctx context.Context) (properties, error) {
	c.mu.Lock()
	config := c.config
	c.mu.Unlock()
	if config != nil {
		return config, nil
	}
	if err := c.check(); err != nil {
		return nil, err
	}
	address := c.address + "/v1/config"
	if warehouse := c.options["warehouse"]; warehouse != "" {
		address += "?warehouse=" + url.QueryEscape(warehouse)
	}
	var answer struct{ Defaults, Overrides properties }
	if err := c.get(ctx, address, c.options, &answer); err != nil {
		return nil, err
	}
	delete(answer.Defaults, "uri") // the connection has said that
	c.mu.Lock()
	defer c.mu.Unlock()
	c.config = overlay(answer.Defaults, c.options, answer.Overrides)
	return c.config, nil
}

func (c *catalog) check() error {
	address, err := url.Parse(c.address)
	if err != nil || address.Scheme != "http" && address.Scheme != "https" || address.RawQuery != "" {
		return fault.Usagef("its connection is not the address of a REST catalog").
			WithFix("write it as https://HOST/PATH, up to /v1, with any settings under `options`")
	}
	method := strings.ToLower(c.options["rest.auth.type"])
	if c.options.isTrue("rest.sigv4-enabled") {
		method = "sigv4"
	}
	if method != "" && method != "oauth2" && method != "none" {
		return fault.Storagef("Partita cannot sign in to a catalog with %s", method).
			WithFix("give the connection a `token` or a `credential`, or give the table's location and no connection")
	}
	return nil
}

// refusal is an answer other than 200.
type refusal struct {
	status int
	// kind is the name of Iceberg's exception, or "".
	kind, message string
}

func (r refusal) Error() string {
	return strings.TrimSpace(fmt.Sprintf("the catalog answered %d %s", r.status, r.message))
}

func (r refusal) isUnauthorized() bool {
	const tokenExpired = 419
	return r.status == http.StatusUnauthorized || r.status == tokenExpired
}

// get signs in once more if its token is refused.
func (c *catalog) get(ctx context.Context, address string, config properties, answer any) error {
	err := c.getOnce(ctx, address, config, answer)
	refused, _ := errors.AsType[refusal](err)
	if refused.isUnauthorized() && c.options["credential"] != "" {
		c.mu.Lock()
		c.token = nil
		c.mu.Unlock()
		err = c.getOnce(ctx, address, config, answer)
		refused, _ = errors.AsType[refusal](err)
	}
	if refused.isUnauthorized() || refused.status == http.StatusForbidden {
		return fault.Storagef("%w", err).WithFix("check `token` or `credential` in the connection's `options`, and its rights")
	}
	return err
}

func (c *catalog) getOnce(ctx context.Context, address string, config properties, answer any) error {
	token, err := c.bearer(ctx)
	if err != nil {
		return err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address, nil)
	if err != nil {
		return err
	}
	request.Header.Set("X-Iceberg-Access-Delegation", "vended-credentials")
	for name, value := range config {
		header, isHeader := strings.CutPrefix(name, "header.")
		if isHeader {
			request.Header.Set(header, value)
		}
	}
	if token != "" {
		request.Header.Set("Authorization", "Bearer "+token)
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return err
	}
	body, err := lake.ReadUpTo(response.Body, largestMetadata)
	if err := errors.Join(err, response.Body.Close()); err != nil {
		return fmt.Errorf("the answer to %s: %w", request.URL.EscapedPath(), err)
	}
	if response.StatusCode != http.StatusOK {
		var said struct {
			Error struct{ Type, Message string }
		}
		_ = json.Unmarshal(body, &said) // a proxy may answer in any form
		message := c.quote(cmp.Or(said.Error.Message, http.StatusText(response.StatusCode)), request.Header.Get("Authorization"))
		return refusal{response.StatusCode, said.Error.Type, "to " + request.URL.EscapedPath() + ": " + message}
	}
	if err := json.Unmarshal(body, answer); err != nil {
		return fmt.Errorf("the answer to %s is not a REST catalog's: %w", request.URL.EscapedPath(), err)
	}
	return nil
}
