package server_test

import (
	"os"
	"strings"
	"testing"

	"github.com/partita-dev/partita/internal/engine"
	"github.com/partita-dev/partita/internal/project"
)

const shouted = `start: 2024-03-01
datasets:
  raw: {grain: day, path: "raw/{date}.txt"}
  loud: {grain: day, inputs: [raw], path: "loud/{date}.txt", run: 'echo "$PARTITA_ENV" >> journal; xargs cat < "$PARTITA_INPUT_RAW" | tr o o > "$PARTITA_OUT"'}
`

// inEnvironment returns another site on the same folder, whose project is in an environment.
func (s *site) inEnvironment(name string) *site {
	other := *s
	other.options.Load = func() (*project.Project, error) {
		p, err := project.Load(s.dir, os.LookupEnv)
		if err != nil {
			return nil, err
		}
		return p.InEnvironment(name)
	}
	s.check(engine.CreateEnvironment(s.Context(), must(other.options.Load())))
	return &other
}

func TestAServerKeepsAnEnvironmentFreshAndSaysWhichItIs(t *testing.T) {
	chromium := findChromium(t)
	s := newSite(t, march3, shouted)
	s.write("raw/2024-03-01.txt", "one")
	s.start().awaitFile("loud/2024-03-01.txt", "one")
	b := newBrowser(s, chromium)
	b.open("")
	b.see("#project", "shop")
	b.until(`document.getElementById("environment").hidden`)
	s.stop()

	s.write("partita.yaml", strings.Replace(shouted, "tr o o", "tr o O", 1))
	dev := s.inEnvironment("dev").start()
	dev.awaitFile(".partita/envs/dev/loud/2024-03-01.txt", "One")
	s.write("raw/2024-03-01.txt", "once more")
	dev.awaitFile(".partita/envs/dev/loud/2024-03-01.txt", "Once mOre")
	dev.rounds()
	expect(t, "production's", s.read("loud/2024-03-01.txt"), "one")
	expect(t, "the jobs' environments", s.read("journal"), "\ndev\ndev\n")
	b.site = dev
	b.open("")
	b.see("#environment:not([hidden])", "Environment dev, not production")
	b.shootAll("environment")
}
