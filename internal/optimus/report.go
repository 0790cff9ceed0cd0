package optimus

import (
	"fmt"
	"strings"

	"github.com/partita-dev/partita/internal/fault"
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

// String words the report for people.
func (r *Report) String() string {
	var b strings.Builder
	fmt.Fprintf(&b, "Imported %d of Optimus's jobs into partita.yaml.\n", len(r.Datasets))
	if len(r.Tables) > 0 {
		b.WriteString("\nTables that no job writes (declare one as a source to wait for it):\n")
	}
	for _, table := range r.Tables {
		fmt.Fprintf(&b, "  %s, read by %s\n", table.Name, strings.Join(table.ReadBy, ", "))
	}
	for _, section := range []struct {
		title   string
		remarks []Remark
	}{{"Now queries", r.Queries}, {"Not made queries", r.Unconverted}, {"Not carried over", r.Notes}, {"Skipped", r.Skipped}} {
		if len(section.remarks) > 0 {
			fmt.Fprintf(&b, "\n%s:\n", section.title)
		}
		for _, remark := range section.remarks {
			fmt.Fprintf(&b, "  %s\n", strings.ReplaceAll(remark.String(), "\n", "\n  "))
		}
	}
	return b.String()
}
