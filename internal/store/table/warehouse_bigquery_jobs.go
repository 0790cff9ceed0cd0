package table

import (
	"cmp"
	"context"
	"crypto/rand"
	"database/sql"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/partita-dev/partita/internal/adbc"
	"github.com/partita-dev/partita/internal/calendar"
	"github.com/partita-dev/partita/internal/sqlscan"
)

// BigQuery's driver has no sessions, labels or cancelling, so each statement is a script that sees to those itself.

const bigQueryOption = "adbc.bigquery.sql."

func (b bigQuery) home() (string, []string) {
	_, place, _ := SplitURL(b.url)
	project, dataset, _ := strings.Cut(strings.Trim(place, "/"), "/")
	return "", []string{cmp.Or(b.options[bigQueryOption+"project_id"], project), cmp.Or(b.options[bigQueryOption+"dataset_id"], dataset)}
}

func (b bigQuery) location() string {
	_, _, parameters := SplitURL(b.url)
	return cmp.Or(b.options[bigQueryOption+"location"], parameters.Get("location"))
}

func (b bigQuery) configure(c *adbc.Connector, pool *sql.DB, zone *calendar.Zone) {
	_, home := b.home()
	for name, value := range map[string]string{"project_id": home[0], "dataset_id": home[1], "location": b.location()} {
		if value != "" {
			c.Options[bigQueryOption+name] = value
		}
	}
	c.WaitsOnlyForRows = true
	c.Prepare = func(ctx context.Context, text string, wantsRows bool) adbc.Request {
		mark := "/* partita " + rand.Text() + " */"
		// All of it stands on the statement's first line, so that the numbers of its lines hold.
		r := adbc.Request{Text: fmt.Sprintf("%s SET @@time_zone = %s; %s%s", mark, bigQueryText(zone.Name()), setLabels(labelOf(ctx)), text)}
		if !wantsRows { // or the driver might fetch those of a new table
			r.Text += "\n; SELECT 1 LIMIT 0"
		}
		if deadline, isBounded := ctx.Deadline(); isBounded {
			r.Hints = map[string]string{bigQueryOption + "query.job_timeout": fmt.Sprint(time.Until(deadline).Milliseconds() + 1000)}
		}
		if ctx.Value(cancellingKey{}) == nil {
			r.Cancel = func() { b.cancel(pool, mark) }
		}
		return r
	}
	c.IsOutage = func(e *adbc.Error) bool {
		refusals := []string{"Error 400", "Error 404", "Error 409", "invalidQuery", "notFound", "duplicate"}
		return !slices.ContainsFunc(refusals, func(refusal string) bool { return strings.Contains(e.Message, refusal) })
	}
}

func setLabels(l label) string {
	const longest = 63
	allowed := func(text string) string {
		text = strings.Map(func(c rune) rune {
			if 'a' <= c && c <= 'z' || '0' <= c && c <= '9' || c == '-' {
				return c
			}
			return '_'
		}, lowerASCII(text))
		return text[:min(len(text), longest)]
	}
	switch {
	case l.Dataset == "":
		return ""
	case l.Partition == "":
		return fmt.Sprintf("SET @@query_label = 'partita_dataset:%s'; ", allowed(l.Dataset))
	}
	return fmt.Sprintf("SET @@query_label = 'partita_dataset:%s,partita_partition:%s'; ", allowed(l.Dataset), allowed(l.Partition))
}

type cancellingKey struct{}

// cancel ends the job whose text begins with a mark. If that fails, the job runs to its end or its timeout.
func (b bigQuery) cancel(pool *sql.DB, mark string) {
	const patience = 15 * time.Second
	ctx, stop := context.WithTimeout(context.WithValue(context.Background(), cancellingKey{}, true), patience)
	defer stop()
	_ = withConn(ctx, pool, func(conn *sql.Conn) error {
		query := fmt.Sprintf("SELECT job_id FROM %s.INFORMATION_SCHEMA.JOBS_BY_USER WHERE state <> 'DONE' AND STARTS_WITH(query, %s) "+
			"AND creation_time > TIMESTAMP_SUB(CURRENT_TIMESTAMP(), INTERVAL 1 DAY)",
			bigQuerySQL.quote("region-"+strings.ToLower(cmp.Or(b.location(), "us"))), bigQueryText(mark))
		var job string
		if err := conn.QueryRowContext(ctx, query).Scan(&job); err != nil {
			return err
		}
		return execute(ctx, conn, "CALL BQ.JOBS.CANCEL("+bigQueryText(job)+")")
	})
}

// inOwnBlock lets statements follow Partita's own although they begin with DECLARE, which must come first in a block.
func inOwnBlock(statements string) string {
	if strings.HasPrefix(strings.ToUpper(sqlscan.BigQuery.Normalize(statements)), "DECLARE ") {
		return "BEGIN " + statements + "\n; END"
	}
	return statements
}
