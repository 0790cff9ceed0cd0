package cli

import (
	"context"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/partita-dev/partita/examples"
	"github.com/partita-dev/partita/internal/calendar"
	"github.com/partita-dev/partita/internal/fault"
	"github.com/partita-dev/partita/internal/scaffold"
)

func (a *app) initCommand() *cobra.Command {
	var from, example string
	cmd := &cobra.Command{
		Use: "init", Short: "Start a project: a small one, an example, or one that describes your data", Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			now, err := a.now(calendar.UTC)
			var files []string
			switch {
			case err != nil:
			case from != "" && example != "":
				err = fault.Usagef("--from and --example each start a project").WithFix("pass one of them")
			case from != "":
				return a.initFrom(cmd.Context(), from)
			case example != "":
				files, err = scaffold.Example(a.dir, example)
			default:
				files, err = scaffold.Starter(a.dir, time.Unix(now, 0).UTC())
			}
			if err != nil {
				return err
			}
			return a.show(map[string]any{"files": files}, func() {
				a.printf("wrote %s\n", strings.Join(files, ", "))
				if example == "optimus" {
					a.next("read README.md, which imports this Optimus project")
				} else {
					a.next("%s", a.command("build"))
				}
			})
		},
	}
	cmd.Flags().StringVar(&from, "from", "", "describe the data in this `DIR` or file")
	cmd.Flags().StringVar(&example, "example", "", "unpack an example: "+strings.Join(examples.Names, ", "))
	return cmd
}

func (a *app) initFrom(ctx context.Context, data string) error {
	survey, err := scaffold.From(ctx, a.dir, a.resolve(data))
	if err != nil {
		return err
	}
	return a.show(survey, func() {
		var rows [][]string
		for _, found := range survey.Datasets {
			dimensions := strings.Trim(strings.Join(append([]string{found.Grain}, found.Keys...), " × "), " ×")
			periods := strings.Trim(found.First+"/"+found.Last, "/")
			rows = append(rows, []string{found.Name, dimensions, periods, found.Location, describeFit(found)})
		}
		a.table(rows)
		for _, found := range survey.Datasets {
			for _, doubt := range found.Doubts {
				a.printf("unsure: %s: %s\n", found.Name, printable(doubt))
			}
		}
		for _, note := range survey.Notes {
			a.printf("note: %s\n", printable(note))
		}
		a.printf("wrote partita.yaml\n")
		a.next("%s", a.command("status"))
	})
}

// describeFit says how much a dataset explains, and what it will call missing.
func describeFit(found scaffold.Found) string {
	text := plural(int64(found.Files), "file")
	if found.Days != "" {
		text += ", on days " + found.Days
	}
	if found.Gaps > 0 {
		text += ", " + plural(found.Gaps, "gap")
	}
	return text
}
