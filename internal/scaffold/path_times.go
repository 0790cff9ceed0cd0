package scaffold

import (
	"slices"
	"strconv"
	"strings"

	"github.com/partita-dev/partita/internal/calendar"
)

// field is a number that a time is written with.
type field struct {
	placeholder     string
	unit            calendar.Unit
	width           int
	least, greatest int
	labels          []string // the words that may stand before it
}

var (
	year      = &field{"{year}", calendar.Year, 4, calendar.FirstYear, calendar.LastYear, []string{"year", "yr", "yyyy", "y"}}
	weekYear  = &field{"{week_year}", calendar.Year, 4, calendar.FirstYear, calendar.LastYear, year.labels}
	quarter   = &field{"{quarter}", calendar.Quarter, 1, 1, 4, []string{"quarter", "qtr", "q"}}
	month     = &field{"{month}", calendar.Month, 2, 1, 12, []string{"month", "mon", "mo", "mm", "m"}}
	week      = &field{"{week}", calendar.Week, 2, 1, 53, []string{"week", "wk", "ww", "w", "kw", "cw"}}
	day       = &field{"{day}", calendar.Day, 2, 1, 31, []string{"day", "dd", "d"}}
	dayOfYear = &field{"{day_of_year}", calendar.Day, 3, 1, 366, []string{"doy", "day", "yday", "dayofyear", "year", "d"}}
	hour      = &field{"{hour}", calendar.Hour, 2, 0, 23, []string{"hour", "hr", "hh", "h", "t"}}
	minute    = &field{"{minute}", calendar.Minute, 2, 0, 59, []string{"minute", "min", "mm", "m", "h"}}
)

// spellings are the orders in which people write fields. A pathTime may stop at any field once it has its year.
var spellings = [][]*field{
	{year, month, day, hour, minute},
	{month, day, year, hour, minute},
	{day, month, year, hour, minute},
	{year, dayOfYear, hour, minute},
	{weekYear, week}, {week, weekYear},
	{year, quarter}, {quarter, year},
	{year, quarter, month, day, hour, minute},
	{month, year},
}

// mark is some digits of a path, taken for a field.
type mark struct {
	*field
	from, to, value int
	// labelled says that the word before it names its field, and misnamed that it names a week or a quarter instead.
	labelled, misnamed bool
}

// pathTime is one way to read a time in a path. Its marks are in the order in which they stand.
type pathTime struct {
	marks []mark
	// isCut says that the path may tell the time more finely, and isFirm that the last mark can be little else.
	isCut, isFirm bool
	// isUneven says that the numbers of its date are joined in two ways, as in 2024-03_1.
	isUneven bool
}

func (s pathTime) first() mark { return s.marks[0] }
func (s pathTime) last() mark  { return s.marks[len(s.marks)-1] }

func (s pathTime) finest() calendar.Unit {
	finest := calendar.Year
	for _, m := range s.marks {
		finest = min(finest, m.unit)
	}
	return finest
}

// fields spells the pathTime's placeholders, and time their values.
func (s pathTime) fields() (text string) {
	for _, m := range s.marks {
		text += m.placeholder
	}
	return text
}

func (s pathTime) time() (time int64) {
	for _, m := range s.marks {
		time = time*int64(m.greatest+1) + int64(m.value)
	}
	return time
}

// weight is how much a pathTime's looks speak for it. With no label, a small number is more often a month than a week.
func (s pathTime) weight() float64 {
	weight := 1.0
	if s.isUneven {
		weight = 0.7
	}
	for _, m := range s.marks {
		isShort := m.to-m.from < m.width
		switch {
		case m.labelled:
		case m.field == week || m.misnamed:
			weight *= 0.6
		case m.field == dayOfYear && isShort:
			weight *= 0.5
		case m.unit < calendar.Day && isShort: // or the number of a shard
			weight *= 0.8
		}
	}
	return weight
}

// isWeak reports whether an id might pass for the pathTime, so that it takes a run of times to believe it.
func (s pathTime) isWeak() bool {
	isPacked := len(s.marks) > 1 && s.marks[0].to == s.marks[1].from
	hasDay := slices.ContainsFunc(s.marks, func(m mark) bool { return m.field == day })
	return !hasDay && !s.first().labelled && (len(s.marks) == 1 || isPacked || s.weight() < 1)
}

// covers reports whether a pathTime takes in all the digits of another, and more.
func (s pathTime) covers(other pathTime) bool {
	return len(s.marks) > len(other.marks) && s.first().from <= other.first().from && other.last().to <= s.last().to
}

// repeats reports whether a pathTime says all that another does, in other digits further on.
func (s pathTime) repeats(other pathTime) bool {
	lacks := func(m mark) bool { return s.echo(m) == nil }
	return other.last().to <= s.first().from && !slices.ContainsFunc(other.marks, lacks)
}

// echo returns the pathTime's own field that says what a mark says, if any.
func (s pathTime) echo(m mark) *field {
	for _, own := range s.marks {
		if own.value == m.value && (own.field == m.field || own.unit == calendar.Year && m.unit == calendar.Year) {
			return own.field
		}
	}
	return nil
}

// yieldsTo reports whether a pathTime is only a number beside a plain date, as in station_2001_20240305 and shop_12_2024-03-05.
func (s pathTime) yieldsTo(date pathTime) bool {
	isPlain := date.first().field == year && date.last().field == day && date.isFirm
	if !isPlain || s.first().from == date.first().from || date.repeats(s) {
		return false
	}
	return s.isWeak() || s.first().from < date.last().to && date.first().from < s.last().to
}

// pathTimesIn returns the ways to read a time in a path, less those that are plainly part of a longer one.
func pathTimesIn(file string) (pathTimes []pathTime) {
	numbers := numbersIn(file)
	var all []pathTime
	for i := range numbers {
		for _, spelling := range spellings {
			for _, s := range readPathTimes(file, numbers[i:], spelling) {
				isSame := func(other pathTime) bool { return slices.Equal(other.marks, s.marks) }
				if !slices.ContainsFunc(all, isSame) {
					all = append(all, s)
				}
			}
		}
	}
	for _, s := range all {
		s.isCut = slices.ContainsFunc(all, func(longer pathTime) bool { return longer.covers(s) })
		isPart := func(longer pathTime) bool {
			return longer.covers(s) && longer.isFirm && (longer.finest() >= calendar.Day || len(longer.marks) == len(s.marks)+1)
		}
		// Digits may follow a date only if they can be its time of day.
		endsWell := !isDigitAt(file, s.last().to) || s.isCut || s.finest() == calendar.Minute
		if endsWell && !slices.ContainsFunc(all, isPart) && !slices.ContainsFunc(all, s.yieldsTo) {
			pathTimes = append(pathTimes, s)
		}
	}
	return pathTimes
}

// readPathTimes reads fields in one order from some numbers on, and returns each pathTime on the way.
func readPathTimes(file string, numbers []number, spelling []*field) (pathTimes []pathTime) {
	var marks []mark
	hasYear := false
	for _, f := range spelling {
		m, ok := mark{}, false
		switch {
		case marks == nil:
			m, ok = firstMark(file, numbers[0], f)
		case marks[len(marks)-1].to < numbers[0].to:
			m, ok = readMark(file, f, marks[len(marks)-1].to, numbers[0])
		default:
			numbers = skipKeys(numbers[1:])
			if len(numbers) > 0 {
				m, ok = nextMark(file, marks[len(marks)-1], numbers[0], f)
			}
		}
		if !ok {
			break
		}
		marks = append(marks, m)
		hasYear = hasYear || f.unit == calendar.Year
		isAlone := len(marks) == 1 && f == weekYear
		s := pathTime{marks: slices.Clone(marks), isUneven: isUneven(file, marks)}
		if s.isUneven && marks[0].field != year {
			break
		}
		isSplit := isDigitAt(file, m.to) && s.finest() > calendar.Day
		if hasYear && !isAlone && !isSplit {
			s.isFirm = endsFirmly(file, s)
			pathTimes = append(pathTimes, s)
		}
	}
	return pathTimes
}

// joints returns what lies between the three numbers of a date, if they are in one name and have no labels.
func joints(file string, marks []mark) (first, second string, ok bool) {
	if len(marks) < 3 || marks[1].labelled || marks[2].labelled || marks[2].unit < calendar.Day {
		return "", "", false
	}
	first, second = file[marks[0].to:marks[1].from], file[marks[1].to:marks[2].from]
	return first, second, !strings.Contains(first+second, "/")
}

func isUneven(file string, marks []mark) bool {
	first, second, ok := joints(file, marks)
	return ok && first != second
}

// endsFirmly reports whether a pathTime's last number can hardly be that of a part or a shard.
func endsFirmly(file string, s pathTime) bool {
	m := s.last()
	if m.unit < calendar.Day {
		return m.labelled && file[m.from-1] == '='
	}
	if _, _, ok := joints(file, s.marks); ok {
		return !s.isUneven
	}
	return m.labelled || m.to-m.from == m.width && s.weight() == 1
}

func firstMark(file string, n number, f *field) (mark, bool) {
	m, ok := readMark(file, f, n.from, n)
	m.labelled = slices.Contains(f.labels, n.label)
	m.misnamed = f == month && (slices.Contains(quarter.labels, n.label) || slices.Contains(week.labels, n.label)) && isLetterAt(file, n.from-1)
	return m, ok && !n.inID && (f != quarter || m.labelled)
}

// nextMark takes a number for the field after a mark, if what lies between them allows that.
func nextMark(file string, before mark, n number, f *field) (mark, bool) {
	m, ok := readMark(file, f, n.from, n)
	m.labelled = slices.Contains(f.labels, n.label)
	if !ok || f == quarter && !m.labelled {
		return m, false
	}
	between := strings.ReplaceAll(file[before.to:n.from], "%3A", ":")
	if slash := strings.LastIndexByte(between, '/'); slash >= 0 {
		// It begins a name of its own, below one that the mark ended.
		isOwnName := between[slash+1:] == "" && !isLetterAt(file, n.to) || m.labelled
		return m, between[0] == '/' && isOwnName && (f.unit < before.unit || before.labelled)
	}
	if m.labelled {
		between = strings.Replace(strings.ToLower(between), n.label, "", 1)
	}
	return m, len(between) <= 2 && strings.Trim(between, "-_. :=") == "" && !n.inID
}

// readMark reads a field at some place in a number. Only a field that is all of its number may be unpadded.
func readMark(file string, f *field, from int, n number) (mark, bool) {
	to := min(from+f.width, n.to)
	mayBeShort := from == n.from && f.unit != calendar.Year && (f != minute || slices.Contains(f.labels, n.label))
	value, _ := strconv.Atoi(file[from:to]) // a few digits always parse
	return mark{field: f, from: from, to: to, value: value},
		(to-from == f.width || mayBeShort) && f.least <= value && value <= f.greatest
}
