package pathstore

import (
	"path"
	"strings"
)

// placeMarker works out in which folder the dataset's marker lies.
func (p *Base) placeMarker() {
	name, inRoot := strings.CutPrefix(p.Dataset.Store.Marker, "/")
	_, fixed := p.Template.Fixed(0)
	// With no placeholder, the root is only the folder above the dataset's own.
	if inRoot && (!fixed || p.Extension != "") {
		p.RootMarker = name
	} else {
		p.Marker = name
	}
}

// WarnOfNoRootMarker says why a source seems to be empty.
func (p *Base) WarnOfNoRootMarker() {
	if !p.Dataset.HasJob {
		p.Warn("no marker", "%s has no %s, so all its partitions are missing", p.Template.Root(), p.RootMarker)
	}
}

// HasMarkerBeside reports whether a marker vouches for the files beside it, as it does for dt={date}/*.csv.
func (p *Base) HasMarkerBeside() bool { return p.Marker != "" && p.Template.EndsInStar() }

// IsMarker reports whether a name at some level below the root is a marker, and so no partition's whatever it fits.
func (p *Base) IsMarker(level int, name string) bool {
	if level == 0 && p.RootMarker != "" && name == p.RootMarker {
		return true
	}
	return name == p.Marker && level == p.Template.Depth()-1 && p.HasMarkerBeside()
}

// MarkerBeside returns the path of the marker that lies beside a place.
func (p *Base) MarkerBeside(below string) string { return path.Join(path.Dir(below), p.Marker) }
