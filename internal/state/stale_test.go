package state

import (
	"strconv"
	"testing"
)

func TestWhatBecomesOfTheReadersOfAnInput(t *testing.T) {
	const (
		window  = "time: {from: 1d}"
		lenient = window + ", allow_missing: true"
	)
	for _, c := range []struct {
		name, raw, input       string
		before, after, changed string
		stale, kept            string
	}{
		{"nothing happens", folder, window, "1-9", "1-9", "", "", ""},
		{"one changes", folder, window, "1-9", "1-9", "4", "4-5", ""},
		{"one arrives late", folder, lenient, "1-3 5-9", "1-9", "", "4-5", ""},
		{"a change is ignored", folder, window + ", on_change: ignore", "1-9", "1-9", "4", "", ""},
		{"the oldest expire", folder, window, "1-9", "4-9", "", "", ""},
		{"all expire", folder, window, "1-9", "", "", "", ""},
		{"one expires by retention", folder + ", retention: 3d", window, "1-9", "1-3 5-9", "", "", ""},
		{"one is withdrawn", folder, lenient, "1-9", "1-3 5-9", "", "", "4-5"},
		{"one is corrected away", file, lenient, "1-9", "1-3 5-9", "", "4-5", ""},
		{"one changes beside an expired one", folder, lenient, "1-9", "4-9", "4", "5", "4"},
		{"the latest is another", folder, "time: latest", "1-8", "1-9", "", "1-9", ""},
	} {
		t.Run(c.name, func(t *testing.T) {
			s := newScene(t, c.raw, c.input)
			s.holds(c.before, "")
			s.build("1-9")
			s.holds(c.after, c.changed)
			s.want(c.stale, c.kept)
		})
	}
}

func TestWhatIsUndoneLeavesNoTrace(t *testing.T) {
	s := newScene(t, folder, "")
	s.holds("1-9", "")
	s.build("1-9")

	s.holds("1-3 5-9", "")
	s.want("", "4")
	s.holds("1-9", "")
	s.want("", "")

	s.job++
	s.reload(10)
	s.want("1-9", "")
	s.build("1-2")
	s.job--
	s.reload(10)
	s.want("1-2", "")
}

func TestAnInputThatChangesUnderAClaimLeavesItsReaderStale(t *testing.T) {
	s := newScene(t, folder, "")
	s.holds("1-9", "")
	finish := s.claim("1-9")
	s.holds("1-9", "4")
	s.holds("1-6 8-9", "")
	s.holds("1-9", "")
	finish()
	s.want("4 7", "")
}

func TestADeadBuildsClaimIsStale(t *testing.T) {
	s := newScene(t, folder, "")
	s.holds("1-9", "")
	s.build("1-9")
	s.claim("3-4")
	s.Abandon(s.out, "a build")
	s.want("3-4", "")
}

func TestWhatADeadBuildMadeEarlyServesNoDueReader(t *testing.T) {
	s := newScene(t, folder, "")
	s.holds("1-10", "")
	today := s.days("10")
	s.claim("10")
	s.Abandon(s.out, "a build")
	s.Observe(s.out, Observation{Looked: today, Found: today})
	s.Trust(s.out, today)
	if s.Exists(s.out, today).Empty() || !s.Serves(s.out, today).Empty() {
		t.Errorf("the record is %+v", s.Record(s.out))
	}
}

func TestDailyBuildsLeaveOneLayer(t *testing.T) {
	for _, input := range []string{"", "time: {from: 6d}", "time: {from: start}", "time: as_of"} {
		s := newScene(t, folder, input)
		s.liveThrough(200)
		if layers := len(s.Record(s.out).Layers); layers != 1 {
			t.Errorf("{%s} leaves %d layers", input, layers)
		}
		s.want("", "")
	}
}

// Each snapshot saw another partition, so no two merge. Their number is bounded, and none may lose its protection by it.
func TestSnapshotsStayFewAndProtected(t *testing.T) {
	s := newScene(t, folder, "time: latest, on_change: ignore")
	s.liveThrough(200)
	if layers := len(s.Record(s.out).Layers); layers > maxLayers {
		t.Errorf("there are %d layers", layers)
	}
	s.want("", "")
	s.job++
	s.reload(201)
	s.want("200", "1-199")
}

func (s *scene) liveThrough(days int) {
	for day := 1; day <= days; day++ {
		s.reload(day + 1)
		s.holds("1-"+strconv.Itoa(day), "")
		s.build(strconv.Itoa(day))
	}
}

func TestAnUnsoundRecordIsRefused(t *testing.T) {
	s := newScene(t, folder, "")
	one := s.days("1")
	for name, r := range map[string]Record{
		"present and gone":      {Present: one, Gone: one},
		"empty and not present": {Empty: one},
		"corrected and holding": {Present: one, Corrected: one},
		"in two layers":         {Layers: []Layer{{Set: one}, {Set: one}}},
		"claimed twice":         {Claims: []Claim{{Owner: "a", Set: one}, {Owner: "b", Set: one}}},
	} {
		s.Restore(s.out, r)
		if s.Check(s.out) == nil {
			t.Errorf("a partition may be %s", name)
		}
	}
}

func TestAStampFromBeforeAnUpgradeStandsForTheSettingsOfThen(t *testing.T) {
	const unhashed, asThen, edited = 0, 7, 8
	for settings, stale := range map[uint64]string{asThen: "", edited: "1-3"} {
		s := newScene(t, folder, "")
		s.holds("1-3", "")
		s.build("1-3")
		identity := &s.identities[s.out.Index]
		identity.Stamp.Settings = settings
		identity.Upgrade = Upgrade{From: unhashed, To: asThen}
		s.want("1-3", "")
		s.Restamp(s.out)
		s.want(stale, "")
	}
}
