package server_test

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/partita-dev/partita/internal/engine"
)

const monthProject = `
timezone: America/New_York
start: 2024-03-01
datasets:
  clicks: {grain: 6h, path: "in/{date}-{hour}.txt"}
  sessions:
    grain: 6h
    inputs: [clicks]
    path: out/sessions/{date}-{hour}.txt
    run: &job echo "$PARTITA_DATASET $PARTITA_PARTITION $(cat clock)" >> journal; echo "$PARTITA_PARTITION" > "$PARTITA_OUT"
  daily: # the clock skips its tick on March 10
    schedule: "30 2 * * *"
    data_window: {max_delay: 2h}
    inputs: [sessions]
    path: out/daily/{date}.txt
    run: *job
  total:
    grain: day
    inputs: {daily: {}, total: {time: previous}}
    path: out/total/{date}.txt
    run: *job
  workdays:
    grain: day
    schedule: "0 7 * * 1-5"
    inputs: {daily: {time: {from: 2d}}}
    path: out/workdays/{date}.txt
    run: *job
  weekly: {grain: week, inputs: [daily], path: "out/weekly/{date}.txt", run: *job}
  monthly: {grain: month, inputs: [total], path: "out/monthly/{year}-{month}.txt", run: *job}
  snapshot: {schedule: "0 1,5 * * 0", inputs: [daily], path: "out/snapshot/{date}-{hour}-{minute}.txt", run: *job}
`

// simulation holds the scheduler still between its rounds, and moves the clock only as far as it asks to sleep.
type simulation struct {
	*site
	sleeps  chan time.Duration
	resume  chan struct{}
	pending map[string]time.Time // source files, and when they arrive
}

func (s *simulation) boot() {
	stopping := make(chan struct{})
	s.options.After = func(d time.Duration) <-chan time.Time {
		select {
		case s.sleeps <- d:
			<-s.resume
			return time.After(0)
		case <-stopping:
			return nil
		}
	}
	stop := s.start().stop
	s.stop = func() {
		close(stopping)
		s.resume <- struct{}{}
		stop()
	}
}

func (s *simulation) moveTo(at time.Time) {
	s.now.Store(at.Unix())
	s.write("clock", strconv.FormatInt(at.Unix(), 10))
	for file, arrives := range s.pending {
		if !arrives.After(at) {
			s.write(file, file)
			delete(s.pending, file)
		}
	}
}

// runUntil boots a server, runs it until the clock would pass a time, and stops it.
func (s *simulation) runUntil(end time.Time) {
	s.boot()
	defer s.stop()
	for ended := int64(0); ; s.resume <- struct{}{} {
		sleep := <-s.sleeps
		s.eventually("the builds end", func() bool { return s.scheduler.Totals().Running == 0 })
		before := ended
		ended = 0
		for _, n := range s.scheduler.Totals().Builds {
			ended += n
		}
		if ended > before {
			continue // a build's end wakes the scheduler at once
		}
		next := s.options.Now().Add(sleep)
		if next.After(end) {
			return
		}
		s.moveTo(next)
	}
}

func TestAMonthOnASimulatedClock(t *testing.T) {
	t.Parallel()
	zone := must(time.LoadLocation("America/New_York"))
	march := func(day, hour, minute int) time.Time { return time.Date(2024, 3, day, hour, minute, 0, 0, zone) }
	s := &simulation{newSite(t, "2024-03-01T00:00:00-05:00", monthProject), make(chan time.Duration), make(chan struct{}), map[string]time.Time{}}
	s.options.Poll = 5 * time.Hour

	want := []string{"monthly 2024-03", "sessions 2024-04-01-00"}
	s.pending["in/2024-04-01-00.txt"] = march(32, 6, 0)
	for day := 1; day <= 31; day++ {
		date := march(day, 0, 0).Format(time.DateOnly)
		want = append(want, "daily "+date, "total "+date, "workdays "+date)
		for hour := 0; hour < 24; hour += 6 {
			want = append(want, fmt.Sprintf("sessions %s-%02d", date, hour))
			s.pending[fmt.Sprintf("in/%s-%02d.txt", date, hour)] = march(day, hour+6, 0)
		}
		if march(day, 0, 0).Weekday() == time.Sunday {
			want = append(want, "weekly "+march(day-6, 0, 0).Format(time.DateOnly), "snapshot "+date+"-01-00", "snapshot "+date+"-05-00")
		}
	}
	s.pending["in/2024-03-05-12.txt"] = march(7, 15, 0)
	s.pending["in/2024-03-20-18.txt"] = march(23, 9, 0) // while the server is down

	s.moveTo(march(1, 0, 0))
	s.runUntil(march(13, 3, 0))
	s.moveTo(march(13, 3, 5))
	s.runUntil(march(22, 12, 0))
	s.moveTo(march(25, 16, 0))
	s.runUntil(march(32, 8, 0))

	order, ranAt := map[string]int{}, map[string]time.Time{}
	for i, line := range s.journal() {
		words := strings.Fields(line)
		task := words[0] + " " + words[1]
		if _, twice := order[task]; twice {
			t.Errorf("%s ran twice", task)
		}
		order[task], ranAt[task] = i, time.Unix(must(strconv.ParseInt(words[2], 10, 64)), 0).In(zone)
	}
	slices.Sort(want)
	expect(t, "the tasks that ran", strings.Join(slices.Sorted(maps.Keys(order)), "\n"), strings.Join(want, "\n"))
	for task, at := range map[string]time.Time{
		"sessions 2024-03-02-06": march(2, 12, 0),
		"daily 2024-03-02":       march(3, 2, 30),
		"daily 2024-03-09":       march(10, 3, 0),
		"daily 2024-03-10":       march(11, 2, 30),
		"workdays 2024-03-15":    march(18, 7, 0),
		"sessions 2024-03-05-12": march(7, 17, 0), // the first poll after it arrived
		"total 2024-03-06":       march(7, 17, 0),
		"daily 2024-03-20":       march(25, 16, 0),
		"monthly 2024-03":        march(32, 2, 30),
	} {
		expect(t, "the time of "+task, ranAt[task].String(), at.String())
	}
	expectInputsFirst(s.site, order)
}

func expectInputsFirst(s *site, order map[string]int) {
	e := must(engine.Open(s.Context(), must(s.options.Load()), func(string) {}))
	defer func() { s.check(e.Close()) }()
	for task, place := range order {
		name, id, _ := strings.Cut(task, " ")
		for _, input := range must(e.Deps(s.Context(), engine.Request{Target: name, Spec: id, Now: s.now.Load()})).Inputs {
			for tuple, ordinal := range input.Each() {
				needed := input.Dataset.Name + " " + input.Dataset.Grid.ID(tuple, ordinal)
				if earlier, ran := order[needed]; input.Dataset.HasJob && (!ran || earlier > place) {
					s.Errorf("%s ran before %s", task, needed)
				}
			}
		}
	}
}
