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
	"github.com/partita-dev/partita/internal/store"
)

// renderAssets copies the job's assets into a new folder, with Optimus's macros filled in.
func (a *attempt) renderAssets(into string) error {
	from := a.dataset.Job.Assets
	if !filepath.IsAbs(from) {
		from = filepath.Join(a.project.Root, from)
	}
	macros, assets := a.assetMacros(), os.DirFS(from)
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
		if data, err = fillTemplate(filepath.Join(a.dataset.Job.Assets, name), data, macros); err != nil {
			return fault.New(fault.Unmet, "cannot fill in an asset: %w", err).
				WithFix(`the macros are .DSTART, .DEND, .START_DATE, .END_DATE, .SCHEDULE_TIME, .EXECUTION_TIME and .JOB_DESTINATION; write {{"{{"}} for plain braces`)
		}
		return os.WriteFile(filepath.Join(into, name), data, info.Mode().Perm()|0o600)
	})
}

func (a *attempt) assetMacros() map[string]string {
	zone, whole := a.project.ZoneOf(a.dataset), a.whole()
	destination := a.Dataset
	if a.dataset.Store.Kind.Form != store.Command {
		destination = cmp.Or(a.dataset.Store.Location, destination)
	}
	return map[string]string{
		"DSTART":          zone.Format(whole.Window.Lo),
		"DEND":            zone.Format(whole.Window.Hi),
		"START_DATE":      zone.Time(whole.Window.Lo).Format(time.DateOnly),
		"END_DATE":        zone.Time(whole.Window.Hi).Format(time.DateOnly),
		"SCHEDULE_TIME":   zone.Format(whole.RunAt),
		"EXECUTION_TIME":  zone.Format(time.Now().Unix()),
		"JOB_DESTINATION": destination,
	}
}

// fillTemplate leaves files that are not text as they are.
func fillTemplate(name string, data []byte, macros map[string]string) ([]byte, error) {
	if !bytes.Contains(data, []byte("{{")) || !utf8.Valid(data) || bytes.IndexByte(data, 0) >= 0 {
		return data, nil
	}
	date := func(text string) (string, error) {
		at, err := time.Parse(time.RFC3339, text)
		return at.Format(time.DateOnly), err
	}
	t, err := template.New(name).Option("missingkey=error").Funcs(template.FuncMap{"Date": date}).Parse(string(data))
	if err != nil {
		return nil, err
	}
	var filled bytes.Buffer
	err = t.Execute(&filled, macros)
	return filled.Bytes(), err
}
