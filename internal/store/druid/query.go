package druid

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"

	"github.com/partita-dev/partita/internal/fault"
	"github.com/partita-dev/partita/internal/secret"
)

// segmentsQuery names no columns, because older servers would refuse replication_factor.
const segmentsQuery = `SELECT * FROM sys.segments WHERE "datasource" = ?`

// longestRow bounds what an answer says of one segment.
const longestRow = 16 << 20

// mostSegments is a variable for the sake of tests.
var mostSegments = 5_000_000

func (d *druidStore) request(ctx context.Context) (*http.Request, error) {
	address, err := url.Parse(d.Dataset.Store.Connection)
	if err != nil || (address.Scheme != "http" && address.Scheme != "https") {
		return nil, fault.Usagef("its connection is not an HTTP address").WithFix("write the router's, as http://USER:PASSWORD@HOST:8888")
	}
	const endpoint = "/druid/v2/sql"
	address.Path = strings.TrimSuffix(strings.TrimRight(address.Path, "/"), endpoint) + endpoint
	user := address.User
	address.User = nil
	body, err := json.Marshal(map[string]any{
		"query":        segmentsQuery,
		"resultFormat": "object",
		"parameters":   []map[string]string{{"type": "VARCHAR", "value": d.Dataset.Store.Location}},
	})
	if err != nil {
		return nil, err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, address.String(), bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	request.Header.Set("Content-Type", "application/json")
	if user != nil { // as a header, it follows a router's redirect within the host
		password, _ := user.Password()
		request.SetBasicAuth(user.Username(), password)
	}
	return request, nil
}

// eachRow asks for the datasource's segments, and visits them as they come.
func (d *druidStore) eachRow(ctx context.Context, visit func(segmentRow) error) (err error) {
	request, err := d.request(ctx)
	if err != nil {
		return err
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, response.Body.Close()) }()
	if response.StatusCode != http.StatusOK {
		said, _ := io.ReadAll(io.LimitReader(response.Body, 500)) // the status is the main thing
		return fmt.Errorf("it answered %s %s", response.Status, bytes.TrimSpace(said))
	}
	body, count := &io.LimitedReader{R: response.Body, N: longestRow}, 0
	err = decodeRows(json.NewDecoder(body), func(row segmentRow) error {
		body.N = longestRow
		count++
		if count > mostSegments {
			return errEnough
		}
		return visit(row)
	})
	switch {
	case err == nil:
		return nil
	case errors.Is(err, errEnough):
		return fault.Storagef("it has more than %d segments", mostSegments).WithFix("compact the datasource, or ask it with probe:")
	case body.N == 0:
		return fmt.Errorf("its answer takes more than %d MiB for one segment", longestRow>>20)
	}
	return fmt.Errorf("its answer is cut off, or is not a list of segments: %w", err)
}

var errEnough = errors.New("enough segments")

func decodeRows(answer *json.Decoder, visit func(segmentRow) error) error {
	first, err := answer.Token()
	if err != nil {
		return err
	}
	if first != json.Delim('[') {
		return fmt.Errorf("it begins with %q", secret.Excerpt(fmt.Sprint(first), 20))
	}
	for answer.More() {
		var row segmentRow
		if err := answer.Decode(&row); err != nil {
			return err
		}
		if err := visit(row); err != nil {
			return err
		}
	}
	// A query that fails midway still has status 200, but its list never closes.
	_, err = answer.Token()
	return err
}
