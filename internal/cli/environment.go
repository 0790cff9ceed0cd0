package cli

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"time"

	"github.com/spf13/cobra"

	"github.com/partita-dev/partita/internal/build"
	"github.com/partita-dev/partita/internal/engine"
	"github.com/partita-dev/partita/internal/fault"
	"github.com/partita-dev/partita/internal/project"
)

// environment returns what --env or PARTITA_ENV says, or "".
func (a *app) environment() string {
	if a.env != "" {
		return a.env
	}
	return os.Getenv("PARTITA_ENV")
}

// load returns the project in the environment that the command names.
func (a *app) load() (*project.Project, error) {
	p, err := a.loadProduction()
	name := a.environment()
	if err != nil || name == "" || name == project.ProductionName {
		return p, err
	}
	return p.InEnvironment(name)
}

// writing marks a command as one that writes.
func (a *app) writing(cmd *cobra.Command) *cobra.Command {
	run := cmd.RunE
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		a.writes = true
		return run(cmd, args)
	}
	return cmd
}

// prepareToWrite makes the environment of a command that writes, or refuses one that names none where that is required.
func (a *app) prepareToWrite(ctx context.Context, p *project.Project) error {
	if p.Environments.Required && a.environment() == "" {
		return fault.Usagef("this command writes, and the project requires it to say where").
			WithFix("add --env NAME for an environment, or --env production")
	}
	return engine.CreateEnvironment(ctx, p)
}

// refuseEnvironment is for a command that works only in production.
func (a *app) refuseEnvironment(doing string) error {
	if name := a.environment(); name != "" && name != project.ProductionName {
		return fault.Usagef("%s in production, but this command is in the environment %s", doing, name).WithFix("add --env production")
	}
	return nil
}

func (a *app) promoteCommand() *cobra.Command {
	req := &engine.Request{}
	var name string
	var jobs int
	const short = "Give production an environment's partitions, in place of building them"
	cmd := a.writing(a.ask("promote NAME [TARGET [SPEC]]", short, cobra.RangeArgs(1, 3), req,
		func(ctx context.Context, e *engine.Engine, req engine.Request) (err error) {
			options := build.Options{Command: shellLine(a.args), Found: a.findingTeller(e).tell}
			// Nothing goes to a worker.
			if options.Pool, err = poolFor(&project.Project{}, jobs); err != nil {
				return err
			}
			promoted, err := e.Promote(ctx, name, req, options)
			if promoted == nil {
				return err
			}
			err = cmp.Or(err, a.show(promoted, func() { a.printPromoted(promoted, req) }))
			if err == nil && promoted.Interrupted {
				return errUnmet
			}
			return err
		}))
	run := cmd.RunE
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if err := a.refuseEnvironment("promote works"); err != nil {
			return err
		}
		name = args[0]
		return run(cmd, args[1:])
	}
	cmd.ValidArgsFunction = cobra.NoFileCompletions
	cmd.Flags().IntVarP(&jobs, "jobs", "j", 0, "copy at most `N` tasks' partitions at once (default: one for each CPU)")
	cmd.Flags().BoolVar(&req.AllowLoss, "allow-loss", false, "overwrite named partitions although inputs that they read are gone")
	return withWhere(cmd, req)
}

func (a *app) printPromoted(p *engine.Promoted, req engine.Request) {
	a.table(append(rowsOfSets(p.Promoted, "promoted"), rowsOfSets(p.Build, "to build")...))
	if len(p.Promoted) == 0 {
		a.printf("nothing to promote\n")
	}
	if len(p.Build) > 0 {
		a.next("%s", a.again("build", req))
	}
}

// printForecast tells what promoting an environment would do.
func (a *app) printForecast(f *engine.Forecast) {
	if f == nil || len(f.Promote)+len(f.Build) == 0 {
		return
	}
	a.printf("\nif it were promoted now:\n")
	a.table(append(rowsOfSets(f.Promote, "promoted"), rowsOfSets(f.Build, "to build")...))
}

func (a *app) envCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "env", Short: "List environments, or remove one", Args: cobra.NoArgs}
	cmd.RunE = func(cmd *cobra.Command, _ []string) error { return cmd.Help() }
	cmd.AddCommand(
		&cobra.Command{Use: "list", Short: "Show each environment's size and age", Args: cobra.NoArgs, RunE: a.listEnvironments},
		&cobra.Command{
			Use: "remove NAME", Short: "Delete an environment, with all that it built", Args: cobra.ExactArgs(1), RunE: a.removeEnvironment,
		},
	)
	return cmd
}

func (a *app) listEnvironments(cmd *cobra.Command, _ []string) error {
	p, err := a.loadProduction()
	if err != nil {
		return err
	}
	list, err := engine.ListEnvironments(cmd.Context(), p, time.Now().Unix(), a.warn)
	if err != nil {
		return err
	}
	return a.show(map[string]any{"environments": list}, func() {
		var rows [][]string
		for _, env := range list {
			age := "never built"
			if !env.Built.IsZero() {
				age = "built " + length(time.Since(env.Built).Round(time.Second)) + " ago"
			}
			rows = append(rows,
				[]string{env.Name, plural(env.Partitions, "partition"), fmt.Sprintf("%.1f MB", float64(env.Bytes)/1e6), age})
		}
		a.table(rows)
		if len(list) == 0 {
			a.printf("there are no environments\n")
		}
	})
}

func (a *app) removeEnvironment(cmd *cobra.Command, args []string) error {
	p, err := a.loadProduction()
	if err == nil {
		err = engine.RemoveEnvironment(cmd.Context(), p, args[0])
	}
	if err != nil {
		return err
	}
	return a.show(map[string]string{"removed": args[0]}, func() { a.printf("removed %s\n", args[0]) })
}
