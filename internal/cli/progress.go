package cli

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/partita-dev/partita/internal/build"
)

const (
	shownBars = 12
	barWidth  = 24
	// Off a terminal, a long build writes one line this often.
	quietInterval = 30 * time.Second
)

// progress shows a build on stderr: bars on a terminal, and elsewhere a line now and then.
type progress struct {
	*app
	live     bool
	began    time.Time
	shown    time.Time
	failures int
}

func (p *progress) report(state build.Progress) {
	for _, failure := range state.Failures {
		p.failures++
		if p.failures <= shownFailures {
			p.tell(p.describeFailure(failure))
		} else if p.failures == shownFailures+1 {
			p.tell("more tasks have failed: " + p.command("history", fmt.Sprint(state.Build)) + " lists them")
		}
	}
	switch {
	case p.live && time.Since(p.shown) > 80*time.Millisecond:
		lines := append(bars(state.Datasets), p.summary(state.Datasets))
		width := widthOf(p.stderr) - 1
		for i, line := range lines {
			lines[i] = fmt.Sprintf("%.*s", width, line) // a line that wraps could not be erased
		}
		p.telling.Lock()
		defer p.telling.Unlock()
		p.redraw(strings.Join(lines, "\n")+"\n", len(lines))
	case !p.live && min(time.Since(p.shown), time.Since(p.began)) > quietInterval:
		p.tell(p.summary(state.Datasets))
	default:
		return
	}
	p.shown = time.Now()
}

func (p *progress) clear() {
	p.telling.Lock()
	defer p.telling.Unlock()
	p.redraw("", 0)
}

func settled(d build.DatasetProgress) int64 { return d.Built + d.Skipped + d.Failed }

func bars(datasets []build.DatasetProgress) (lines []string) {
	if len(datasets) > shownBars {
		datasets = slices.DeleteFunc(slices.Clone(datasets), func(d build.DatasetProgress) bool { return settled(d) == d.Total })
		datasets = datasets[:min(len(datasets), shownBars)]
	}
	width := 0
	for _, d := range datasets {
		width = max(width, len(d.Name))
	}
	for _, d := range datasets {
		filled := int(min(settled(d), d.Total) * barWidth / d.Total)
		line := fmt.Sprintf("%-*s  %s%s  %s/%s", width, d.Name, strings.Repeat("█", filled),
			strings.Repeat("░", barWidth-filled), number(settled(d)), number(d.Total))
		if d.Failed > 0 {
			line += "  " + number(d.Failed) + " failed"
		}
		lines = append(lines, line)
	}
	return lines
}

// summary estimates the time left from each dataset's own pace, and from how much has run side by side.
func (p *progress) summary(datasets []build.DatasetProgress) string {
	var done, total, ran int64
	var spent time.Duration
	for _, d := range datasets {
		done, total, ran, spent = done+settled(d), total+d.Total, ran+d.Built+d.Failed, spent+d.Spent
	}
	text := fmt.Sprintf("%s of %s", number(done), plural(total, "partition"))
	if spent == 0 || ran == 0 {
		return text
	}
	var work float64
	for _, d := range datasets {
		pace := float64(spent) / float64(ran)
		if own := d.Built + d.Failed; own > 0 {
			pace = float64(d.Spent) / float64(own)
		}
		work += pace * float64(d.Total-settled(d))
	}
	return text + ", about " + length(time.Duration(work*float64(time.Since(p.began))/float64(spent))) + " left"
}
