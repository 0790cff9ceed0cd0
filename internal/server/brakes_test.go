package server_test

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/partita-dev/partita/internal/build"
	"github.com/partita-dev/partita/internal/cli"
	"github.com/partita-dev/partita/internal/plan"
	"github.com/partita-dev/partita/internal/server/survey"
)

func (s *site) dataset(name string) *survey.Dataset {
	return must(s.scheduler.State().Survey.Find(name))
}

func (s *site) awaitCount(name string, state plan.State, n int64) {
	s.Helper()
	s.eventually(fmt.Sprint(n, " of ", name, " are ", state), func() bool { return s.dataset(name).In(state).Count() == n })
}

func (s *site) awaitIdle() {
	s.Helper()
	s.rounds()
	s.eventually("no build runs", func() bool { return s.scheduler.Totals().Running == 0 })
	s.rounds()
}

func (s *site) remove(name string) { s.check(os.Remove(filepath.Join(s.dir, name))) }

// command runs a command on the project, as another process would.
func (s *site) command(args ...string) (output string, code int) {
	var out strings.Builder
	args = append(args, "-C", s.dir, "--now", s.options.Now().UTC().Format("2006-01-02T15:04:05Z"))
	code = cli.Run(context.Background(), args, strings.NewReader(""), &out, &out)
	return out.String(), code
}

func TestAutoRebuildHoldsBackOldPartitionsUntilAsked(t *testing.T) {
	t.Parallel()
	const project = `
start: 2024-03-01
datasets:
  days: {grain: day, auto_rebuild: 3d, path: "days/{date}.txt", run: 'echo one > "$PARTITA_OUT"'}
  copy: {grain: day, inputs: [days], path: "copy/{date}.txt", run: 'xargs cat < "$PARTITA_INPUT_DAYS" > "$PARTITA_OUT"'}
`
	s := newSite(t, "2024-03-11T01:00:00Z", project).start()
	s.awaitCount("copy", plan.Fresh, 10) // what is missing is built, however old
	s.write("partita.yaml", strings.Replace(project, "echo one", "echo two", 1))
	s.awaitFile("copy/2024-03-08.txt", "two")
	s.awaitIdle()
	expect(t, "the newest day that is too old", s.read("days/2024-03-07.txt"), "one\n")
	days := s.dataset("days")
	expect(t, "held back", fmt.Sprint(days.Specs(days.TooOld), days.TooOldTasks), "[2024-03-01/2024-03-07] 7")
	expect(t, "its age is known", days.TooOldSince >= s.now.Load()-60, true)
	expect(t, "its cost is known", days.TooOldSeconds > 0, true)
	expect(t, "its readers", s.dataset("copy").In(plan.Fresh).Count(), 10)
	expectIn(t, s.ask("/api/v1/why?target=days&spec=2024-03-01"), "its job changed; auto_rebuild leaves it")

	expect(t, "the approved build", s.build(`{"target": "days"}`).Built, 7)
	s.awaitFile("copy/2024-03-01.txt", "two")
	expect(t, "held back afterwards", s.dataset("days").TooOld.Count(), 0)
}

// failing has 60 days, whose job fails while the file `down` exists, and on days that the file `bad` lists.
const failing = `
start: 2024-01-01
datasets:
  days:
    grain: day
    path: days/{date}.txt
    run: echo "$PARTITA_PARTITION" >> journal; [ ! -e down ] && ! grep -qs "$PARTITA_PARTITION" bad && echo ok > "$PARTITA_OUT"
`

func TestADatasetThatKeepsFailingRestsAndRecovers(t *testing.T) {
	t.Parallel()
	hook := newWebhook(t)
	s := newSite(t, "2024-03-01T01:00:00Z", "notify: "+hook.URL+failing)
	s.options.Pool = build.NewPool(1)
	s.write("down", "")
	s.start().awaitJournal(10)
	s.awaitIdle()
	s.stop()
	s.start().awaitIdle()
	expect(t, "tasks, after a restart too", len(s.journal()), 10)
	expectIn(t, s.ask("/api/v1/why?target=days&spec=2024-01-01"), "its dataset rests until 2024-03-01T01:01:")

	for trial, pause := range []int64{120, 240, 480} {
		s.now.Store(s.dataset("days").RestsUntil)
		began := s.now.Load()
		s.awaitJournal(11 + trial)
		s.awaitIdle()
		expect(t, "tasks after a trial", len(s.journal()), 11+trial)
		if got := s.dataset("days").RestsUntil - began; got < pause || got >= 2*pause {
			t.Errorf("after trial %d it rests for %d seconds, want %d", trial+1, got, pause)
		}
	}
	s.remove("down")
	s.now.Store(s.dataset("days").RestsUntil)
	s.awaitCount("days", plan.Fresh, 60)
	s.eventually("it recovers", func() bool { return strings.Contains(hook.texts(), "recovered") })
	s.awaitIdle()
	expect(t, "alerts", hook.events(), "failed recovered")
}

func TestBadPartitionsDoNotKeepADatasetAtRest(t *testing.T) {
	t.Parallel()
	s := newSite(t, "2024-03-01T01:00:00Z", failing)
	s.options.Pool = build.NewPool(1)
	for day := 20; day <= 29; day++ {
		s.write("bad", s.read("bad")+fmt.Sprintf("2024-02-%d\n", day))
	}
	s.start().awaitJournal(10)
	s.awaitIdle()
	s.now.Store(s.dataset("days").RestsUntil)
	s.awaitCount("days", plan.Fresh, 50)
	s.awaitJournal(70)
	s.awaitIdle()
	expect(t, "tasks: each once, and the bad ones twice", len(s.journal()), 70)
	expect(t, "failed", s.dataset("days").In(plan.Failed).Count(), 10)
	expect(t, "its rest", s.dataset("days").RestsUntil, 0)
}

func TestFailuresThatDifferCauseNoRest(t *testing.T) {
	t.Parallel()
	s := newSite(t, "2024-01-21T01:00:00Z", "datasets:\n  days: {grain: day, start: 2024-01-01, run: 'echo no luck; exit 1${PARTITA_PARTITION##*-}'}\n")
	s.start().awaitCount("days", plan.Failed, 20)
	expect(t, "its rest", s.dataset("days").RestsUntil, 0)
	expect(t, "the newest failure", s.dataset("days").Failure.Error, "the job exited with status 120: no luck")
}

func TestAnEditOrAResumeEndsARest(t *testing.T) {
	t.Parallel()
	s := newSite(t, "2024-03-01T01:00:00Z", failing)
	s.options.Pool = build.NewPool(1)
	s.write("down", "")
	s.start().awaitJournal(10)
	s.awaitIdle()
	s.ask("/api/v1/datasets/days/resume", "")
	s.awaitJournal(20)
	s.awaitIdle()
	expect(t, "tasks", len(s.journal()), 20)
	s.write("partita.yaml", strings.Replace(failing, "-e down", "-e other", 1))
	s.awaitCount("days", plan.Fresh, 60)
}

func TestACancelledBuildStaysCancelled(t *testing.T) {
	t.Parallel()
	s := newSite(t, "2024-03-06T01:00:00Z", `
start: 2024-03-01
datasets:
  raw: {grain: day, path: "raw/{date}.txt"}
  days: {grain: day, inputs: [raw], path: "days/{date}.txt", run: '`+gated+`'}
  after: {grain: day, inputs: [days], path: "after/{date}.txt", run: 'echo done > "$PARTITA_OUT"'}
`)
	s.options.Pool = build.NewPool(1)
	for day := 1; day <= 6; day++ {
		s.write(fmt.Sprintf("raw/2024-03-0%d.txt", day), "one")
	}
	s.start().awaitJournal(1)
	s.ask("/api/v1/builds/1/cancel", "")
	s.awaitBuild("1")
	s.write("go", "")
	s.stop()
	s.start().awaitIdle()
	expect(t, "tasks", len(s.journal()), 1)
	expect(t, "the build, after a restart", s.awaitBuild("1").State, "cancelled")
	expect(t, "cancelled", s.dataset("days").Cancelled.Count(), 5)
	expect(t, "failed", s.dataset("days").In(plan.Failed).Count(), 0)

	s.write("raw/2024-03-02.txt", "corrected")
	s.awaitFile("after/2024-03-02.txt", "done")
	s.setNow("2024-03-07T01:00:00Z")
	s.awaitFile("after/2024-03-06.txt", "done")
	s.build(`{"target": "days", "spec": "2024-03-03"}`)
	s.awaitFile("after/2024-03-03.txt", "done")
	s.awaitIdle()
	expect(t, "tasks, for a correction, a new day and a request", len(s.journal()), 4)

	s.command("resume", "*")
	s.awaitCount("after", plan.Fresh, 6)
}

func TestNothingStartsOnceAPauseHasReturned(t *testing.T) {
	t.Parallel()
	for name, job := range map[string]string{
		"queued tasks": `start: 2010-01-01, run: 'echo x >> journal; sleep 0.01'`,
		"retries":      `start: 2024-03-01, retries: 1000, retry_delay: 20ms, retry_backoff: false, run: 'echo x >> journal; false'`,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := newSite(t, march3, "datasets:\n  days: {grain: day, "+job+"}\n  slow: {path: slow.txt, run: 'until [ -e go ]; do sleep 0.02; done'}\n")
			s.options.Grace = 0
			s.start().awaitJournal(20)
			output, code := s.command("pause", "days")
			expect(t, output, code, 0)
			begun := len(s.journal())
			s.awaitCount("days", plan.Running, 0)
			s.rounds()
			// A job that had begun may not have written its line yet.
			if late := len(s.journal()) - begun; late > 2 {
				t.Errorf("%d jobs started after the pause", late)
			}
			// The build that was paused still runs, for the slow dataset.
			s.command("resume", "days")
			s.awaitJournal(begun + 20)
		})
	}
}

func TestWhatIsJustDueGoesFirstAndABackfillLast(t *testing.T) {
	t.Parallel()
	s := newSite(t, "2024-03-21T01:00:00Z", `
datasets:
  days: {grain: day, start: 2024-03-01, path: 'days/{date}.txt', run: '`+gated+`'}
  asked: {grain: day, start: 2020-01-01, end: 2020-01-03, path: 'asked/{date}.txt', run: 'sleep 1; `+gated+`'}
`)
	s.options.Pool = build.NewPool(1).WithSpare(0)
	s.command("pause", "asked")
	s.start().awaitJournal(1)
	s.ask("/api/v1/builds", `{"target": "asked"}`)
	s.setNow("2024-03-22T01:00:00Z")
	s.eventually("the new day has a build", func() bool { return len(s.scheduler.Builds()) == 3 })
	s.write("go", "")
	s.awaitJournal(24)
	expect(t, "the first tasks", strings.Join(s.journal()[:6], ", "),
		"days 2024-03-20, days 2024-03-21, asked 2020-01-01, asked 2020-01-02, asked 2020-01-03, days 2024-03-19")
}

func TestSilentStoresDelayNoOtherDataset(t *testing.T) {
	t.Setenv("PARTITA_STORE_TIMEOUT", "1h")
	project := chain + "  copy: {inputs: [silent0], path: copy.txt, run: 'echo done > \"$PARTITA_OUT\"'}\n"
	for i := range 12 {
		project += fmt.Sprintf("  silent%d: {probe: 'while [ -e silent ]; do sleep 0.2; done; echo NP'}\n", i)
	}
	s := newSite(t, march3, project).start()
	s.awaitFile("copy.txt", "done")
	s.write("silent", "")
	s.eventually("it is waited for on the side", func() bool { return s.dataset("silent0").Reading })
	s.write("raw/2024-03-01.txt", "one")
	s.awaitFile("loud/2024-03-01.txt", "ONE")
	expect(t, "what holds its reader", slices.Equal(s.dataset("copy").HeldBy, []string{"silent0"}), true)
	expect(t, "its reader is unreadable", s.dataset("copy").In(plan.Unreadable).Count(), 1)
	s.ask("/api/v1/datasets/copy/pause", "")
	s.remove("silent")
	s.awaitCount("copy", plan.Fresh, 1)
}

func TestAScheduledBuildSaysWhatCausedIt(t *testing.T) {
	t.Parallel()
	s := newSite(t, march3, chain)
	s.write("raw/2024-03-01.txt", "one")
	s.start().awaitFile("loud/2024-03-01.txt", "ONE")
	s.awaitIdle()
	expect(t, "the first build's cause", s.scheduler.Builds()[0].Cause, "clean 2024-03-01: it was never built")
	s.write("raw/2024-03-01.txt", "corrected")
	s.awaitFile("loud/2024-03-01.txt", "CORRECTED")
	expect(t, "a correction's", s.scheduler.Builds()[0].Cause, "raw 2024-03-01: changed")
}

func TestNoRoundTakesUpABuildThatIsBeingCancelled(t *testing.T) {
	t.Parallel()
	const slowToStop = `trap "until [ -e go ]; do sleep 0.02; done; exit 1" TERM; echo x >> journal; while true; do sleep 0.02; done`
	s := newSite(t, "2024-03-21T01:00:00Z", "datasets:\n  days: {grain: day, start: 2024-03-01, run: '"+slowToStop+"'}\n")
	s.options.Pool, s.options.Poll, s.options.Grace = build.NewPool(1), 10*time.Millisecond, 0
	s.start().awaitJournal(1)
	s.ask("/api/v1/builds/1/cancel", "")
	s.eventually("the queued work is on record as cancelled", func() bool { return s.dataset("days").Cancelled.Count() == 19 })
	s.write("go", "")
	s.awaitBuild("1")
	s.rounds()
	expect(t, "builds", len(s.scheduler.Builds()), 1)
	expect(t, "cancelled partitions", s.dataset("days").Cancelled.Count(), 20)
}

func TestAPauseOutlastsANewPathOrGrain(t *testing.T) {
	t.Parallel()
	s := newSite(t, "2024-01-03T01:00:00Z", failing).start()
	s.awaitCount("days", plan.Fresh, 2)
	s.ask("/api/v1/datasets/days/pause", "")
	moved := strings.Replace(failing, "days/{date}", "new/{date}", 1)
	s.write("partita.yaml", moved)
	s.awaitCount("days", plan.Missing, 2)
	s.awaitIdle()
	s.write("partita.yaml", strings.Replace(moved, "grain: day", "grain: day\n    timezone: Asia/Tokyo", 1))
	s.awaitAnswer("/api/v1/datasets", "Asia/Tokyo")
	s.awaitIdle()
	expect(t, "tasks", len(s.journal()), 2)
	s.ask("/api/v1/datasets/days/resume", "")
	s.awaitFile("new/2024-01-01.txt", "ok")
}

func TestAnEditLetsWhatFailedBeTriedAgain(t *testing.T) {
	t.Parallel()
	first := strings.Replace(failing, "-e down", "-e other", 1)
	s := newSite(t, "2024-01-02T01:00:00Z", first).start()
	s.awaitCount("days", plan.Fresh, 1)
	s.write("down", "")
	for i, project := range []string{failing, failing + "    timeout: 1h\n"} {
		s.write("partita.yaml", project)
		s.awaitJournal(2 + i)
		s.awaitCount("days", plan.Failed, 1)
	}
	expectIn(t, s.ask("/api/v1/why?target=days&spec=2024-01-01"), "its job changed; its job failed")
	s.write("partita.yaml", first)
	s.awaitCount("days", plan.Fresh, 1)
	s.remove("down")
	s.write("partita.yaml", failing)
	s.awaitJournal(4)
	s.awaitCount("days", plan.Fresh, 1)
}

func TestATrialTakesAKeyValueThatHasNotFailed(t *testing.T) {
	t.Parallel()
	s := newSite(t, "2024-02-01T01:00:00Z", `
datasets:
  days: {grain: day, start: 2024-01-01, keys: {shop: {bad: , good: {end: 2024-01-02}}}, run: '[ $PARTITA_KEY_SHOP = good ]'}
`)
	s.options.Pool = build.NewPool(1)
	s.start().awaitCount("days", plan.Failed, 10)
	s.awaitIdle()
	s.now.Store(s.dataset("days").RestsUntil)
	s.eventually("the good shop is built", func() bool { return !s.dataset("days").In(plan.Fresh).Empty() })
}

func TestTheOutputsOfOneJobShareTheirBrakes(t *testing.T) {
	t.Parallel()
	s := newSite(t, march3, `
defaults: {path: "{dataset}/{date}.txt"}
datasets:
  good: {grain: day, start: 2024-01-01, end: 2024-01-01, auto_rebuild: 3d, run: 'echo 1 > "$PARTITA_OUT"; echo 2 > "$PARTITA_OUT_REST"'}
  rest: {made_by: good}
`)
	s.command("pause", "rest")
	expect(t, "the other output is paused", s.start().dataset("good").Paused, true)
	s.command("resume", "good")
	s.awaitFile("rest/2024-01-01.txt", "2")
	s.awaitIdle()
	s.remove("rest/2024-01-01.txt")
	s.awaitFile("rest/2024-01-01.txt", "2")
}
