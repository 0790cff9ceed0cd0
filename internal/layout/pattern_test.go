package layout

import "testing"

func TestOverlapOfTexts(t *testing.T) {
	for pair, want := range map[[2]string]bool{
		{"out/dt={date}", "out/dt={date}/c={c}"}:        true,
		{"out/%Y/%M", "./out/{year}/3/x.csv"}:           true,
		{"out/{shop}.csv", "out/total.csv"}:             true,
		{"out", "out/{date}"}:                           true,
		{"s3://lake/a/{date}", "s3://lake/{x}"}:         true,
		{"out/{date}.csv", "out/total.csv"}:             false,
		{"out/{date}", "out/{year}"}:                    false,
		{"out/{date}", "other/{date}"}:                  false,
		{"s3://lake/out/{date}", "lake/out/{date}"}:     false,
		{"out/{date}.csv", "out/{date}.parquet"}:        false,
		{"out/{never closed", "out/{never closed/more"}: true,
	} {
		if Overlap(pair[0], pair[1]) != want || Overlap(pair[1], pair[0]) != want {
			t.Errorf("%q should overlap: %t", pair, want)
		}
	}
}

func TestAKeyMayBeNamedLikeATime(t *testing.T) {
	const file = "out/may/a.csv"
	if Loosely("out/{month}", nil).Holds(file) {
		t.Error("a month is digits")
	}
	if !Loosely("out/{month}", map[string][]string{"month": nil}).Holds(file) {
		t.Error("a key is any text")
	}
}
