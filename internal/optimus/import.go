package optimus

import (
	"errors"
	"path"
	"slices"
	"strings"

	"github.com/partita-dev/partita/internal/fault"
	"github.com/partita-dev/partita/internal/project"
	"github.com/partita-dev/partita/internal/scaffold"
)

// Options say what jobs the imported datasets get. One that gets none is built elsewhere.
type Options struct {
	// Connection, if set, names the BigQuery connection on which each bq2bq job that can becomes a query.
	Connection string
	// Run, if set, is the command of each other job, which also gets a copy of its assets.
	Run string
}

// Import writes into dir a project with one dataset for each job of the Optimus project in from.
// A broken job is listed in the report's Skipped. After an error, nothing has been written.
func Import(dir, from string, options Options) (*Report, error) {
	run := options.Run
	if err := scaffold.RefuseExisting(dir); err != nil {
		return nil, err
	}
	report := &Report{Datasets: []string{}, Tables: []Table{}, Notes: []Remark{}, Skipped: []Remark{}}
	s, files, err := readSource(from, report)
	if err != nil {
		return nil, err
	}
	var jobs []*job
	byName := map[string]*job{}
	for _, file := range files {
		j, broken := s.readJob(file)
		if first := byName[j.name]; broken == nil && first != nil {
			broken = j.fail(j.get("name"), "%s has the same name", first.file).WithFix("rename one of the two")
		}
		report.skip(j.name, broken)
		if broken == nil {
			jobs, byName[j.name] = append(jobs, j), j
		}
	}
	if len(jobs) == 0 {
		return nil, nothingToImport(from, report)
	}
	slices.SortFunc(jobs, func(a, b *job) int { return strings.Compare(a.name, b.name) })
	s.link(jobs, byName)
	if run != "" || options.Connection != "" {
		noteSkippedRuns(jobs, report)
	}

	var text strings.Builder
	if options.Connection == "" {
		text.WriteString("# Imported from Optimus. Times are in UTC, and each start is the time of the job's first run.\n")
	} else {
		text.WriteString("# Imported from Optimus. Times are in UTC, and each start is the job's first run, " +
			"or the period that it writes.\n")
		convert(jobs, options.Connection, report)
		writeConnection(&text, jobs, options.Connection)
	}
	text.WriteString("datasets:")
	output := map[string][]byte{}
	for _, j := range jobs {
		j.write(&text, run)
		if j.query != nil {
			output[j.queryFile()] = []byte(j.query.text)
		}
		for name, data := range j.assets {
			if run != "" && j.query == nil {
				output[path.Join(j.assetsFolder(), name)] = data
			}
		}
		if j.query == nil {
			report.Notes = append(report.Notes, j.taskNotes.Notes...)
		}
		report.Datasets, report.Notes = append(report.Datasets, j.name), append(report.Notes, j.notes.Notes...)
	}
	output[project.FileName] = []byte(text.String())
	if _, err := scaffold.Write(dir, output); err != nil {
		return nil, err
	}
	return report, nil
}

// noteSkippedRuns says once what Optimus's default for catch_up means to jobs that read each other.
func noteSkippedRuns(jobs []*job, report *Report) {
	skips := func(j *job) bool { return !j.catchUp }
	matters := func(j *job) bool { return len(j.inputs) > 0 && skips(j) || slices.ContainsFunc(j.inputs, skips) }
	if !slices.ContainsFunc(jobs, matters) {
		return
	}
	report.Notes = append(report.Notes, Remark{
		Message: "jobs that do not state catch_up: true get catch_up: false. Once the next run fires, one that failed or " +
			"still waits for its upstream is skipped, and its readers are built without it, where Optimus's would wait",
		Fix: "where every run counts, remove catch_up: false and move start up to the first run that Partita is to build",
	})
}

func nothingToImport(from string, report *Report) error {
	if len(report.Skipped) == 0 {
		return fault.Usagef("there is no job.yaml under %s", from).
			WithFix("name the folder that holds optimus.yaml, and check each namespace's job.path")
	}
	var errs []error
	for _, remark := range report.Skipped {
		errs = append(errs, fault.New(fault.Unmet, "%s", remark))
	}
	return errors.Join(append(errs, fault.New(fault.Unmet, "no job could be imported, so nothing was written"))...)
}
