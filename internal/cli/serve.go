package cli

import (
	"cmp"
	"context"
	"errors"
	"log"
	"net"
	"net/url"
	"os"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/partita-dev/partita/internal/calendar"
	"github.com/partita-dev/partita/internal/fault"
	"github.com/partita-dev/partita/internal/server"
	"github.com/partita-dev/partita/internal/server/guard"
	"github.com/partita-dev/partita/internal/server/scheduler"
)

const (
	// Unless -j sets a hard limit, so many datasets may each run one task while slow ones fill the pool.
	spareSlots = 8
	leastPoll  = 10 * time.Millisecond
)

type serveFlags struct {
	listen, url, poll, grace string
	noBuild                  bool
	jobs                     int
	policy                   guard.Policy
}

func (a *app) serveCommand() *cobra.Command {
	var f serveFlags
	cmd := &cobra.Command{
		Use: "serve", Short: "Build on schedule, and serve the API and the web page", Args: cobra.NoArgs,
		Long: "Build what falls due or goes stale, send alerts, and serve the API and the web page.\n\n" +
			"An address other than loopback needs a token: PARTITA_TOKEN may do anything, and\nPARTITA_READ_TOKEN may only look.",
		RunE: func(cmd *cobra.Command, _ []string) error { return a.serve(cmd.Context(), f) },
	}
	flags := cmd.Flags()
	flags.StringVar(&f.listen, "listen", "127.0.0.1:7420", "listen on `HOST:PORT`")
	flags.StringVar(&f.url, "url", "", "the `URL` at which people reach the page, for alerts to link to (default: from --listen)")
	flags.StringVar(&f.poll, "poll", "30s", "look for changes in the stores at this `INTERVAL`")
	flags.BoolVar(&f.noBuild, "no-build", false, "build only when asked, through the page or the API")
	flags.IntVarP(&f.jobs, "jobs", "j", 0, "run at most `N` tasks at once (default: one for each CPU, and some spare for idle datasets)")
	flags.StringVar(&f.grace, "grace", "30s", "when told to stop, give running tasks this `DURATION` to finish")
	flags.StringVar(&f.policy.Token, "token", "", "the `TOKEN` that may do anything (safer in PARTITA_TOKEN)")
	flags.StringVar(&f.policy.ReadToken, "read-token", "", "the `TOKEN` that may only look (safer in PARTITA_READ_TOKEN)")
	flags.StringSliceVar(&f.policy.Hosts, "allow-host", nil, "also answer to this `NAME`, such as a proxy's")
	return cmd
}

func (a *app) serve(ctx context.Context, f serveFlags) (err error) {
	p, err := a.load()
	if err != nil {
		return err
	}
	if err := a.prepareToWrite(ctx, p); err != nil {
		return err
	}
	options := scheduler.Options{
		Load: a.load, NoBuild: f.noBuild, Log: log.New(logWriter{a}, "", log.LstdFlags), Now: time.Now, After: time.After,
	}
	if options.Poll, err = elapsedFlag("poll", f.poll, leastPoll); err != nil {
		return err
	}
	if options.Grace, err = elapsedFlag("grace", f.grace, 0); err != nil {
		return err
	}
	if options.Pool, err = poolFor(p, f.jobs); err != nil {
		return err
	}
	if f.jobs == 0 {
		options.Pool.WithSpare(spareSlots)
	}
	if a.nowText != "" {
		now, err := a.now(p.Zone)
		if err != nil {
			return err
		}
		options.Now = func() time.Time { return time.Unix(now, 0) }
	}
	if u, err := url.Parse(f.url); f.url != "" && (err != nil || u.Host == "" || !strings.HasPrefix(u.Scheme, "http")) {
		return fault.Usagef("--url %s is not the address of a page", f.url).WithFix("write one such as https://partita.example.com")
	}
	f.policy.Token = cmp.Or(f.policy.Token, takeSecret("PARTITA_TOKEN"))
	f.policy.ReadToken = cmp.Or(f.policy.ReadToken, takeSecret("PARTITA_READ_TOKEN"))
	listener, policy, err := server.Listen(ctx, f.listen, f.policy)
	if err != nil {
		return err
	}
	options.URL = cmp.Or(f.url, pageURL(listener.Addr().(*net.TCPAddr)))
	s, err := scheduler.Open(ctx, p, options)
	if err != nil {
		return errors.Join(err, listener.Close())
	}
	options.Log.Printf("serving %s on http://%s", p.Root, listener.Addr())
	err = server.Serve(ctx, listener, policy, s)
	return cmp.Or(err, s.Close())
}

// pageURL guesses how people reach an address: one that stands for all of the machine's goes by its name.
func pageURL(address *net.TCPAddr) string {
	if host, err := os.Hostname(); err == nil && address.IP.IsUnspecified() {
		return "http://" + net.JoinHostPort(host, strconv.Itoa(address.Port))
	}
	return "http://" + address.String()
}

func elapsedFlag(name, text string, least time.Duration) (time.Duration, error) {
	d, err := calendar.ParseElapsed(text)
	if err != nil {
		message, fix := fault.Split(err)
		return 0, fault.Usagef("--%s: %s", name, message).WithFix("%s", fix)
	}
	if d < least {
		return 0, fault.Usagef("--%s %s is too short", name, text).WithFix("use at least %s", least)
	}
	return d, nil
}

// takeSecret reads a variable and removes it, so that jobs do not inherit it.
func takeSecret(name string) string {
	secret := os.Getenv(name)
	_ = os.Unsetenv(name) // it fails only for a malformed name
	return secret
}

// logWriter sends a log's lines through tell, which makes what jobs and key values put in them safe for a terminal.
type logWriter struct{ *app }

func (w logWriter) Write(line []byte) (int, error) {
	w.tell(string(line[:len(line)-1]))
	return len(line), nil
}
