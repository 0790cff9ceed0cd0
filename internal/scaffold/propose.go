package scaffold

import (
	"cmp"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/partita-dev/partita/internal/calendar"
	"github.com/partita-dev/partita/internal/layout"
)

// proposal is a template, with the files that suggest it.
type proposal struct {
	template string // below the root
	keys     []string
	finest   calendar.Unit // none without time
	// isCut says that the names may tell the time more finely, and isWeak that their numbers may be no time at all.
	isCut, isWeak bool
	votes         []vote
}

type vote struct {
	file   string
	weight float64
}

// reading is a file with one of its pathTimes, or with none.
type reading struct {
	file string
	pathTime
	echoes []mark // where the folders above say the same
}

// propose returns the templates that the files would fit, in the order of their first files.
func propose(files []string) (proposals []*proposal) {
	readings := believable(files)
	words := countWords(readings)
	known := map[string]*proposal{}
	for _, r := range readings {
		exact, keys := r.template(func(string, bool) bool { return false })
		loose, _ := r.template(func(word string, afterTime bool) bool { return words.isNoise(r, word, afterTime) })
		for _, template := range slices.Compact([]string{exact, loose}) {
			if template == "" {
				continue
			}
			if known[template] == nil {
				known[template] = &proposal{template: template, keys: keys}
				proposals = append(proposals, known[template])
			}
			known[template].add(r)
		}
	}
	return proposals
}

func (p *proposal) add(r reading) {
	if last := len(p.votes) - 1; last >= 0 && p.votes[last].file == r.file {
		return
	}
	p.votes = append(p.votes, vote{r.file, r.weight()})
	if r.marks != nil {
		p.finest = r.finest()
		p.isCut = p.isCut || r.isCut
		p.isWeak = r.isWeak() && (p.isWeak || len(p.votes) == 1)
	}
}

// believable returns the readings of some files, less those that a file's likes do not have:
// among a thousand numbered files, a few will pass for years.
func believable(files []string) (readings []reading) {
	type kind struct{ family, fields string }
	sizes, counts := map[string]int{}, map[kind]int{}
	var kinds []kind
	for _, file := range files {
		family := familyOf(file)
		sizes[family]++
		for _, r := range readingsOf(file) {
			readings, kinds = append(readings, r), append(kinds, kind{family, r.fields()})
			counts[kinds[len(kinds)-1]]++
		}
	}
	kept := readings[:0]
	for i, r := range readings {
		share := float64(counts[kinds[i]]) / float64(sizes[kinds[i].family])
		isWholeDate := r.marks != nil && r.finest() <= calendar.Day && !r.isWeak() // which may be the spelling of only a few, from before a change
		if r.marks == nil || share > 0.5 || isWholeDate && share > 0.02 {
			kept = append(kept, r)
		}
	}
	return kept
}

func readingsOf(file string) (readings []reading) {
	pathTimes := pathTimesIn(file)
	for _, s := range pathTimes {
		// A folder of a year or a month only sorts the days in it.
		isSorted := func(finer pathTime) bool {
			return s.finest() > calendar.Day && finer.finest() < s.finest() && finer.repeats(s) && finer.isFirm
		}
		if !slices.ContainsFunc(pathTimes, isSorted) {
			readings = append(readings, reading{file, s, echoesOf(file, s, pathTimes)})
		}
	}
	if strings.Contains(file, "=") {
		readings = append(readings, reading{file: file})
	}
	return readings
}

// echoesOf finds where the folders above a pathTime give some of its fields too.
func echoesOf(file string, s pathTime, pathTimes []pathTime) (echoes []mark) {
	name := strings.LastIndexByte(file[:s.first().from], '/')
	longestFirst := func(a, b pathTime) int { return cmp.Compare(len(b.marks), len(a.marks)) }
	for _, other := range slices.SortedStableFunc(slices.Values(pathTimes), longestFirst) {
		isTaken := func(m mark) bool { return m.from < other.last().to && other.first().from < m.to }
		if other.last().to > name || !s.repeats(other) || slices.ContainsFunc(echoes, isTaken) {
			continue
		}
		for _, m := range other.marks {
			m.field = s.echo(m)
			echoes = append(echoes, m)
		}
	}
	slices.SortFunc(echoes, func(a, b mark) int { return cmp.Compare(a.from, b.from) })
	return echoes
}

// template writes the path as far as the last name that tells partitions apart, with * for each word that is noise.
// It is "" if no name does.
func (r reading) template(isNoise func(word string, afterTime bool) bool) (template string, keys []string) {
	marks := slices.Concat(r.echoes, r.marks)
	names := strings.Split(r.file, "/")
	depth, at, afterTime := 0, 0, false
	for i, name := range names {
		extension := ""
		if i == len(names)-1 {
			extension = extensionOf(name)
		}
		end := at + len(name) - len(extension)
		label, _, isHive := strings.Cut(r.file[at:end], "=")
		hasMark := len(marks) > 0 && marks[0].from < end
		isHive = isHive && label != ""
		if isHive || hasMark {
			depth = i + 1
		}
		var text strings.Builder
		if isHive && !hasMark {
			keys = append(keys, keyName(label, keys))
			text.WriteString(layout.WithPlainStars(label) + "={" + keys[len(keys)-1] + "}")
			at = end
		}
		for ; len(marks) > 0 && marks[0].from < end; marks = marks[1:] {
			text.WriteString(blur(r.file[at:marks[0].from], func(word string) bool { return isNoise(word, false) }))
			text.WriteString(marks[0].placeholder)
			at, afterTime = marks[0].to, true
		}
		text.WriteString(blur(r.file[at:end], func(word string) bool { return isNoise(word, afterTime) }))
		names[i], at = text.String()+extension, end+len(extension)+1
	}
	return strings.ReplaceAll(path.Join(names[:depth]...), "{year}-{month}-{day}", "{date}"), keys
}

// blur puts one * for all of a text from its first word of noise to its last.
func blur(text string, isNoise func(word string) bool) string {
	from, to := -1, 0
	for start, end := range wordsIn(text) {
		if !isNoise(text[start:end]) {
			continue
		}
		if from < 0 {
			from = start
		}
		to = end
	}
	if from < 0 {
		return layout.WithPlainStars(text)
	}
	return layout.WithPlainStars(text[:from]) + "*" + layout.WithPlainStars(text[to:])
}

// keyName gives a key a name that no placeholder or other key has.
func keyName(label string, taken []string) string {
	name := asName(label)
	for name == "" || layout.IsTimePlaceholder(name) || slices.Contains(taken, name) {
		name += "_key"
	}
	return name
}

// wordCounts knows at how many times each word is seen, among paths with the same kind of pathTime.
type wordCounts map[wordKey]*fewTimes

type wordKey struct {
	fields, extension string
	depth             int
	word              string // "" for any
}

// fewTimes holds the first three distinct times, which is all that needs telling apart.
type fewTimes []int64

func (r reading) wordKey(word string) wordKey {
	return wordKey{r.fields(), extensionOf(r.file), strings.Count(r.file, "/"), word}
}

func countWords(readings []reading) wordCounts {
	c := wordCounts{}
	for _, r := range readings {
		key, at := r.wordKey(""), r.time()
		c.add(key, at)
		r.template(func(word string, _ bool) bool {
			key.word = word
			c.add(key, at)
			return false
		})
	}
	return c
}

func (c wordCounts) add(key wordKey, at int64) {
	if c[key] == nil {
		c[key] = new(fewTimes)
	}
	if times := c[key]; len(*times) < 3 && !slices.Contains(*times, at) {
		*times = append(*times, at)
	}
}

// isNoise reports whether a word says nothing of which dataset a file belongs to: it numbers the pieces of one time,
// or it never comes again.
func (c wordCounts) isNoise(r reading, word string, afterTime bool) bool {
	if r.marks == nil {
		return false
	}
	if afterTime && hasDigit(word) || r.finest() == calendar.Year && isMonthName(word) {
		return true
	}
	own, all := len(*c[r.wordKey(word)]), len(*c[r.wordKey("")])
	if hasDigit(word) {
		return own == 1 && all > 1
	}
	return own == 1 && all > 2 && afterTime
}

func isMonthName(word string) bool {
	_, short := time.Parse("Jan", word)
	_, long := time.Parse("January", word)
	return short == nil || long == nil
}
