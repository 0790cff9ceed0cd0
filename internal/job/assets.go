package job

import (
	"bytes"
	"cmp"
	"io/fs"
	"os"
	"path/filepath"
	"text/template"
	"time"
	"unicode/utf8"

	"github.com/partita-dev/partita/internal/fault"
	"github.com/partita-dev/partita/internal/layout"
	"github.com/partita-dev/partita/internal/span"
	"github.com/partita-dev/partita/internal/store"
)

// renderAssets copies the job's assets into a new folder, with Optimus's macros filled in.
func (a *attempt) renderAssets(into string, window span.Range) error {
	from := layout.Absolute(a.project.Root, a.dataset.Job.Assets)
	macros, assets := a.assetMacros(window), os.DirFS(from)
	functions := assetFunctions(a.project.ZoneOf(a.dataset).Time(0).Location())
	return fs.WalkDir(assets, ".", func(name string, _ fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		info, err := fs.Stat(assets, name)
		if err != nil {
			return err
		}
		if info.IsDir() {
			return os.MkdirAll(filepath.Join(into, name), 0o700)
		}
		data, err := fs.ReadFile(assets, name)
		if err != nil {
			return err
		}
		if data, err = fillTemplate(filepath.Join(a.dataset.Job.Assets, name), data, macros, functions); err != nil {
			return fault.New(fault.Unmet, "cannot fill in an asset: %w", err).
				WithFix(`the macros are .DSTART, .DEND, .START_DATE, .END_DATE, .SCHEDULE_TIME, .SCHEDULE_DATE, ` +
					`.EXECUTION_TIME and .JOB_DESTINATION; write {{"{{"}} for plain braces`)
		}
		return os.WriteFile(filepath.Join(into, name), data, info.Mode().Perm()|0o600)
	})
}

// assetMacros takes the window of one run of the command. As in Optimus, the dates stay those of the whole task.
func (a *attempt) assetMacros(window span.Range) map[string]string {
	zone, whole := a.project.ZoneOf(a.dataset), a.whole()
	windowZone := cmp.Or(a.dataset.LegacyZone(), zone)
	executed := zone.Format(time.Now().Unix())
	if a.dataset.Job.ExecutesOnSchedule {
		executed = zone.Time(whole.RunAt).Format(time.DateTime)
	}
	destination := a.Dataset
	if a.dataset.Store.Kind.Form != store.Command {
		destination = cmp.Or(a.dataset.Store.Location, destination)
	}
	if a.dataset.Store.Moved != nil && a.dataset.Store.Kind.IsTable() { // its name alone may be production's
		destination = a.output.Locate(a.Keys, a.Periods.Lo)
	}
	return map[string]string{
		"DSTART":          windowZone.Format(window.Lo),
		"DEND":            windowZone.Format(window.Hi),
		"START_DATE":      windowZone.Time(whole.Window.Lo).Format(time.DateOnly),
		"END_DATE":        windowZone.Time(whole.Window.Hi).Format(time.DateOnly),
		"SCHEDULE_TIME":   zone.Format(whole.RunAt),
		"SCHEDULE_DATE":   zone.Time(whole.RunAt).Format(time.DateOnly),
		"EXECUTION_TIME":  executed,
		"JOB_DESTINATION": destination,
	}
}

// fillTemplate leaves files that are not text as they are.
func fillTemplate(name string, data []byte, macros map[string]string, functions template.FuncMap) ([]byte, error) {
	if !bytes.Contains(data, []byte("{{")) || !utf8.Valid(data) || bytes.IndexByte(data, 0) >= 0 {
		return data, nil
	}
	t, err := template.New(name).Option("missingkey=error").Funcs(functions).Parse(string(data))
	if err != nil {
		return nil, err
	}
	var filled bytes.Buffer
	err = t.Execute(&filled, macros)
	return filled.Bytes(), err
}
