package project

import "testing"

func TestEachTagThatIsOfferedSelects(t *testing.T) {
	p := load(t, `
datasets:
  a: {owner: "Lee, Kim", labels: {x: "a,b", lang: c++, share: "5%,6%", open: "[", plain: "10%"}}
  b: {}
`, nil)
	for _, tag := range p.Tags() {
		names, err := p.Select(tag + ",b")
		expect(t, tag+" fails", err != nil, false)
		expect(t, tag, names, []string{"a", "b"})
	}
	names, _ := p.Select("label:x=a%2Cb")
	expect(t, "an escaped comma", names, []string{"a"})
}
