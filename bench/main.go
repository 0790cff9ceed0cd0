// Command bench times Partita beside its peers, and beside itself at other sizes. It checks
// each answer before it counts the time. Run it from the repository's root:
//
//	go run ./bench [-partita BINARY] [WORKLOAD…]
//
// It needs ninja, make, duckdb and GNU time on PATH, and Luigi in the Python that LUIGI_PYTHON names (default python3).
// The lake workloads need the Python that PARTITA_TEST_PYTHON names, with the packages of .ci/requirements.txt.
// The workload adbc needs psql, a URL in BENCH_POSTGRES, and the driver postgresql.
// The workload pipeline installs Dagster, SQLMesh and dbt with pip, and needs a PostgreSQL that createdb can reach.
// It exits 1 if a target is missed.
package main

import (
	"flag"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
)

// workload sets up the current folder, measures, prints, and reports whether its target was met.
type workload struct {
	name string
	run  func() bool
}

func main() {
	log.SetFlags(0)
	binary := flag.String("partita", "", "the binary to time (default: build one)")
	flag.Parse()
	root, err := os.MkdirTemp("", "partita-bench")
	check(err)
	if *binary == "" {
		*binary = filepath.Join(root, "partita")
		build := exec.Command("go", "build", "-o", *binary, "./cmd/partita")
		build.Stderr = os.Stderr
		check(build.Run())
	}
	path, err := filepath.Abs(*binary)
	check(err)
	check(os.Setenv("P", path))
	repository, err := os.Getwd()
	check(err)
	check(os.Setenv("REPOSITORY", repository))

	workloads := slices.Concat(peerWorkloads, scaleWorkloads, buildWorkloads, overheadWorkloads, fileWorkloads,
		lakeWorkloads, environmentWorkloads, adbcWorkloads, pipelineWorkloads)
	for _, name := range flag.Args() {
		if !slices.ContainsFunc(workloads, func(w workload) bool { return w.name == name }) {
			log.Fatalf("there is no workload %q", name)
		}
	}
	var missed []string
	for _, w := range workloads {
		if flag.NArg() > 0 && !slices.Contains(flag.Args(), w.name) {
			continue
		}
		dir := filepath.Join(root, w.name)
		check(os.Mkdir(dir, 0o777))
		check(os.Chdir(dir))
		fmt.Println(w.name)
		if !w.run() {
			missed = append(missed, w.name)
		}
		check(os.RemoveAll(dir))
	}
	check(os.RemoveAll(root))
	if missed != nil {
		log.Fatalf("missed: %v", missed)
	}
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}
