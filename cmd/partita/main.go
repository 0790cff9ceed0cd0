// Command partita is make for partitioned data.
package main

import (
	"context"
	"os"
	"os/signal"
	"syscall"

	_ "github.com/partita-dev/partita/cmd/partita/lategc"
	"github.com/partita-dev/partita/internal/cli"
)

func main() {
	endings := []os.Signal{os.Interrupt, syscall.SIGTERM}
	if !signal.Ignored(syscall.SIGHUP) { // as under nohup
		endings = append(endings, syscall.SIGHUP)
	}
	ctx, stop := signal.NotifyContext(context.Background(), endings...)
	context.AfterFunc(ctx, stop) // a second signal ends the process at once
	os.Exit(cli.Main(ctx))
}
