package kinds

import (
	"testing"

	"github.com/partita-dev/partita/internal/store"
)

// Released ledgers hold these.
func TestIdentities(t *testing.T) {
	getenv := func(name string) (string, bool) {
		value, found := map[string]string{"AWS_ENDPOINT_URL": "http://u:secret@minio:9000/"}[name]
		return value, found
	}
	for _, c := range []struct{ key, location, connection, want string }{
		{"path", "./raw//{date}/", "", "raw/{date}"},
		{"path", "s3://lake/raw/{date}/", "", "s3://lake/raw/{date} at http://minio:9000"},
		{"file", "./in/*.csv", "", "in/*.csv"},
		{"table", "app.sales", "postgresql://u:secret@db/live", "app.sales at postgres://db/live"},
		{"delta", "./lake/sales/", "", "lake/sales"},
		{"iceberg", "s3://lake/sales/", "", "s3://lake/sales at http://minio:9000"},
		{"iceberg", "shop.sales", "https://u:secret@catalog/api/", "shop.sales at https://catalog/api"},
		{"druid", "sales", "http://u:secret@router:8888", "sales at http://router:8888"},
		{"probe", " cat ids\n", "", "68570745db015f68"},
	} {
		got := Find(c.key, c.location).Identity(store.Settings{Location: c.location, Connection: c.connection}, getenv)
		if got != c.want {
			t.Errorf("%s: %s is known as %q, want %q", c.key, c.location, got, c.want)
		}
	}
}

func TestEachKindClaimsItsLocations(t *testing.T) {
	for _, kind := range All {
		if Find(kind.Key, kind.Scheme+"x") != kind {
			t.Errorf("%s: %sx goes to another kind", kind.Key, kind.Scheme)
		}
		if Find(kind.Key, "").Expands != kind.Expands {
			t.Errorf("the kinds under %s: disagree on ${VAR}", kind.Key)
		}
	}
}
