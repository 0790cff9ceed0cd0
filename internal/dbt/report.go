package dbt

import (
	"fmt"
	"strings"

	"github.com/partita-dev/partita/internal/fault"
	"github.com/partita-dev/partita/internal/scaffold"
)

// Report is what an import did, and all that it left out or was unsure of.
type Report struct {
	Datasets []string `json:"datasets"`
	// Notes say where a build does more than dbt would, or where Partita cannot see a change.
	Notes   []Remark `json:"notes"`
	LeftOut []Remark `json:"left_out"`
}

// Remark is something to know about some datasets, or about the project.
type Remark struct {
	Datasets []string `json:"datasets,omitempty"`
	Message  string   `json:"message"`
	Fix      string   `json:"fix,omitempty"`
}

// note says a thing once, however many datasets it holds for.
func (im *importer) note(dataset, message, fix string) {
	notes := &im.report.Notes
	at, said := im.said[message]
	if !said {
		at = len(*notes)
		im.said[message] = at
		*notes = append(*notes, Remark{Message: message, Fix: fix})
	}
	named := &(*notes)[at].Datasets
	if dataset != "" && (len(*named) == 0 || (*named)[len(*named)-1] != dataset) {
		*named = append(*named, dataset)
	}
}

func (r Remark) String() string {
	return (&fault.Error{Where: strings.Join(r.Datasets, ", "), Message: r.Message, Fix: r.Fix}).Error()
}

// String words the report for people.
func (r *Report) String() string {
	return fmt.Sprintf("Imported %d datasets into partita.yaml.\n", len(r.Datasets)) +
		"The first build runs every model from its beginning, and replaces its rows with what its inputs now give.\n" +
		scaffold.Section("To know", r.Notes) +
		scaffold.Section("Left out", r.LeftOut)
}
