package project

import (
	"net/url"
	"slices"

	"go.yaml.in/yaml/v3"

	"github.com/partita-dev/partita/internal/fault"
)

var notifyKeys = []string{"webhook", "url", "owner"}

// Webhook is where alerts go.
type Webhook struct {
	URL string
	// Owners is those of whose datasets it hears. With none, it hears of all.
	Owners []string
}

// Hears reports whether the webhook is told of an owner's datasets.
func (w Webhook) Hears(owner string) bool { return w.Owners == nil || slices.Contains(w.Owners, owner) }

func (r reader) readWebhook(f field) {
	address, ok := r.readURL(f, notifyKeys[:2], notifyKeys[2:]...)
	if !ok || address == "" {
		return
	}
	if u, err := url.Parse(address); err != nil || u.Host == "" || u.Scheme != "http" && u.Scheme != "https" {
		r.fail(f.node, "notify is not a webhook's URL", "write one that begins with https:// or http://")
		return
	}
	hook := Webhook{URL: address}
	if f.is(yaml.MappingNode) {
		for _, item := range r.items(r.entriesOf(f).get("owner")) {
			if owner, ok := r.text(item); ok {
				hook.Owners = append(hook.Owners, owner)
				r.notified = append(r.notified, item.node)
			}
		}
	}
	r.project.addWebhook(hook)
}

// addWebhook makes one webhook of two with the same URL, so that it hears nothing twice.
func (p *Project) addWebhook(hook Webhook) {
	i := slices.IndexFunc(p.Notify, func(other Webhook) bool { return other.URL == hook.URL })
	switch {
	case i < 0:
		p.Notify = append(p.Notify, hook)
	case hook.Owners == nil || p.Notify[i].Owners == nil:
		p.Notify[i].Owners = nil
	default:
		p.Notify[i].Owners = append(p.Notify[i].Owners, hook.Owners...)
	}
}

// warnOfUnknownOwners keeps a misspelt owner from losing alerts unnoticed.
func (l *loader) warnOfUnknownOwners() {
	var owners []string
	for _, e := range l.entries {
		owners = append(owners, e.dataset.Owner)
	}
	owners = slices.DeleteFunc(slices.Compact(slices.Sorted(slices.Values(owners))), func(owner string) bool { return owner == "" })
	for _, owner := range l.notified {
		if !slices.Contains(owners, owner.Value) {
			reader{loader: l, file: FileName}.warn(owner,
				"notify names the owner "+owner.Value+", who has no dataset", fault.Suggest(owner.Value, owners))
		}
	}
}
