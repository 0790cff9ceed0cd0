package layout

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"
)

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

func TestAPatternHoldsAllThatItsTemplateDoes(t *testing.T) {
	var many []string
	for i := range 30 {
		many = append(many, fmt.Sprint("s", i))
	}
	keys := map[string][]string{"a": {"x_y", ""}, "b": {"z"}, "shop": many}
	for template, file := range map[string]string{
		"out/{a}_{b}.csv":        "out/x%5Fy_z.csv",
		"out/{a}{year}_{b}":      "out/%5F%5FHIVE%5FDEFAULT%5FPARTITION%5F%5F2024_z",
		"out/{shop}_{date}*.csv": "out/s1_2024-03-05.csv",
	} {
		if !Loosely(template, keys).Holds(file) {
			t.Errorf("%s does not hold %s", template, file)
		}
	}
}

func TestShapesMeetWhereSomeNameFitsBoth(t *testing.T) {
	shapes, names := []string{""}, []string{""}
	for range 3 {
		shapes = append(extend(shapes, strings.Split("a1"+wildcards, "")), "")
		names = append(extend(names, []string{"a", "1"}), "")
		names = append(extend(names, []string{"a", "1"}), "")
	}
	asRegexp := strings.NewReplacer(anyDigit, `\d`, anyByte, ".", anyBytes, ".*")
	fitting := map[string][]string{}
	for _, shape := range shapes {
		twin := regexp.MustCompile("^" + asRegexp.Replace(shape) + "$")
		for _, name := range names {
			if fits(shape, name) != twin.MatchString(name) {
				t.Fatalf("%q and the name %q: got %t", shape, name, fits(shape, name))
			}
			if fits(shape, name) {
				fitting[shape] = append(fitting[shape], name)
			}
		}
	}
	for _, a := range shapes {
		for _, b := range shapes {
			if want := slices.ContainsFunc(fitting[a], func(name string) bool { return fits(b, name) }); meet(a, b) != want {
				t.Fatalf("%q and %q should meet: %t", a, b, want)
			}
		}
	}
}
