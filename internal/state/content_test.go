package state

import "testing"

func TestCompareTellsChangesFromTouchesAndAlterations(t *testing.T) {
	written := func(evidence Evidence, signs Signs) Content {
		c, _ := Content{}.Replace(Written{Signs: signs}, evidence, 99)
		return c
	}
	small := written(ByDigest, Signs{Signature: 10, Digest: 20})
	large := written(ByDigest, Signs{Signature: 10})
	rows := written(ByCount, Signs{Signature: 10, Rows: 5})
	for _, c := range []struct {
		name    string
		content Content
		signs   Signs
		in      Circumstances
		want    Verdict
	}{
		{"a touched source", small, Signs{Signature: 11, Digest: 20}, Circumstances{}, Verdict{}},
		{"an edited source", small, Signs{Signature: 11, Digest: 21}, Circumstances{}, Verdict{Changed: true}},
		{"a touched output", small, Signs{Signature: 11, Digest: 20}, Circumstances{Job: true}, Verdict{Intact: true}},
		{"an edited output", small, Signs{Signature: 11, Digest: 21}, Circumstances{Job: true}, Verdict{Changed: true, Altered: true}},
		{"an accepted edit", small, Signs{Signature: 11, Digest: 21}, Circumstances{Job: true, Accept: true}, Verdict{Changed: true, Intact: true}},
		{"an output with no digest", large, Signs{Signature: 11}, Circumstances{Job: true}, Verdict{Changed: true}},
		{"fewer rows", rows, Signs{Signature: 11, Rows: 4}, Circumstances{Evidence: ByCount}, Verdict{Changed: true}},
		{"a purge", rows, Signs{Signature: 11, Rows: 4}, Circumstances{Evidence: ByCount, PastRetention: true}, Verdict{Diminished: true}},
		{"as many rows again", rows, Signs{Signature: 10, Rows: 5}, Circumstances{Evidence: ByCount, WasGone: true}, Verdict{Changed: true}},
	} {
		if _, got := c.content.Compare(c.signs, c.in); got != c.want {
			t.Errorf("%s: %+v, want %+v", c.name, got, c.want)
		}
	}
}

func TestAnOutputThatIsPutBackHasItsVersionAgain(t *testing.T) {
	built, _ := Content{}.Replace(Written{Signs: Signs{Signature: 10, Digest: 20}, Result: 30}, ByDigest, 99)
	edited, _ := built.Compare(Signs{Signature: 11, Digest: 21}, Circumstances{Job: true})
	restored, verdict := edited.Compare(Signs{Signature: 12, Digest: 20}, Circumstances{Job: true})
	if edited.Version == built.Version || restored.Version != built.Version || !verdict.Intact {
		t.Errorf("built %+v, edited %+v, restored %+v: %+v", built, edited, restored, verdict)
	}
}

func TestOnlyComparableContentComesOutTheSame(t *testing.T) {
	before := Written{Signs: Signs{Signature: 10, Digest: 20}, Result: 30}
	for _, c := range []struct {
		name  string
		again Written
		same  bool
	}{
		{"the same bytes", Written{Signs: Signs{Signature: 11, Digest: 20}}, true},
		{"the same rows in other bytes", Written{Signs: Signs{Signature: 11, Digest: 21}, Result: 30}, true},
		{"other rows", Written{Signs: Signs{Signature: 11, Digest: 21}, Result: 31}, false},
		{"just the same signature", Written{Signs: Signs{Signature: 10}}, false},
	} {
		old, _ := Content{}.Replace(before, ByDigest, 98)
		if now, same := old.Replace(c.again, ByDigest, 99); same != c.same || same != (now.Version == old.Version) {
			t.Errorf("%s: same is %v, and the version goes from %d to %d", c.name, same, old.Version, now.Version)
		}
	}
}
