package project

import (
	"strings"
	"testing"
)

func TestDayStartIsAdvisedOnlyWhereItHelps(t *testing.T) {
	const helps, cannot = `set day_start: "01:00"`, "cannot end the window there"
	for settings, want := range map[string]string{
		`grain: day, schedule: "0 2 * * *"`:     helps,
		`grain: day, schedule: "0 2 LW * *"`:    helps,
		`grain: month, schedule: "0 2 1 * *"`:   helps,
		`grain: 2w, schedule: "0 2 * * 3"`:      helps + " and week_start: Wednesday",
		`grain: week, schedule: "0 2 * * 5L"`:   helps + " and week_start: Friday",
		`grain: week, schedule: "0 2 LW * *"`:   cannot,
		`grain: month, schedule: "0 2 LW * *"`:  cannot,
		`grain: month, schedule: "0 2 L * *"`:   cannot,
		`grain: month, schedule: "0 2 * * 1#1"`: cannot,
		`grain: month, schedule: "0 2 5 * *"`:   cannot,
	} {
		const head = "start: 2024-01-01\ntimezone: America/New_York\ndatasets:\n"
		warnings := load(t, head+"  d: {data_window: {max_delay: 1h}, "+settings+"}", nil).Warnings()
		if len(warnings) != 1 || !strings.Contains(warnings[0].Error(), want) {
			t.Errorf("%s: got %q, want %q", settings, warnings, want)
		}
	}
}
