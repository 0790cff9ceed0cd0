package cli

import (
	"runtime"
	"slices"

	"github.com/spf13/cobra"

	"github.com/partita-dev/partita/internal/cluster"
	"github.com/partita-dev/partita/internal/fault"
)

func (a *app) workerCommand() *cobra.Command {
	options := cluster.WorkerOptions{Load: a.loadProduction, Report: a.tell}
	cmd := &cobra.Command{
		Use:   "worker",
		Short: "Run the tasks that build and serve send through Temporal",
		Long: "Run the tasks that build and serve send through Temporal, until interrupted.\n\n" +
			"Start it in a copy of the project that has `executor:` and reaches the same storage. It needs no access\n" +
			"to the ledger, and reads the project again when its files change.",
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			switch {
			case options.Slots < 0 || options.Slots > maxSlots:
				return fault.Usagef("-j %d is out of range", options.Slots).WithFix("use 1 to %d", maxSlots)
			case slices.Contains(options.Queues, ""):
				return fault.Usagef("--queue has an empty name").WithFix("name a queue, or leave the flag out for the executor's")
			case options.Slots == 0:
				options.Slots = runtime.GOMAXPROCS(0)
			}
			return cluster.Work(cmd.Context(), options)
		},
	}
	flags := cmd.Flags()
	flags.IntVarP(&options.Slots, "jobs", "j", 0, "run at most `N` tasks at once (default: one for each CPU)")
	flags.StringSliceVar(&options.Queues, "queue", nil, "take tasks from these `QUEUES` (default: the executor's)")
	return cmd
}
