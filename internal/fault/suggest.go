package fault

import "strings"

// Closest returns the candidate that word is most likely a typo of, or "".
func Closest(word string, candidates []string) string {
	best, limit := "", len(word)/3+2
	word = strings.ToLower(word)
	for _, candidate := range candidates {
		if gap := len(candidate) - len(word); gap >= limit || -gap >= limit {
			continue
		}
		if d := editDistance(word, strings.ToLower(candidate)); d < limit && d < max(len(word), 2) {
			best, limit = candidate, d
		}
	}
	return best
}

// Suggest words a fix for an unknown word: the nearest candidate, or else the first few.
func Suggest(word string, candidates []string) string {
	const shown = 12
	switch closest := Closest(word, candidates); {
	case closest != "":
		return "did you mean " + closest + "?"
	case len(candidates) == 0:
		return "there are none"
	case len(candidates) > shown:
		return "choose from " + strings.Join(candidates[:shown], ", ") + ", …"
	}
	return "choose from " + strings.Join(candidates, ", ")
}

func editDistance(a, b string) int {
	row := make([]int, len(b)+1)
	for j := range row {
		row[j] = j
	}
	for i := range len(a) {
		diagonal := row[0]
		row[0] = i + 1
		for j := range len(b) {
			if a[i] != b[j] {
				diagonal = 1 + min(diagonal, row[j], row[j+1])
			}
			diagonal, row[j+1] = row[j+1], diagonal
		}
	}
	return row[len(b)]
}
