package server_test

import (
	"context"
	"fmt"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
)

// browser is a tab of headless Chromium on a site's page.
type browser struct {
	*site
	tab context.Context
}

func findChromium(t testing.TB) string {
	t.Helper()
	for _, name := range []string{"chromium", "chromium-browser", "google-chrome"} {
		if path, err := exec.LookPath(name); err == nil {
			return path
		}
	}
	const message = "chromium is not on PATH; install it with: apt-get install chromium"
	if os.Getenv("PARTITA_TEST_SERVERS") == "required" {
		t.Fatal(message)
	}
	t.Skip(message)
	return ""
}

// newBrowser opens a tab. The test fails if a script throws, or the page asks for anything that its policy forbids.
func newBrowser(s *site, chromium string) *browser {
	options := append(chromedp.DefaultExecAllocatorOptions[:], chromedp.ExecPath(chromium), chromedp.DisableGPU,
		chromedp.Flag("disable-quic", true), chromedp.Flag("disable-component-update", true), chromedp.Flag("hide-scrollbars", true))
	if os.Geteuid() == 0 {
		options = append(options, chromedp.NoSandbox) // it does not start as root otherwise
	}
	program, quit := chromedp.NewExecAllocator(context.Background(), options...)
	tab, closeTab := chromedp.NewContext(program)
	b := &browser{s, tab}
	messages, heard := chromedp.Console(tab), make(chan struct{})
	go func() {
		defer close(heard)
		for message := range messages {
			if message.IsException() || strings.Contains(message.Text, "Content Security Policy") {
				s.Errorf("the page's console says: %s", message)
			}
		}
	}()
	s.Cleanup(func() {
		closeTab()
		quit()
		<-heard
	})
	b.do(chromedp.EmulateViewport(1440, 900))
	return b
}

func (b *browser) do(steps ...chromedp.Action[chromedp.Void]) {
	b.Helper()
	ctx, cancel := context.WithTimeout(b.tab, patience)
	defer cancel()
	b.check(chromedp.Do(ctx, steps...))
}

func evaluate[T any](b *browser, format string, args ...any) T {
	b.Helper()
	value, err := chromedp.Run(b.tab, chromedp.Evaluate[T](fmt.Sprintf(format, args...)))
	b.check(err)
	return value
}

// open loads the page afresh at an address's fragment.
func (b *browser) open(fragment string) {
	b.Helper()
	b.do(chromedp.Navigate("about:blank"), chromedp.Navigate(b.url+"/"+fragment))
}

func (b *browser) text(selector string) string {
	b.Helper()
	return evaluate[string](b, `document.querySelector(%q)?.textContent ?? ""`, selector)
}

// see waits until an element's text holds each of some parts.
func (b *browser) see(selector string, parts ...string) {
	b.Helper()
	for _, part := range parts {
		for deadline := time.Now().Add(patience); !strings.Contains(b.text(selector), part); time.Sleep(20 * time.Millisecond) {
			if time.Now().After(deadline) {
				b.Fatalf("%s never showed %q; it shows %q, and the toast %q", selector, part, b.text(selector), b.text("#toast"))
			}
		}
	}
}

// until waits for an expression to be true in the page.
func (b *browser) until(format string, args ...any) {
	b.Helper()
	expression := fmt.Sprintf(format, args...)
	for deadline := time.Now().Add(patience); !evaluate[bool](b, "Boolean(%s)", expression); time.Sleep(20 * time.Millisecond) {
		if time.Now().After(deadline) {
			b.Fatalf("%s never held; the panel shows %q", expression, b.text("#inspector"))
		}
	}
}

// seeNo waits until nothing matches a selector.
func (b *browser) seeNo(selector string) {
	b.Helper()
	b.until(`!document.querySelector(%q)`, selector)
}

// list joins a property of all that match a selector.
func (b *browser) list(selector, property string) string {
	b.Helper()
	return evaluate[string](b, `[...document.querySelectorAll(%q)].map((element) => element.%s).join(", ")`, selector, property)
}

// agree answers yes to the page's questions, and keeps the last in `asked`.
func (b *browser) agree() {
	b.Helper()
	evaluate[bool](b, `Boolean(window.confirm = (question) => (window.asked = question))`)
}

func (b *browser) reload() {
	b.Helper()
	b.open(evaluate[string](b, "location.hash"))
}

type point struct{ X, Y float64 }

func (b *browser) middleOf(selector string) (p point) {
	b.Helper()
	b.eventually(selector+" is on the page", func() bool {
		p = evaluate[point](b, `((box) => box ? {X: box.x + box.width / 2, Y: box.y + box.height / 2} : {})(document.querySelector(%q)?.getBoundingClientRect())`, selector)
		return p.Y > 0
	})
	return p
}

// click scrolls to a control and clicks it, once it is enabled.
func (b *browser) click(selector string) {
	b.Helper()
	b.clickBy(selector, func(p point) { b.do(chromedp.MouseClickXY(p.X, p.Y)) })
}

// aimScript keeps clicks from the page until a single one lands on the enabled control, and then sets `hit`.
const aimScript = `((selector) => {
	window.hit = false;
	const guard = (event) => {
		window.hit = event.detail === 1 && Boolean(event.target.closest(selector)?.matches(":not(:disabled)"));
		if (window.hit) return removeEventListener("click", guard, true);
		event.preventDefault();
		event.stopImmediatePropagation();
	};
	return !addEventListener("click", guard, true);
})(%q)`

// clickBy makes a gesture on a control. An answer that arrives meanwhile may move it, so it aims again until it hits.
func (b *browser) clickBy(selector string, gesture func(point)) {
	b.Helper()
	b.until(`document.querySelector(%q)?.matches(":not(:disabled)")`, selector)
	evaluate[bool](b, aimScript, selector)
	b.eventually("a click lands on "+selector, func() bool {
		evaluate[bool](b, `!document.querySelector(%q)?.scrollIntoView({block: "nearest"})`, selector)
		gesture(b.middleOf(selector))
		// If the click has loaded another page, there is no such variable, or no page to ask just now.
		missed, _ := chromedp.Run(b.tab, chromedp.Evaluate[bool]("window.hit === false"))
		return !missed
	})
}

func (b *browser) press(keys string) {
	b.Helper()
	b.do(chromedp.KeyEvent(keys))
}

// view returns the time on show, from the page's address.
func (b *browser) view() (from, to time.Time) {
	b.Helper()
	var address url.Values
	b.eventually("the address holds the view", func() bool {
		address = must(url.ParseQuery(evaluate[string](b, "location.hash.slice(1)")))
		return address.Has("to")
	})
	return must(time.Parse(time.RFC3339, address.Get("from"))), must(time.Parse(time.RFC3339, address.Get("to")))
}

// pointAt returns where a dataset's row shows a time.
func (b *browser) pointAt(dataset, at string) point {
	b.Helper()
	y := b.middleOf(`.label[aria-level="1"][data-dataset="` + dataset + `"]`).Y
	from, to := b.view()
	fraction := must(time.Parse(time.RFC3339, at)).Sub(from).Seconds() / to.Sub(from).Seconds()
	return point{evaluate[float64](b, `((box) => box.x + %f * box.width)(document.querySelector("#bars").getBoundingClientRect())`, fraction), y}
}

// seePainted waits until the timeline has a colour of the style sheet at a point.
func (b *browser) seePainted(p point, colour string) {
	b.Helper()
	b.eventually("the timeline shows "+colour, func() bool {
		return evaluate[bool](b, `((bars, x, y, name) => {
			const box = bars.getBoundingClientRect();
			const pixel = bars.getContext("2d").getImageData((x - box.x) * devicePixelRatio, (y - box.y) * devicePixelRatio, 1, 1).data;
			const hex = [...pixel.slice(0, 3)].map((n) => n.toString(16).padStart(2, "0")).join("");
			return getComputedStyle(bars).getPropertyValue("--" + name) === "#" + hex;
		})(document.querySelector("#bars"), %f, %f, %q)`, p.X, p.Y, colour)
	})
}

// shootAll saves four screenshots, light and dark, wide and narrow, if PARTITA_SCREENSHOTS names a folder.
func (b *browser) shootAll(name string) {
	b.Helper()
	if os.Getenv("PARTITA_SCREENSHOTS") == "" {
		return
	}
	for _, width := range []int64{390, 1440} {
		b.do(chromedp.EmulateViewport(width, 900))
		for _, theme := range []string{"light", "dark"} {
			b.shoot(fmt.Sprint(name, "-", width, "-", theme))
			evaluate[bool](b, `!document.getElementById("theme").click()`)
		}
	}
}

// shoot saves a screenshot, if PARTITA_SCREENSHOTS names a folder.
func (b *browser) shoot(name string) {
	b.Helper()
	if dir := os.Getenv("PARTITA_SCREENSHOTS"); dir != "" {
		time.Sleep(time.Second) // for the last answers to be drawn
		b.check(os.WriteFile(filepath.Join(dir, name+".png"), must(chromedp.Run(b.tab, chromedp.CaptureScreenshot())), 0o666))
	}
}
