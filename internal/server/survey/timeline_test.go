package survey

import (
	"testing"

	"pgregory.net/rapid"

	"github.com/partita-dev/partita/internal/calendar"
	"github.com/partita-dev/partita/internal/span"
)

// However far out the view is, it hides no partition, invents none more than a pixel from a real one, and stays within its width.
func TestStretchesMergeOnlyWhatAPixelHides(t *testing.T) {
	hours := calendar.DefaultFrame.Calendar(calendar.Hour.Grain())
	first := hours.At(1_700_000_000)
	rapid.Check(t, func(t *rapid.T) {
		var periods span.Builder
		for _, at := range rapid.SliceOfN(rapid.Int64Range(0, 600), 0, 200).Draw(t, "periods") {
			periods.Add(first+at, first+at+1+at%3)
		}
		set := periods.Set()
		shown := span.Range{Lo: first + rapid.Int64Range(0, 300).Draw(t, "from")}
		shown.Hi = shown.Lo + rapid.Int64Range(1, 400).Draw(t, "length")
		v := View{Instants: hours.Instants(shown), Width: rapid.Int64Range(1, 500).Draw(t, "width")}

		ends := v.stretches(hours, set, span.All)
		var drawn span.Builder
		for i := 0; i < len(ends); i += 2 {
			drawn.Add(hours.At(ends[i]), hours.At(ends[i+1]))
		}
		painted := drawn.Set()
		if hidden := set.Intersect(shown.Set()).Subtract(painted); len(hidden) > 0 {
			t.Fatalf("%v is hidden", hidden)
		}
		for _, invented := range painted.Subtract(set) {
			if invented.Len()*v.Width > shown.Len() {
				t.Fatalf("%v is not in the set, and is wider than a pixel", invented)
			}
		}
		if stretches := int64(len(ends) / 2); stretches > v.Width {
			t.Fatalf("%d stretches in %d pixels", stretches, v.Width)
		}
	})
}
