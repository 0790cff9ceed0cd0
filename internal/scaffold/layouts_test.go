package scaffold

import (
	"crypto/sha256"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/partita-dev/partita/internal/project"
	"github.com/partita-dev/partita/internal/store"
)

const table = "a,b\n1,2\n"

type files map[string]string

func every(step time.Duration, n int, first string) (times []time.Time) {
	at, _ := time.Parse(time.DateOnly, first)
	for i := range n {
		times = append(times, at.Add(time.Duration(i)*step))
	}
	return times
}

func days(n int) []time.Time  { return every(24*time.Hour, n, "2024-01-01") }
func hours(n int) []time.Time { return every(time.Hour, n, "2024-01-01") }
func weeks(n int) []time.Time { return every(7*24*time.Hour, n, "2024-11-18") }

func months(n, day int) (times []time.Time) {
	for i := range n {
		times = append(times, time.Date(2023, time.Month(1+i), day, 0, 0, 0, 0, time.UTC))
	}
	return times
}

func withGap(times []time.Time) []time.Time { return slices.Delete(times, 3, 4) }

func weekdays(times []time.Time) []time.Time {
	return slices.DeleteFunc(times, func(t time.Time) bool { return t.Weekday() == time.Saturday || t.Weekday() == time.Sunday })
}

// spell fills in each <…> of a text: a layout of package time, or one of a few words.
func spell(text string, i int, at time.Time) string {
	return regexp.MustCompile(`<[^>]*>`).ReplaceAllStringFunc(text, func(layout string) string {
		isoYear, isoWeek := at.ISOWeek()
		random := fmt.Sprintf("%x", sha256.Sum256(fmt.Append(nil, text, at)))
		words := map[string]string{
			"<id>": random[:15], "<uuid>": random[:8] + "-" + random[8:12] + "-" + random[12:16] + "-" + random[16:28],
			"<isoyear>": strconv.Itoa(isoYear), "<week>": fmt.Sprintf("%02d", isoWeek), "<hour>": strconv.Itoa(at.Hour()),
			"<i>": strconv.Itoa(i), "<clock>": fmt.Sprintf("0%d%d07", 1+i%5, 10+i*7%50), "<epoch>": strconv.FormatInt(at.Unix()+5, 10),
		}
		if word, ok := words[layout]; ok {
			return word
		}
		return at.Format(layout[1 : len(layout)-1])
	})
}

// named makes a file for each time and pattern.
func named(times []time.Time, patterns ...string) files {
	made := files{}
	for _, pattern := range patterns {
		pattern, text, hasText := strings.Cut(pattern, "→")
		if !hasText {
			text = table
		}
		for i, at := range times {
			made[spell(pattern, i, at)] = text
		}
	}
	return made
}

// rows makes one file, with a row for each time.
func rows(name, header, row string, times []time.Time) files {
	text := header
	for i, at := range times {
		text += spell(row, i, at) + "\n"
	}
	return files{name: text}
}

// weekly makes a file for each of some Mondays, with a week of rows that begins some days from it.
func weekly(pattern string, offset int) files {
	made := files{}
	for i, monday := range weeks(5) {
		first := monday.AddDate(0, 0, offset).Format(time.DateOnly)
		made.and(rows(spell(pattern, i, monday), "date,v\n", "<2006-01-02>,1", every(24*time.Hour, 7, first)))
	}
	return made
}

func (f files) and(more files) files {
	maps.Copy(f, more)
	return f
}

// layouts gives the datasets that each should become, and words that the project or the notes must hold.
// A dataset ends in ? if it is unsure.
var layouts = []struct {
	name  string
	files files
	want  string
	says  []string
}{
	{"Spark's folders", named(withGap(days(9)), "e/dt=<2006-01-02>/r=eu/part-0-<uuid>.csv").and(files{"e/_SUCCESS": "", "README.md": "", "e/dt=null/r=eu/p.csv": table}),
		"e/dt={date}/r={r} day 2024-01-01/2024-01-09 1", []string{"marker: /_SUCCESS", "README.md", "e/dt=null"}},
	{"a key among unpadded folders", named(hours(50), "year=<2006>/site=12/month=<1>/day=<2>/hour=<hour>/p.csv"),
		"year={year}/site={site}/month={month}/day={day}/hour={hour} hour 2024-01-01-00/2024-01-03-01 0", nil},
	{"some markers", named(days(3), "<2006-01-02>/p.csv").and(named(days(2), "<2006-01-02>/_SUCCESS")), "{date} day 2024-01-01/2024-01-03 0 ?", nil},
	{"random endings", named(withGap(days(40)), "orders_<2006-01-02>_<id>.csv", "users_<2006-01-02>_<uuid>.csv"),
		"orders_{date}_*.csv day 2024-01-01/2024-02-09 1; users_{date}_*.csv day 2024-01-01/2024-02-09 1", nil},
	{"the moment of each export", named(days(20), "x_<20060102>_<clock>.csv"), "x_{year}{month}{day}_*.csv day 2024-01-01/2024-01-20 0", nil},
	{"stamped and random names in days", named(withGap(days(5)), "t/<2006/01/02>/a_<20060102>T0005Z_k<id>.json", "t/<2006/01/02>/a_<20060102>T1210Z_k<id>.json"),
		"t/{year}/{month}/{day} day 2024-01-01/2024-01-05 1", nil},
	{"stamped and random names in hours", named(withGap(hours(5)), "<2006/01/02/15>/s-1-<2006-01-02-15>-04-11-f<id>", "<2006/01/02/15>/s-1-<2006-01-02-15>-09-11-f<id>"),
		"{year}/{month}/{day}/{hour} hour 2024-01-01-00/2024-01-01-04 1", nil},
	{"unpadded hours", named(withGap(hours(48)), "<2006-01-02>-<hour>.json"), "{date}-{hour}.json hour 2024-01-01-00/2024-01-02-23 1", nil},
	{"unpadded days", named(withGap(days(70)), "<2006/1/2>.csv"), "{year}/{month}/{day}.csv day 2024-01-01/2024-03-10 1", nil},
	{"shards", named(days(4), "<2006-01-02>/00.csv", "<2006-01-02>/01.csv"), "{date} day 2024-01-01/2024-01-04 0", nil},
	{"parts of months", named(months(6, 1), "s_<2006-01>_part1.csv", "s_<2006-01>_part2.csv"), "s_{year}-{month}_*.csv month 2023-01/2023-06 0", nil},
	{"parts or versions", named(months(6, 1), "s_<2006-01>_1.csv", "s_<2006-01>_2.csv"), "s_{year}-{month}_*.csv month 2023-01/2023-06 0 ?", nil},
	{"versions", named(days(5), "s_<2006-01-02>_v1.csv").and(named(days(1), "s_<2006-01-02>_v2.csv")),
		"s_{date}_*.csv day 2024-01-01/2024-01-05 0 ?", []string{"s_2024-01-01_v1.csv and data/s_2024-01-01_v2.csv are read together"}},
	{"versions in folders", named(days(3), "<2006-01-02>/s_v1.csv", "<2006-01-02>/s_v2.csv"), "{date} day 2024-01-01/2024-01-03 0 ?", []string{"count twice"}},
	{"versions with no date", files{"s_v1.csv": table, "s_v2.csv": table}, "s_v[0-9]*.csv ?", []string{"count twice"}},
	{"weeks by their first day", weekly("<2006-01-02>.csv", 0), "{date}.csv week 2024-11-18/2024-12-16 0", nil},
	{"weeks by their last day", weekly("<2006-01-02>.csv", -6), "{date}.csv week 2024-11-18/2024-12-16 0 ?",
		[]string{"is of the week 2024-12-16, but its column date runs from 2024-12-10 to 2024-12-16"}},
	{"numbered weeks from Sunday", weekly("<isoyear>-W<week>.csv", -1), "{week_year}-W{week}.csv week 2024-11-18/2024-12-16 0 ?", []string{"time_column: date"}},
	{"ids that look like years", rows("store_2001.csv", "date,v\n", "<2006-01-02>,1", days(9)).and(rows("store_2002.csv", "date,v\n", "<2006-01-02>,2", days(9))),
		"store_[0-9]*.csv day 2024-01-01/2024-01-09 0 ?", []string{"taken for ids"}},
	{"years that rows bear out", files{"s_2001.csv": "date,v\n2001-05-06,1\n", "s_2002.csv": "date,v\n2002-05-06,1\n"}, "s_{year}.csv year 2001/2002 0", nil},
	{"snapshots of things", named(days(3), "<2006-01-02>.csv→name,created_at,year\na,2020-01-05,2020\nb,2021-03-04,2021\n"), "{date}.csv day 2024-01-01/2024-01-03 0", nil},
	{"ISO weeks", named(withGap(weeks(12)), "<isoyear>/s_<isoyear>-W<week>.csv"), "{week_year}/s_{week_year}-W{week}.csv week 2024-11-18/2025-02-03 1", nil},
	{"weeks or days", named(every(7*24*time.Hour, 40, "2024-01-01"), "<isoyear>/<week>.csv"), "{week_year}/{week}.csv week 2024-01-01/2024-09-30 0 ?", []string{"{day_of_year}"}},
	{"days of the year", named(every(24*time.Hour, 30, "2023-12-20"), "M.A<2006002>.h10.<id>.hdf"), "M.A{year}{day_of_year}.*.hdf day 2023-12-20/2024-01-18 0", nil},
	{"weekdays in names", named(weekdays(withGap(days(40))), "<20060102>.csv"), "{year}{month}{day}.csv day 2024-01-01/2024-02-09 1", []string{"expect: {days: mon-fri}"}},
	{"the ends of months", named(months(9, 0), "<2006-01-02>.csv"), "{date}.csv day 2022-12-31/2023-08-31 0", []string{"expect: {days: [last]}"}},
	{"fortnights", named(every(14*24*time.Hour, 9, "2024-01-05"), "<2006-01-02>.csv"), "{date}.csv 2w 2024-01-05/2024-04-26 0", []string{"week_start: friday"}},
	{"quarters of hours", named(every(15*time.Minute, 9, "2024-01-01"), "<20060102_1504>.csv"), "{year}{month}{day}_{hour}{minute}.csv 15min 2024-01-01-00-00/2024-01-01-02-00 0", nil},
	{"months first", named(every(24*time.Hour, 5, "2024-01-30"), "<01-02-2006>.csv→place,updated\nx,2024-01-30\n").and(files{"02-04-2024.csv": "code,n\n7,1\n"}),
		"{month}-{day}-{year}.csv day 2024-01-30/2024-02-04 0", nil},
	{"days first", named(days(20), "<02.01.2006>.csv"), "{day}.{month}.{year}.csv day 2024-01-01/2024-01-20 0", nil},
	{"either first", files{"03-04-2024.csv": table}, "{month}-{day}-{year}.csv day 2024-03-04/2024-03-04 0 ?", []string{"{day}-{month}-{year}.csv"}},
	{"a change of format", named(days(2), "o_<2006-01-02>.csv").and(files{"o_2024-01-03.json": `{"a":1,"b":2}`, "o_2024-01-01.csv.md5": ""}),
		"o_{date}.* day 2024-01-01/2024-01-03 0", []string{".md5"}},
	{"manifests", named(days(3), "<2006-01-02>/p.csv", `<2006-01-02>/manifest.json→{"n":1}`), "{date} day 2024-01-01/2024-01-03 0", []string{"format: csv"}},
	{"two tables in each folder", named(days(3), "<2006-01-02>/orders.csv", "<2006-01-02>/users/p.csv→id,name\n1,x\n"),
		"{date}/orders.csv day 2024-01-01/2024-01-03 0; {date}/users day 2024-01-01/2024-01-03 0", nil},
	{"ids that look like times", named(days(5), "s_2001_<20060102>.csv", "s_2002_<20060102>.csv", "s_11_<20060102>.csv", "s_12_<20060102>.csv"),
		"s_{key}_{year}{month}{day}.csv day 2024-01-01/2024-01-05 0 ?", []string{`key: ["11", "12", "2001", "2002"]`}},
	{"numbered files", named(days(40), "item_<i>99.csv", "item_<i>00.csv"), "item_[0-9]*.csv", nil},
	{"ids among which some look like months", named(days(60), "part-<uuid>.csv").and(files{"part-0a0a0a0a-2019-4abc-0a0a0a0a0a0a.csv": table}), "part-*.csv", nil},
	{"quarters", files{"Q1_2023.csv": table, "Q2_2023.csv": table}, "Q{quarter}_{year}.csv quarter 2023-Q1/2023-Q2 0", nil},
	{"few dates", files{"2024-01-03.pdf": "", "2024-02-17.pdf": "", "2024-02-19.pdf": ""}, "{date}.pdf day 2024-01-03/2024-02-19 45 ?", nil},
	{"odd names", files{"s*_2024-01-01.csv": table, "a{b}.csv": "x\n1\n"}, `s{*}_{date}.csv day 2024-01-01/2024-01-01 0; a\{b\}.csv`, nil},

	{"JSON", rows("ev.jsonl", "", `{"ts":<epoch>,"u":{"a":1}}`, withGap(days(9))).and(files{"v.json": `[{"date":"2024-03-01"},{"date":"2024-03-02"}]`, "bad.json": "{oops"}),
		"ev.jsonl day 2024-01-01/2024-01-09 1; v.json day 2024-03-01/2024-03-02 0", []string{"bad.json:1"}},
	{"no header", rows("a.csv", "", "<2006-01-02>,10", days(3)), "a.csv day 2024-01-01/2024-01-03 0 ?", []string{"header: false schema: column1: date column2: integer"}},
	{"years for a header", files{"w.csv": "country,2019,2020\nx,1,2\n"}, "w.csv ?", []string{"header: true"}},
	{"weekdays in rows", rows("a.csv", "Date,USD\n", "<2006-01-02>,1.1", weekdays(days(60))), "a.csv day 2024-01-01/2024-02-29 0", []string{"mon-fri"}},
	{"a column of years", files{"a.csv": "Year,Mean\n2005,1.5\n2006,1.5\n"}, "a.csv year 2005/2006 0", nil},
	{"a column of months", rows("a.csv", "month,v\n", "<2006-01>,1", months(9, 1)), "a.csv month 2023-01/2023-09 0", nil},
	{"things", rows("c.csv", "id,name,updated_at\n", "<i>,n<i>,<2006-01-02> 10:11:12", days(30)).
		and(rows("u.csv", "userId,email,createdAt\n", "<i>,e<i>,<2006-01-02>", days(30))), "c.csv ?; u.csv ?", []string{"table of things"}},
	{"events", rows("o.csv", "id,updated_at,created_at\n", "<i>,2024-06-01,<2006-01-02> 10:11:12", days(30)), "o.csv day 2024-01-01/2024-01-30 0", []string{"time_column: created_at"}},
	{"two times, and a date for none", rows("o.csv", "order_date,ship_date\n1970-01-01,\n", "<2006-01-02>,<2006-01-02>", days(20)),
		"o.csv day 2024-01-01/2024-01-20 0 ?", []string{"ship_date may be", "rows of 1970-01-01"}},
	{"an order that only the rhythm tells", rows("a.csv", "when,v\n", "<01/02/2006 15:04>,1", hours(80)), "a.csv hour 2024-01-01-00/2024-01-04-07 0 ?", []string{`time_format: "%m/%d/%Y"`}},
	{"undated parts", named(days(3), "ev/part-<i>-<uuid>.csv→at,n\n2024-03-01T10:11:12Z,1\n"), "ev/part-*.csv day 2024-03-01/2024-03-01 0", nil},
}

func TestFromLayouts(t *testing.T) {
	for _, c := range layouts {
		t.Run(c.name, func(t *testing.T) {
			dir := t.TempDir()
			for name, text := range c.files {
				put(t, filepath.Join(dir, "data", name), text)
			}
			survey, err := From(t.Context(), dir, filepath.Join(dir, "data"))
			if err != nil {
				t.Fatal(err)
			}
			var got []string
			for _, found := range survey.Datasets {
				got = append(got, summary(found))
				checkAgainstStore(t, dir, found)
			}
			if strings.Join(got, "; ") != c.want {
				t.Errorf("got  %s\nwant %s\n%+v", strings.Join(got, "; "), c.want, survey)
			}
			said := mustLoad(t, dir) + strings.Join(survey.Notes, "\n")
			for _, words := range c.says {
				if !strings.Contains(said, words) {
					t.Errorf("%s\nlacks %s", said, words)
				}
			}
		})
	}
}

func summary(found Found) string {
	text := strings.TrimPrefix(found.Location, "data/")
	if found.Grain != "" {
		text += fmt.Sprintf(" %s %s/%s %d", found.Grain, found.First, found.Last, found.Gaps)
	}
	if found.Doubts != nil {
		text += " ?"
	}
	return text
}

// checkAgainstStore requires the project that was written to find what the survey says.
func checkAgainstStore(t *testing.T, dir string, found Found) {
	t.Helper()
	p, err := project.Load(dir, os.LookupEnv)
	if err != nil {
		t.Fatal(err)
	}
	set := store.NewSet(p, nil)
	t.Cleanup(func() { _ = set.Close() })
	s, err := set.Store(found.Name)
	if err != nil {
		t.Fatal(err)
	}
	cal := p.Datasets[found.Name].Calendar
	groups, err := s.Scan(t.Context(), store.Query{Periods: store.AllPeriods(cal)})
	if err != nil || len(groups) == 0 {
		t.Fatalf("%s has no partition: %v", found.Name, err)
	}
	var ids []string
	for _, e := range groups[0].Entries {
		if cal != nil {
			ids = append(ids, cal.ID(e.Ordinal))
		}
	}
	if cal != nil && (!slices.Contains(ids, found.First) || ids[len(ids)-1] != found.Last) {
		t.Errorf("%s has %v, not %s/%s", found.Name, ids, found.First, found.Last)
	}
}

func TestFromOneJSONFile(t *testing.T) {
	dir := t.TempDir()
	put(t, filepath.Join(dir, "visits.json"), `[{"date":"2024-03-01"},{"date":"2024-03-02"},{"date":"2024-03-03"}]`)
	survey, err := From(t.Context(), dir, filepath.Join(dir, "visits.json"))
	if err != nil || summary(survey.Datasets[0]) != "visits.json day 2024-03-01/2024-03-03 0" {
		t.Errorf("got %+v, %v", survey, err)
	}
}
