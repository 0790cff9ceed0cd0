package e2e

import (
	"encoding/json"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"
)

type block struct{ language, text string }

func blocksOf(t *testing.T, page string) (blocks []block) {
	t.Helper()
	text, err := os.ReadFile(page)
	if err != nil {
		t.Fatal(err)
	}
	for _, match := range regexp.MustCompile("(?ms)^```(\\w*)\n(.*?)^```").FindAllStringSubmatch(string(text), -1) {
		blocks = append(blocks, block{match[1], match[2]})
	}
	return blocks
}

func projectWith(t *testing.T, yaml string) string {
	t.Helper()
	dir := t.TempDir()
	if err := os.WriteFile(filepath.Join(dir, "partita.yaml"), []byte(yaml), 0o666); err != nil {
		t.Fatal(err)
	}
	return dir
}

func squeeze(text string) string { return strings.Join(strings.Fields(text), " ") }

// Each line of a text block must be in the output of the commands before it.
func TestTutorial(t *testing.T) {
	dir, out := t.TempDir(), ""
	for _, b := range blocksOf(t, "../../docs/tutorial.md") {
		if b.language == "sh" {
			out = shell(t, dir, b.text)
			continue
		}
		for line := range strings.Lines(b.text) {
			expect(t, squeeze(out), squeeze(line))
		}
	}
}

func TestProjectsInTheManualCheck(t *testing.T) {
	for _, page := range []string{"project-file", "dependencies", "schedules", "availability", "checks", "warehouses"} {
		checked := 0
		for _, b := range blocksOf(t, "../../docs/"+page+".md") {
			if b.language == "yaml" && strings.Contains(b.text, "\ndatasets:") {
				expect(t, shell(t, projectWith(t, b.text), "partita check"), "no errors")
				checked++
			}
		}
		if checked == 0 {
			t.Errorf("%s has no project", page)
		}
	}
}

func TestThePictureOfARun(t *testing.T) {
	blocks := blocksOf(t, "../../docs/schedules.md")
	expect(t, shell(t, projectWith(t, blocks[0].text), "partita runs trend --from 2024-03-10 --to 2024-03-10"), blocks[1].text)
}

func TestThePictureOfTheTimeRules(t *testing.T) {
	rows := strings.Split(strings.TrimSpace(blocksOf(t, "../../docs/dependencies.md")[1].text), "\n")[2:]
	for _, row := range rows {
		rule, want := strings.TrimSpace(row[:40]), row[40:]
		dir := projectWith(t, "start: 2024-03-01\ndatasets:\n  in: {grain: day}\n  out: {grain: day, run: x, inputs: {in: {time: "+rule+"}}}\n")
		var deps struct {
			Inputs map[string]struct {
				Slices []struct{ Start, End time.Time }
			}
		}
		out := shell(t, dir, "partita mark in 2024-03-01/2024-03-10,2024-03-16 > /dev/null; partita deps out 2024-03-13 --now 2024-03-21 --json")
		if err := json.Unmarshal([]byte(out), &deps); err != nil {
			t.Fatal(err)
		}
		got := []rune(strings.Repeat("·", 20))
		for _, slice := range deps.Inputs["in"].Slices {
			for day := slice.Start.Day(); day < slice.End.Day(); day++ {
				got[day-1] = '█'
			}
		}
		if string(got) != want {
			t.Errorf("%s reads %s, and the picture shows %s", rule, string(got), want)
		}
	}
}
