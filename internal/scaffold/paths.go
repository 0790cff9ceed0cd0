package scaffold

import (
	"net/url"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/partita-dev/partita/internal/calendar"
)

const successMarker = "_SUCCESS"

// stamp is a way to write a time in a name. Its groups are the fields from the year down.
type stamp struct {
	pattern *regexp.Regexp
	fields  []calendar.Unit
}

var patterns = sync.OnceValue(func() (p struct {
	stamps             []stamp
	digits, notInNames *regexp.Regexp
}) {
	const (
		year, month, day = `((?:19|20|21)\d\d)`, `(0[1-9]|1[0-2])`, `(0[1-9]|[12]\d|3[01])`
		hour, minute     = `([01]\d|2[0-3])`, `([0-5]\d)`
		date             = year + `[-_.]?` + month + `[-_.]?` + day
	)
	all := []calendar.Unit{calendar.Year, calendar.Month, calendar.Day, calendar.Hour, calendar.Minute}
	add := func(pattern string, fields []calendar.Unit) {
		p.stamps = append(p.stamps, stamp{regexp.MustCompile(`(?:^|\D)` + pattern + `(?:\D|$)`), fields})
	}
	add(date+`[-_T ]?`+hour+`(?:[-_:]|%3A)?`+minute+`(?:00)?`, all)
	add(date+`[-_T ]?`+hour, all[:4])
	add(date, all[:3])
	add(year+`-(\d\d?)-(\d\d?)`, all[:3])
	add(year+`[-_]?Q([1-4])`, []calendar.Unit{calendar.Year, calendar.Quarter})
	add(year+`[-_.]?`+month, all[:2])
	p.digits, p.notInNames = regexp.MustCompile(`\d+`), regexp.MustCompile(`[^\pL\p{Nd}]+`)
	return p
})

// reading is what one file's path says of the partition that it belongs to.
type reading struct {
	template string // "" if it says nothing
	place    string // the partition's own path
	isFile   bool
	stem     string // the template's fixed words

	finest       calendar.Unit
	numbers      [calendar.Year + 1]int
	keys, values []string

	literalsClash bool
}

func (r *reading) at() time.Time {
	n := r.numbers
	month := max(n[calendar.Month], 3*n[calendar.Quarter]-2, 1)
	return time.Date(n[calendar.Year], time.Month(month), max(n[calendar.Day], 1), n[calendar.Hour], n[calendar.Minute], 0, 0, time.UTC)
}

// readPath ends the template at the last name that tells partitions apart.
func readPath(file string) (r reading) {
	names := strings.Split(file, "/")
	parts, words := slices.Clone(names), slices.Clone(names)
	last := -1
	for i, name := range names {
		isFile := i == len(names)-1
		if isFile && last >= 0 && strings.HasPrefix(name, "part-") {
			break // a writer's random id may look like a date
		}
		if part, fixed, ok := r.readName(name, isFile); ok {
			parts[i], words[i], last = part, fixed, i
		}
	}
	if last < 0 {
		return reading{}
	}
	r.template, r.place, r.isFile = path.Join(parts[:last+1]...), path.Join(names[:last+1]...), last == len(names)-1
	r.literalsClash = strings.ContainsAny(path.Join(words[:last+1]...), "{%")
	r.stem = strings.Join(slices.Compact(slices.DeleteFunc(words[:last+1], func(w string) bool { return w == "" })), "_")
	return r
}

// readName returns the template of one name, and its fixed words.
func (r *reading) readName(name string, isFile bool) (part, fixed string, ok bool) {
	extension := ""
	if dot := strings.IndexByte(name, '.'); isFile && dot >= 0 {
		for extension = name[dot:]; len(extension) > 1 && '0' <= extension[1] && extension[1] <= '9'; {
			if dot = strings.IndexByte(extension[1:], '.'); dot < 0 {
				dot = len(extension) - 1
			}
			extension = extension[dot+1:]
		}
		name = strings.TrimSuffix(name, extension)
	}
	label, value, isHive := strings.Cut(name, "=")
	if !isHive || label == "" || value == "" {
		if part, ok = r.readNumber("", name); ok {
			return part + extension, "", true
		}
		part, fixed, ok = r.readStamp(name)
		return part + extension, fixed, ok
	}
	if part, ok = r.readNumber(strings.ToLower(label), value); !ok {
		// A date in a longer value, as in run=a-20240305, is part of a key.
		before := *r
		if part, fixed, ok = r.readStamp(value); !ok || strings.Trim(strings.ReplaceAll(fixed, "%3A", ""), "0:Z_") != "" {
			*r = before
			part = r.addKey(label, value)
		}
	}
	return label + "=" + part + extension, "", true
}

var (
	placeholders = [...]string{calendar.Minute: "{minute}", calendar.Hour: "{hour}", calendar.Day: "{day}", calendar.Month: "{month}", calendar.Quarter: "{quarter}", calendar.Year: "{year}"}
	hiveNames    = map[string]calendar.Unit{
		"year": calendar.Year, "yr": calendar.Year, "yyyy": calendar.Year, "y": calendar.Year, "quarter": calendar.Quarter,
		"month": calendar.Month, "mm": calendar.Month, "m": calendar.Month, "day": calendar.Day, "dd": calendar.Day, "d": calendar.Day,
		"hour": calendar.Hour, "hr": calendar.Hour, "hh": calendar.Hour, "h": calendar.Hour, "minute": calendar.Minute, "min": calendar.Minute,
	}
	// nextField is the field that may follow each.
	nextField = map[calendar.Unit]calendar.Unit{0: calendar.Year, calendar.Year: calendar.Month, calendar.Quarter: calendar.Month, calendar.Month: calendar.Day, calendar.Day: calendar.Hour, calendar.Hour: calendar.Minute}
	bounds    = [...][2]int{calendar.Minute: {0, 59}, calendar.Hour: {0, 23}, calendar.Day: {1, 31}, calendar.Month: {1, 12}, calendar.Quarter: {1, 4}, calendar.Year: {calendar.FirstYear, calendar.LastYear}}
)

// readNumber takes a name that is just the next field of the time, such as 03 or month=3.
func (r *reading) readNumber(label, text string) (part string, ok bool) {
	field := nextField[r.finest]
	named := hiveNames[label[strings.LastIndexByte(label, '_')+1:]]
	if named == calendar.Quarter && r.finest == calendar.Year {
		field = named
	}
	n, err := strconv.ParseUint(text, 10, 16)
	switch {
	case err != nil || field == 0 || int(n) < bounds[field][0] || int(n) > bounds[field][1]:
		return "", false
	case label != "" && named != field, field != calendar.Year && len(text) > 2:
		return "", false
	case label == "" && field < calendar.Day && len(text) < 2: // more likely a shard's number
		return "", false
	}
	r.numbers[field], r.finest = int(n), field
	return placeholders[field], true
}

// readStamp takes a date anywhere in a name, if it says more than the folders above did.
func (r *reading) readStamp(name string) (part, fixed string, ok bool) {
	for _, s := range patterns().stamps {
		at := s.pattern.FindStringSubmatchIndex(name)
		if at == nil {
			continue
		}
		next, copied := *r, 0
		for i, field := range s.fields {
			from, to := at[2*i+2], at[2*i+3]
			n, _ := strconv.Atoi(name[from:to])
			if known := r.finest != 0 && field >= r.finest; known && n != r.numbers[field] && r.finest != calendar.Quarter {
				return "", "", false
			}
			next.numbers[field], next.finest = n, field
			part, copied = part+name[copied:from]+placeholders[field], to
		}
		month, day := next.numbers[calendar.Month], next.numbers[calendar.Day]
		if r.finest != 0 && next.finest >= r.finest || month > 12 || day > 0 && next.at().Day() != day {
			return "", "", false
		}
		*r = next
		return strings.Replace(part, "{year}-{month}-{day}", "{date}", 1) + name[copied:], strings.Trim(name[:at[2]]+"_"+name[copied:], "_-. "), true
	}
	return "", "", false
}

func (r *reading) addKey(label, value string) (part string) {
	name := strings.Trim(patterns().notInNames.ReplaceAllString(label, "_"), "_")
	for name == "" || name == "date" || slices.Contains(placeholders[:], "{"+name+"}") || slices.Contains(r.keys, name) {
		name += "_key"
	}
	if plain, err := url.PathUnescape(value); err == nil {
		value = plain
	}
	r.keys, r.values = append(r.keys, name), append(r.values, value)
	return "{" + name + "}"
}
