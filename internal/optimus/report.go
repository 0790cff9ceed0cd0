package optimus

import (
	"fmt"
	"strings"

	"github.com/partita-dev/partita/internal/fault"
	"github.com/partita-dev/partita/internal/scaffold"
)

// Report is what an import did, and all that it could not carry over.
type Report struct {
	Datasets []string `json:"datasets"`
	// Tables are those that queries read and no job writes.
	Tables []Table `json:"external_tables"`
	// Queries are the jobs that now run on the connection, and Unconverted says why each other does not. Both need a connection.
	Queries     []Remark `json:"queries,omitempty"`
	Unconverted []Remark `json:"unconverted,omitempty"`
	// Notes are the settings that were left out, or that now mean something else.
	Notes []Remark `json:"notes"`
	// Skipped are the files that could not be imported.
	Skipped []Remark `json:"skipped"`
}

// Table is a table from outside the project.
type Table struct {
	Name   string   `json:"name"`
	ReadBy []string `json:"read_by"`
}

// Remark is something to know about one place in the Optimus project.
type Remark struct {
	Job     string `json:"job,omitempty"`
	Where   string `json:"where,omitempty"`
	Message string `json:"message"`
	Fix     string `json:"fix,omitempty"`
}

func (r *Report) note(job string, at value, format string, args ...any) {
	r.Notes = append(r.Notes, Remark{Job: job, Where: at.where(), Message: fmt.Sprintf(format, args...)})
}

// skip records a broken file, if err is not nil.
func (r *Report) skip(job string, err *fault.Error) {
	if err != nil {
		r.Skipped = append(r.Skipped, Remark{job, err.Where, err.Message, err.Fix})
	}
}

func (r Remark) String() string {
	text := r.Message
	if r.Job != "" {
		text = r.Job + ": " + text
	}
	return (&fault.Error{Where: r.Where, Message: text, Fix: r.Fix}).Error()
}

func (t Table) String() string { return t.Name + ", read by " + strings.Join(t.ReadBy, ", ") }

// String words the report for people.
func (r *Report) String() string {
	return fmt.Sprintf("Imported %d of Optimus's jobs into partita.yaml.\n", len(r.Datasets)) +
		scaffold.Section("Tables that no job writes (declare one as a source to wait for it)", r.Tables) +
		scaffold.Section("Now queries", r.Queries) +
		scaffold.Section("Not made queries", r.Unconverted) +
		scaffold.Section("Not carried over", r.Notes) +
		scaffold.Section("Skipped", r.Skipped)
}
