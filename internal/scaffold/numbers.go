package scaffold

import (
	"slices"
	"strings"
)

// number is a run of digits in a path.
type number struct {
	from, to int
	// label is the word just before it, in lower case, as in hour=07 or W09.
	label string
	// inKey is for the first in a Hive folder that is named for no field of a time.
	inKey bool
	// inID is for one that stands among other digits and letters, as in 8f2019a.
	inID bool
}

func numbersIn(file string) (numbers []number) {
	for from, to := range wordsIn(file) {
		for i, run := range digitRun().FindAllStringIndex(file[from:to], -1) {
			n := number{from: from + run[0], to: from + run[1]}
			n.label = labelBefore(file[:n.from])
			n.inID = i > 0 && !isTimeLabel(n.label)
			name := file[strings.LastIndexByte(file[:n.from], '/')+1 : n.from]
			key, _, isHive := strings.Cut(name, "=")
			isFirst := len(numbers) == 0 || numbers[len(numbers)-1].to <= n.from-len(name)
			n.inKey = isHive && isFirst && !isTimeLabel(labelBefore(key))
			numbers = append(numbers, n)
		}
	}
	return numbers
}

func labelBefore(text string) string {
	if text != "" && strings.IndexByte("=_-", text[len(text)-1]) >= 0 {
		text = text[:len(text)-1]
	}
	from := len(text)
	for from > 0 && isLetter(text[from-1]) {
		from--
	}
	return strings.ToLower(text[from:])
}

func isTimeLabel(word string) bool {
	fields := []*field{year, quarter, month, week, day, dayOfYear, hour, minute}
	return slices.ContainsFunc(fields, func(f *field) bool { return slices.Contains(f.labels, word) })
}

// skipKeys passes over the numbers of keys that lie between the folders of a time, as in year=2024/site=12/month=3.
func skipKeys(numbers []number) []number {
	for len(numbers) > 0 && numbers[0].inKey {
		numbers = numbers[1:]
	}
	return numbers
}

func isDigitAt(text string, i int) bool { return i < len(text) && isDigit(text[i]) }

func isLetterAt(text string, i int) bool { return i < len(text) && isLetter(text[i]) }
