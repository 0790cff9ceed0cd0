package lake

import (
	"encoding/hex"
	"fmt"
	"time"

	"github.com/partita-dev/partita/internal/duck"
)

// literal spells a Value, for DuckDB to cast.
func literal(v Value) string {
	switch v := v.(type) {
	case nil:
		return "NULL"
	case []byte:
		return "unhex('" + hex.EncodeToString(v) + "')"
	case time.Time:
		return duck.Text(v.UTC().Format("2006-01-02 15:04:05.999999999+00"))
	}
	return duck.Literal(fmt.Sprint(v))
}
