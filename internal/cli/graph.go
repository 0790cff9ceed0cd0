package cli

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/partita-dev/partita/internal/fault"
	"github.com/partita-dev/partita/internal/graph"
	"github.com/partita-dev/partita/internal/project"
)

type graphNode struct {
	Name       string      `json:"name"`
	Kind       string      `json:"kind"`
	Dimensions string      `json:"dimensions"`
	MadeBy     string      `json:"made_by,omitempty"`
	Inputs     []graphEdge `json:"inputs"`
}

type graphEdge struct {
	Name    string `json:"name"`
	Dataset string `json:"dataset"`
	Rule    string `json:"rule"`
}

func (a *app) graphCommand() *cobra.Command {
	var format string
	printers := map[string]func([]graphNode){"text": a.printGraph, "mermaid": a.printMermaid, "dot": a.printDOT}
	cmd := &cobra.Command{
		Use: "graph [TARGET]", Short: "Draw the datasets, or some and all that they read",
		Args: cobra.MaximumNArgs(1), ValidArgsFunction: a.completeTarget,
		RunE: func(_ *cobra.Command, args []string) error {
			printer := printers[strings.ToLower(format)]
			if printer == nil {
				return fault.Usagef("unknown format %q", format).WithFix("use text, mermaid or dot")
			}
			p, err := a.load()
			if err != nil {
				return err
			}
			var only []string
			if len(args) > 0 {
				if only, err = p.Select(args[0]); err != nil {
					return err
				}
			}
			g, err := p.Model.Bind(graph.Binding{Only: only})
			if err != nil {
				return err
			}
			nodes := describeGraph(p, g)
			return a.show(map[string]any{"datasets": nodes}, func() { printer(nodes) })
		},
	}
	cmd.Flags().StringVar(&format, "format", "text", "text, mermaid or dot")
	return cmd
}

func describeGraph(p *project.Project, g *graph.Graph) []graphNode {
	nodes := make([]graphNode, len(g.Datasets))
	for i, d := range g.Datasets {
		node := graphNode{Name: d.Name, Kind: "source", Dimensions: d.Dimensions(), MadeBy: d.MadeBy, Inputs: []graphEdge{}}
		switch job := p.Datasets[d.Name].Job; {
		case d.Composite():
			node.Kind = "composite"
		case job != nil && job.SQL != "":
			node.Kind = "sql"
		case job != nil:
			node.Kind = "run"
		}
		for _, e := range d.Edges {
			node.Inputs = append(node.Inputs, graphEdge{e.Alias, e.Dataset, e.Rule()})
		}
		nodes[i] = node
	}
	return nodes
}

func (a *app) printGraph(nodes []graphNode) {
	var rows [][]string
	for _, node := range nodes {
		if node.MadeBy != "" {
			rows = append(rows, []string{node.Name, "made by " + node.MadeBy + ", " + node.Dimensions})
			continue
		}
		rows = append(rows, []string{node.Name, node.Kind + ", " + node.Dimensions})
		for _, e := range node.Inputs {
			name := e.Dataset
			if e.Name != e.Dataset {
				name += " as " + e.Name
			}
			rows = append(rows, []string{"  ← " + name, e.Rule})
		}
	}
	a.table(rows)
}

func (a *app) printMermaid(nodes []graphNode) {
	escape := strings.NewReplacer("#", "#35;", `"`, "#quot;", "<", "#lt;", ">", "#gt;", "\n", " ").Replace
	ids := map[string]string{}
	a.printf("flowchart LR\n")
	for i, node := range nodes {
		ids[node.Name] = fmt.Sprint("n", i)
	}
	for _, node := range nodes {
		a.printf("  %s[\"%s<br>%s\"]\n", ids[node.Name], node.Name, escape(node.Dimensions))
		for _, e := range node.Inputs {
			label := ""
			if e.Rule != "" {
				label = `|"` + escape(e.Rule) + `"|`
			}
			a.printf("  %s -->%s %s\n", ids[e.Dataset], label, ids[node.Name])
		}
	}
}

func (a *app) printDOT(nodes []graphNode) {
	a.printf("digraph partita {\n  rankdir=LR;\n")
	for _, node := range nodes {
		shape := "box"
		if slices.Contains([]string{"source", "composite"}, node.Kind) {
			shape = "cylinder"
		}
		a.printf("  %q [shape=%s, label=%s];\n", node.Name, shape, strconv.Quote(node.Name+"\n"+node.Dimensions))
		for _, e := range node.Inputs {
			a.printf("  %q -> %q [label=%q];\n", e.Dataset, node.Name, e.Rule)
		}
	}
	a.printf("}\n")
}
