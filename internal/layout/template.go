// Package layout maps partitions to paths and back, by templates such as
// raw/airport={airport}/dt={date}.
package layout

import (
	"path"
	"slices"
	"strings"

	"github.com/partita-dev/partita/internal/calendar"
	"github.com/partita-dev/partita/internal/fault"
)

// field is what a part of a template stands for.
type field int8

const (
	year field = iota
	quarter
	month
	day
	hour
	minute
	dayOfYear
	weekYear // the year to which an ISO week belongs
	week
	date // year, month and day in one; the fields before it are single numbers
	key
	star // any text within one name
	literal
)

var fieldNames = [...]string{"year", "quarter", "month", "day", "hour", "minute", "day_of_year", "week_year", "week", "date"}

// IsTimePlaceholder reports whether a name stands for a part of the time, unless a key has it.
func IsTimePlaceholder(name string) bool { return slices.Contains(fieldNames[:], name) }

type part struct {
	field field
	text  string // of a literal
	key   int
	// separator, for a key with another after it in the same name, is the byte
	// that ends it. Values escape it, so that a name splits in only one way.
	separator byte
	// mayBeEmpty is for a key that follows an =, where some writers spell the empty value as nothing.
	mayBeEmpty bool
	// nearStar is for a part of a name that has a *, and followsStar for the one just after it.
	nearStar    bool
	followsStar bool
}

// segment is the template of one file or folder name.
type segment []part

// Template is a parsed path: a literal root, then one segment for each level below it.
type Template struct {
	root     string
	segments []segment
	cal      *calendar.Calendar
	keys     []string
	declared [][]string // each key's values, sorted, or nil where it may have any
	has      [date]bool
	// datedBy is dayOfYear or week, where that tells the date in place of the month and the day.
	datedBy field
	hasStar bool
	// isIntricate says that one of its segments is.
	isIntricate bool
}

// longestTemplate is what Linux allows a path.
const longestTemplate = 4096

// Parse reads a template for a dataset with the given keys; cal is nil for one
// without time. It refuses a template that gives two partitions one location.
// The error is a *fault.Error.
func Parse(text string, cal *calendar.Calendar, keys []string) (*Template, error) {
	if len(text) > longestTemplate {
		return nil, fault.Usagef("the path is longer than the limit of %d bytes", longestTemplate).WithFix("shorten it")
	}
	t := &Template{cal: cal, keys: keys, declared: make([][]string, len(keys))}
	rest, inS3 := strings.CutPrefix(text, "s3://")
	if strings.Contains(rest, "://") {
		return nil, fault.Usagef("path %q is neither local nor in S3", text).
			WithFix("write a folder or s3://BUCKET/PREFIX, or ask the store with probe:")
	}
	if strings.ContainsAny(rest, "\x00\n") {
		return nil, fault.Usagef("path %q holds a line break or a NUL", text).WithFix("write it on one line")
	}
	names := strings.Split(path.Clean(rest), "/")
	if last := names[len(names)-1]; last == "" || last == "." || last == ".." {
		return nil, fault.Usagef("path %q names no file or folder of its own", text).WithFix("give the dataset a folder, such as out/NAME")
	}
	rootLength := 0
	for i, name := range names {
		seg, err := t.parseSegment(name)
		if err != nil {
			return nil, err
		}
		t.hasStar = t.hasStar || seg.stars() > 0
		if plain, fixed := seg.fixed(); fixed && i == rootLength && i < len(names)-1 {
			names[i] = plain
			rootLength++
		} else {
			t.segments = append(t.segments, seg)
			t.isIntricate = t.isIntricate || seg.isIntricate()
		}
	}
	t.root = path.Clean(strings.Join(names[:rootLength], "/"))
	switch {
	case inS3 && (rootLength == 0 || names[0] == ""):
		return nil, fault.Usagef("path %q needs a bucket with no placeholder in its name, then a prefix", text).
			WithFix("write s3://BUCKET/PREFIX")
	case inS3:
		t.root = "s3://" + t.root
	case rootLength == 1 && names[0] == "":
		t.root = "/"
	}
	missing, err := t.missing()
	if err != nil {
		return nil, err
	}
	if len(missing) > 0 {
		list := spell(missing)
		return nil, fault.Usagef("path %q gives several partitions one location: it lacks %s", text, list).
			WithFix("add %s to the path", list)
	}
	return t, nil
}

// spell writes some names as placeholders.
func spell(names []string) string { return "{" + strings.Join(names, "}, {") + "}" }

// cutPart returns the part that text starts with, and its length there. Of a literal, it takes one byte.
func (t *Template) cutPart(text string) (p part, length int, err error) {
	switch {
	case strings.HasPrefix(text, plainStar):
		return part{field: literal, text: "*"}, len(plainStar), nil
	case strings.HasPrefix(text, "**"):
		return p, 0, fault.Usagef("a path cannot have **, since * matches only within one name").
			WithFix("write one * for each level, or end the path in the partition's folder, which is read to any depth")
	case text[0] == '*':
		return part{field: star}, 1, nil
	}
	placeholder, length, err := cutPlaceholder(text)
	if err != nil || length == 0 {
		return part{field: literal, text: text[:1]}, 1, err
	}
	p, err = t.resolve(placeholder, text[:length])
	return p, length, err
}

func (t *Template) parseSegment(name string) (segment, error) {
	var seg segment
	for rest := name; rest != ""; {
		p, length, err := t.cutPart(rest)
		if err != nil {
			return nil, err
		}
		if last := len(seg) - 1; p.field == literal && last >= 0 && seg[last].field == literal {
			seg[last].text += p.text
		} else {
			seg = append(seg, p)
		}
		rest = rest[length:]
	}
	previous, nearStar := -1, seg.stars() > 0
	for i, p := range seg {
		seg[i].nearStar = nearStar
		seg[i].followsStar = i > 0 && seg[i-1].field == star
		if p.field != key {
			continue
		}
		seg[i].mayBeEmpty = i > 0 && strings.HasSuffix(seg[i-1].text, "=")
		if previous >= 0 {
			between := slices.IndexFunc(seg[previous:i], func(p part) bool { return p.field == literal })
			if between < 0 {
				return nil, fault.Usagef("nothing parts {%s} from {%s} in %q, so two partitions could share one location",
					t.keys[seg[previous].key], t.keys[p.key], name).
					WithFix("put / or _ between them")
			}
			seg[previous].separator = seg[previous+between].text[0]
		}
		previous = i
	}
	return seg, nil
}

// cutPlaceholder returns the name and length of the placeholder that text starts with, if any.
func cutPlaceholder(text string) (name string, length int, err error) {
	if strings.HasPrefix(text, "{") || strings.HasPrefix(text, "%{") {
		end := strings.IndexByte(text, '}')
		if end < 0 {
			return "", 0, fault.Usagef("the { in %q never closes", text).WithFix("write placeholders as {date} or {KEY}")
		}
		return strings.TrimSpace(text[strings.IndexByte(text, '{')+1 : end]), end + 1, nil
	}
	if len(text) < 2 || text[0] != '%' {
		return "", 0, nil
	}
	if i := strings.IndexByte("Y.MDH", text[1]); i >= 0 && text[1] != '.' {
		return fieldNames[i], 2, nil
	}
	if _, escaped := escapeAt(text); !escaped && strings.IndexByte("ymdh", text[1]) >= 0 {
		return "", 0, fault.Usagef("%s is not a placeholder", text[:2]).
			WithFix("write {year}, {month}, {day} and {hour}, or %%Y, %%M, %%D and %%H")
	}
	return "", 0, nil
}

// resolve gives a key the first claim on a name, unless it is one of %Y, %M, %D and %H.
func (t *Template) resolve(name, written string) (part, error) {
	if i := slices.Index(t.keys, name); i >= 0 && strings.HasSuffix(written, "}") {
		return part{field: key, key: i}, nil
	}
	f := field(slices.Index(fieldNames[:], name))
	switch {
	case f < 0:
		known := slices.Clone(t.keys)
		if t.cal != nil {
			known = append(known, fieldNames[:]...)
		}
		err := fault.Usagef("the path has the unknown placeholder %s", written)
		if len(known) == 0 {
			return part{}, err.WithFix("declare it under keys, or remove it")
		}
		return part{}, err.WithFix("use %s, or declare it under keys", spell(known))
	case t.cal == nil:
		return part{}, fault.Usagef("the path has %s, but the dataset is not partitioned by time", written).
			WithFix("give it a grain, such as grain: day")
	case f == date:
		t.has[year], t.has[month], t.has[day] = true, true, true
	default:
		t.has[f] = true
	}
	return part{field: f}, nil
}

// missing names the placeholders that it takes to tell all partitions apart.
func (t *Template) missing() (names []string, err error) {
	if t.cal != nil {
		names, err = t.settleTime()
		if err != nil {
			return nil, err
		}
	}
	for i, name := range t.keys {
		uses := func(s segment) bool {
			return slices.ContainsFunc(s, func(p part) bool { return p.field == key && p.key == i })
		}
		if !slices.ContainsFunc(t.segments, uses) {
			names = append(names, name)
		}
	}
	return names, nil
}

// fixed returns the name of a segment that has no placeholder.
func (s segment) fixed() (string, bool) {
	if len(s) == 0 {
		return "", true
	}
	return s[0].text, len(s) == 1 && s[0].field == literal
}

// Root is the folder that holds every partition: the path up to the last slash
// before its first placeholder. It is "." for the project's own folder.
func (t *Template) Root() string { return t.root }

// Depth is the number of levels from the root down to a partition.
func (t *Template) Depth() int { return len(t.segments) }

// Fixed returns the name at a level, if it is the same for all partitions.
func (t *Template) Fixed(level int) (string, bool) { return t.segments[level].fixed() }

// Extension is the ending, such as .csv.gz, that makes each partition a file. It is "" for folders.
func (t *Template) Extension() string {
	last := t.segments[len(t.segments)-1]
	text := last[len(last)-1].text
	for end := len(text); ; {
		dot := strings.LastIndexByte(text[:end], '.')
		if dot < 0 || !isExtension(text[dot+1:end]) {
			return text[end:]
		}
		end = dot
	}
}

func isExtension(s string) bool {
	for i := range len(s) {
		if !isLetter(s[i]) && (i == 0 || !isDigit(s[i])) {
			return false
		}
	}
	return s != "" && len(s) <= 10
}

func isDigit(c byte) bool { return '0' <= c && c <= '9' }

func isLetter(c byte) bool { return 'a' <= c|0x20 && c|0x20 <= 'z' }
