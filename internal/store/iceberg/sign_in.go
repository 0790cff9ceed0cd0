package iceberg

import (
	"cmp"
	"context"
	"errors"
	"net/url"
	"strings"

	"golang.org/x/oauth2"
	"golang.org/x/oauth2/clientcredentials"

	"github.com/partita-dev/partita/internal/fault"
	"github.com/partita-dev/partita/internal/secret"
)

// bearer returns the token to send, or "".
func (c *catalog) bearer(ctx context.Context) (string, error) {
	if c.options["credential"] == "" {
		return c.options["token"], nil
	}
	c.mu.Lock()
	token := c.token
	c.mu.Unlock()
	if token.Valid() {
		return token.AccessToken, nil
	}
	token, err := c.signIn(ctx)
	if err != nil {
		return "", err
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.token = token
	return token.AccessToken, nil
}

// client splits `credential`, which is ID:SECRET or only the secret.
func (c *catalog) client() (id, password string) {
	id, password, hasID := strings.Cut(c.options["credential"], ":")
	if !hasID {
		return "", id
	}
	return id, password
}

func (c *catalog) signIn(ctx context.Context) (*oauth2.Token, error) {
	flow := clientcredentials.Config{
		TokenURL:       cmp.Or(c.options["oauth2-server-uri"], c.address+"/v1/oauth/tokens"),
		Scopes:         []string{cmp.Or(c.options["scope"], "catalog")},
		AuthStyle:      oauth2.AuthStyleInParams,
		EndpointParams: url.Values{},
	}
	flow.ClientID, flow.ClientSecret = c.client()
	for _, name := range []string{"audience", "resource"} {
		if c.options[name] != "" {
			flow.EndpointParams.Set(name, c.options[name])
		}
	}
	token, err := flow.Token(ctx)
	if err == nil {
		return token, nil
	}
	reason := err.Error()
	if refused, ok := errors.AsType[*oauth2.RetrieveError](err); ok { // whose own text is the whole body
		reason = strings.TrimSpace(refused.Response.Status + " " + refused.ErrorCode + " " + refused.ErrorDescription)
	}
	return nil, fault.Storagef("signing in to the catalog failed: %s", c.quote(reason, "")).
		WithFix("check `credential`, `scope` and `oauth2-server-uri` in the connection's `options`")
}

// quote shortens a server's words, less the secrets that it was sent and may have repeated.
func (c *catalog) quote(text, authorization string) string {
	_, password := c.client()
	_, token, _ := strings.Cut(authorization, " ")
	for _, hidden := range []string{token, password, url.QueryEscape(password)} {
		if hidden != "" {
			text = strings.ReplaceAll(text, hidden, "***")
		}
	}
	return secret.Excerpt(text, 300)
}
