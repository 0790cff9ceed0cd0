package check

import "testing"

func TestJudgeSize(t *testing.T) {
	half, double := &Bound{Value: 50, Percent: true}, &Bound{Value: 200, Percent: true}
	for _, c := range []struct {
		name    string
		size    Size
		rows    int64
		earlier []int64
		passes  bool
	}{
		{"a bound is allowed", Size{Min: &Bound{Value: 3}, Max: &Bound{Value: 3}}, 3, nil, true},
		{"too few", Size{Min: &Bound{Value: 3}}, 2, nil, false},
		{"too many", Size{Max: &Bound{Value: 0}}, 1, nil, false},
		{"nothing earlier", Size{Min: half, Of: 3}, 0, nil, true},
		{"just half", Size{Min: half, Of: 3}, 5, []int64{10, 1000, 1}, true},
		{"under half", Size{Min: half, Of: 3}, 4, []int64{10, 1000, 1}, false},
		{"between two middles", Size{Min: half, Of: 2}, 7, []int64{10, 20}, false},
		{"only the last count", Size{Max: double, Of: 1}, 5, []int64{100, 100, 2}, false},
	} {
		findings := Suite{Checks: []Check{{Kind: Rows, Size: c.size}}}.JudgeSize(c.rows, c.earlier)
		if passes := findings == nil; passes != c.passes {
			t.Errorf("%s: got %v", c.name, findings)
		}
	}
}
