package probe_test

import (
	"testing"

	"github.com/partita-dev/partita/internal/store/storetest"
)

func TestProbe(t *testing.T) {
	f := storetest.New(t)
	f.Declare(`grain: day, probe: 'test $PARTITA_END = 2024-04-01T00:00:00-04:00 && echo "$PARTITA_START"; echo; echo 2024-03-05; echo 2024-04-05'`, "")
	f.Expect("2024-03-01", "2024-03-05")
	f.Declare(`grain: day, probe: 'echo 2024-03'`, "")
	f.Refusal(`"2024-03"`, "2024-03-01")
	f.Declare(`grain: day, probe: 'echo 2024-03-05; echo quota exceeded >&2; exit 1'`, "")
	f.Refusal("quota exceeded")
}

func TestAProbeMustNameWholePartitions(t *testing.T) {
	for _, c := range []struct{ time, printed, id string }{
		{"grain: day", "20240305", "2024-03-05"},
		{"grain: day", "2024-03-05 00:00:00", "2024-03-05"},
		{"grain: day", "2024-03-05-05", ""},
		{"grain: day", "2024-03-05-00", ""},
		{"grain: day", "2024-03-05T00:00:00Z", ""}, // the evening before, in New York
		{"grain: week", "2024-03-04", "2024-03-04"},
		{"grain: week", "2024-W10", "2024-03-04"},
		{"grain: week", "2024-03-05", ""},
		{"grain: month", "2024-03-01", "2024-03"},
		{"grain: month", "2024-03-02", ""},
		{"grain: 6h", "2024-03-05T06", "2024-03-05-06"},
		{"grain: 6h", "2024-03-05-07", ""},
		{"grain: hour", "2024-03-05 13:00", "2024-03-05-13"},
		{"grain: hour", "2024-03-05-13-15", ""},
		{`schedule: "30 2 * * *"`, "2024-03-10-03-00", "2024-03-10-03-00"}, // the clock skips 02:30
		{`schedule: "30 2 * * *"`, "2024-03-05-02-31", ""},
	} {
		t.Run(c.time+" "+c.printed, func(t *testing.T) {
			f := storetest.New(t)
			f.Declare(c.time+", probe: 'echo "+c.printed+"'", "")
			if c.id == "" {
				f.Refusal(c.printed, "not a partition's id")
			} else {
				f.Expect(c.id)
			}
		})
	}
}

func TestProbeThatPrintsWithoutEnd(t *testing.T) {
	t.Setenv("PARTITA_STORE_TIMEOUT", "5min") // so that only a limit can end it
	for command, refusal := range map[string]string{
		"yes waiting":             `"waiting", which is not a partition's id`,
		"echo waiting; sleep 600": `"waiting", which is not a partition's id`,
		"yes 2024-03-05":          "more than 10 million lines",
		`yes ""`:                  "more than 10 million lines",
		"yes | tr -d [:space:]":   "a line of more than 1 MiB",
		`yes "2024-03-05$(printf "\t%01000d" 1)"`: "more than 256 MiB on stdout",
		"yes waiting >&2":                         "more than 256 MiB on stderr",
	} {
		t.Run(command, func(t *testing.T) {
			f := storetest.New(t)
			f.Declare("grain: day, probe: '"+command+"'", "")
			f.Refusal(refusal)
		})
	}
}

func TestProbeThatFailsAfterABadLineSaysWhy(t *testing.T) {
	f := storetest.New(t)
	f.Declare(`grain: day, probe: 'echo usage; echo no such table >&2; exit 1'`, "")
	f.Refusal("no such table")
}
