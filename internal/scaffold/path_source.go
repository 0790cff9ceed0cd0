package scaffold

import (
	"context"
	"path"
	"slices"
	"strings"

	"github.com/partita-dev/partita/internal/reader"
	"github.com/partita-dev/partita/internal/store/localfs"
)

// pathSource completes a fit with its marker, and with what it takes to read its files.
func (s *surveyor) pathSource(ctx context.Context, f *fit) *source {
	found := &source{store: "path", location: s.location(f.template), stem: stemOf(f.template), seen: f.seen, doubts: f.doubts}
	if f.finest != 0 {
		found.rhythm = &f.rhythm
	}
	data := slices.DeleteFunc(slices.Clone(f.files), isMarker)
	found.files = len(data)
	s.findMarker(found, f)
	s.doubtPieces(found, f)
	if !strings.HasSuffix(f.template, ".*") {
		data = s.settleFormat(found, data)
	}
	if len(data) > 0 && reader.FormatOf(data[len(data)-1]) == reader.CSV {
		if sample, err := s.inspect(ctx, data[len(data)-1]); err == nil { // else a query that reads it will say why
			s.settleHeader(ctx, found, sample)
		}
	}
	return found
}

func (s *surveyor) findMarker(found *source, f *fit) {
	places := slices.Compact(slices.Clone(f.places))
	unmarked := slices.DeleteFunc(slices.Clone(places), func(place string) bool { return s.has(place + "/" + localfs.SuccessFile) })
	root := path.Dir(f.template[:strings.IndexAny(f.template, "{*")] + "x")
	switch {
	case len(unmarked) == 0:
		found.marker = localfs.SuccessFile
	case len(unmarked) < len(places):
		found.doubt("only some folders have %s, so all count as whole; if one without it, such as %s, is not, write marker: %[1]s",
			localfs.SuccessFile, s.inProject(unmarked[0]))
	case s.has(path.Join(root, localfs.SuccessFile)):
		found.marker = "/" + localfs.SuccessFile
	}
}

// stemOf returns a template's fixed words.
func stemOf(template string) string {
	var words []string
	for name := range strings.SplitSeq(strings.TrimSuffix(template, extensionOf(template)), "/") {
		if strings.Contains(name, "=") {
			continue
		}
		parts := variablePart().Split(name, -1)
		fixed := strings.Join(parts, " ")
		for from, to := range wordsIn(fixed) {
			word := fixed[from:to]
			isOfTime := len(parts) > 1 && (word == "Z" || isTimeLabel(strings.ToLower(word)) || isDigit(word[0]))
			if !isOfTime && !slices.Contains(words, word) {
				words = append(words, word)
			}
		}
	}
	return strings.Join(words, "_")
}
