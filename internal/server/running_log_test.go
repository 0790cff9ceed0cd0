package server_test

import (
	"testing"

	"github.com/partita-dev/partita/internal/engine"
)

func TestTheAPIGivesTheOutputOfRunningTasks(t *testing.T) {
	t.Parallel()
	s := newSite(t, march3, `
start: 2024-03-01
datasets:
  slow:
    grain: day
    batch: 2
    keys: {shop: ["a|b"]}
    run: echo begun; while test ! -e gate && test -e partita.yaml; do sleep 0.05; done; echo ended
  twin: {grain: day, keys: {shop: ["a|b"]}, made_by: slow}
  bad: {run: echo oh; false}
`)
	defer s.write("gate", "")
	s.start()
	s.awaitAnswer("/api/v1/builds", `"running"`)
	s.awaitAnswer("/api/v1/builds/1/log", "begun")
	s.awaitAnswer("/api/v1/builds/1/log", "oh")
	tasks := decode[struct{ Tasks []engine.Task }](s.ask("/api/v1/builds/1/log")).Tasks
	if len(tasks) != 2 || tasks[0].Dataset != "bad" || tasks[0].Running || !tasks[1].Running {
		t.Fatalf("the tasks are %+v", tasks)
	}
	for _, dataset := range []string{"slow", "twin"} {
		expectIn(t, s.ask("/api/v1/log?spec=2024-03-02&target="+dataset), `"log":"begun\n"`, `"running":true`, "2024-03-01/2024-03-02")
	}
	s.write("gate", "")
	s.awaitBuild("1")
	expectIn(t, s.ask("/api/v1/log?spec=2024-03-02&target=slow"), `"log":"begun\nended\n"`, `"running":false`)
}
