package scaffold

import (
	"path"
	"slices"
	"strings"
)

// Files that are read as one count twice if they are versions of a delivery, and not its parts.
const readAsOne = "%s and %s are read together, as parts of one whole; " +
	"if one replaces the other, move the old one away, or rows will count twice"

// doubtPieces looks at the files that share a partition. A folder is the usual way to say that they are parts of it,
// but a * says nothing, so there the names must.
func (s *surveyor) doubtPieces(found *source, f *fit) {
	firsts := map[partition]int{}
	for i, file := range f.files {
		if isMarker(file) {
			continue
		}
		first, isShared := firsts[f.partitions[i]]
		if !isShared {
			firsts[f.partitions[i]] = i
			continue
		}
		other := f.files[first]
		isFolded := f.places[first] != f.places[i]
		areParts := isPart(f.places[first]) && isPart(f.places[i])
		if isFolded && !areParts || versionOf(other) != versionOf(file) {
			found.doubt(readAsOne, s.inProject(other), s.inProject(file))
			return
		}
	}
}

// doubtVersions looks at the files of one glob.
func (s *surveyor) doubtVersions(found *source, files []string) {
	isOther := func(file string) bool { return versionOf(file) != versionOf(files[0]) }
	if i := slices.IndexFunc(files, isOther); i >= 0 {
		found.doubt(readAsOne, s.inProject(files[0]), s.inProject(files[i]))
	}
}

// isPart reports whether a name says that it is one of several, by a word or by a writer's padded counter.
func isPart(file string) bool {
	name := path.Base(file)
	return slices.ContainsFunc(numbersIn(name), func(n number) bool {
		return slices.Contains([]string{"part", "shard", "chunk", "page", "of"}, n.label) || strings.HasPrefix(name[n.from:n.to], "0000")
	})
}

// versionOf returns the 2 of v2 or rev_2, or "".
func versionOf(file string) string {
	for _, n := range numbersIn(file) {
		endsWord := !isLetterAt(file, n.to) // a random id may have a v in it
		if endsWord && !n.inID && slices.Contains([]string{"v", "ver", "version", "rev", "revision"}, n.label) {
			return file[n.from:n.to]
		}
	}
	return ""
}
