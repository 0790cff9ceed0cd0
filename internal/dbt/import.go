package dbt

import (
	"cmp"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/partita-dev/partita/internal/calendar"
	"github.com/partita-dev/partita/internal/fault"
	"github.com/partita-dev/partita/internal/project"
	"github.com/partita-dev/partita/internal/scaffold"
)

// Options are the choices of whoever imports.
type Options struct {
	// Connection is the name to give the connection.
	Connection string
	// Target is the profile's target, if not its default.
	Target string
}

type importer struct {
	*manifest
	settings settings
	// root is the new project's folder, and folder leads from there to dbt's.
	root, folder   string
	target         string
	connection     connection
	connectionName string

	// nodes are those that become datasets, in order.
	nodes   []*node
	readsOf map[*node][]read
	// periods has the microbatch models, and the sources that they read in step.
	periods map[*node]periods
	names   map[*node]string
	// wholeNames has the sources that are read whole, which take a dataset without time.
	// For a microbatch model, it has the alias of an input that is all of it.
	wholeNames map[*node]string
	// tableNames has, for a microbatch model, the alias of an input that only waits for its table to exist.
	tableNames map[*node]string
	// projectName is that of the dataset which stands for the project's settings, and overridesName that of its input.
	projectName, overridesName string

	retentions  map[*node]retention
	guardStarts map[guard]time.Time
	guardNames  map[guard]string

	report *Report
	said   map[string]int
}

// Import writes into dir a project that runs the dbt project in from. After an error, nothing has been written.
func Import(dir, from string, options Options) (*Report, error) {
	if err := scaffold.RefuseExisting(dir); err != nil {
		return nil, err
	}
	im, err := newImporter(dir, from)
	if err != nil {
		return nil, err
	}
	im.connectionName = cmp.Or(options.Connection, "warehouse")
	im.connect(options.Target)
	if err := im.survey(); err != nil {
		return nil, err
	}
	im.chooseNames()
	text, err := im.projectFile()
	if err != nil {
		return nil, err
	}
	im.notePurges()
	im.reportLeftOut()
	if _, err := scaffold.Write(dir, map[string][]byte{project.FileName: []byte(text)}); err != nil {
		return nil, err
	}
	return im.report, nil
}

func newImporter(dir, from string) (*importer, error) {
	s, err := readSettings(from)
	if err != nil {
		return nil, err
	}
	m, err := readManifest(filepath.Join(s.targetFolder(), manifestFile))
	if err != nil {
		return nil, err
	}
	root, err := filepath.Abs(dir)
	if err != nil {
		return nil, err
	}
	folder, err := filepath.Abs(from)
	if err == nil {
		folder, err = filepath.Rel(root, folder)
	}
	return &importer{
		manifest: m, settings: s, root: root, folder: folder,
		readsOf: map[*node][]read{}, periods: map[*node]periods{}, names: map[*node]string{}, wholeNames: map[*node]string{},
		tableNames: map[*node]string{}, retentions: map[*node]retention{}, guardStarts: map[guard]time.Time{}, guardNames: map[guard]string{},
		report: &Report{Datasets: []string{}, Notes: []Remark{}, LeftOut: []Remark{}}, said: map[string]int{},
	}, err
}

// batchSize is a grain, with the layout of its ids and its unit in a duration.
type batchSize struct {
	name, layout, unit string
	mostHours          int64
}

// grains begins with the finest.
var grains = []batchSize{
	{"hour", "2006-01-02-15", "h", 1}, {"day", "2006-01-02", "d", 24}, {"month", "2006-01", "mo", 31 * 24}, {"year", "2006", "y", 366 * 24},
}

// dayGrain is a place in grains.
const dayGrain = 1

// periods is a place in grains, and the start of the first period.
type periods struct {
	grain int
	start time.Time
}

func periodsOf(n *node) (periods, error) {
	grain := slices.IndexFunc(grains, func(g batchSize) bool { return g.name == text(n.Config.BatchSize) })
	if grain < 0 || n.eventTime() == "" {
		return periods{}, fault.Usagef("the microbatch model %s lacks an event_time or a known batch_size", n.Name).At(n.File).
			WithFix(parseFix)
	}
	// Like dbt, this keeps the fields that the grain has, and takes them for UTC whatever their offset.
	layout := grains[grain].layout
	begin := strings.NewReplacer("T", "-", " ", "-").Replace(text(n.Config.Begin)) + "-00"
	start, err := time.Parse(layout, begin[:min(len(begin), len(layout))])
	if err != nil {
		return periods{}, fault.Usagef("the begin of the microbatch model %s is not a time", n.Name).At(n.File).WithFix(parseFix)
	}
	return periods{grain, start}, nil
}

// survey finds what each node reads, and parts each source as finely and as early as its readers need.
func (im *importer) survey() error {
	isRead := map[*node]bool{}
	for _, n := range im.sortedNodes() {
		k := im.kindOf(n)
		if k == leftOut || k == source || n.isAlias && !im.isNamed(n) {
			continue
		}
		if k == microbatch {
			own, err := periodsOf(n)
			if err != nil {
				return err
			}
			im.periods[n], im.wholeNames[n] = own, ""
			for _, g := range im.guardsOf(n) {
				if start, known := im.guardStarts[g]; !known || own.start.Before(start) {
					im.guardStarts[g] = own.start
				}
			}
		}
		im.nodes, im.readsOf[n] = append(im.nodes, n), im.reads(n)
		for _, r := range im.readsOf[n] {
			if im.kindOf(r.node) != source {
				continue
			}
			isRead[r.node] = true
			if r.inStep {
				im.cover(r.node, im.periods[n])
			} else if k.holdsRows() {
				im.wholeNames[r.node] = ""
			}
		}
	}
	if len(im.nodes) == 0 {
		return fault.Usagef("the dbt project has no enabled model, seed or snapshot, so nothing was written")
	}
	sources := slices.SortedFunc(maps.Keys(isRead), byID)
	for _, n := range sources {
		if err := im.settle(n); err != nil {
			return err
		}
	}
	im.nodes = append(sources, im.nodes...)
	return nil
}

// isNamed reports whether anything that is imported names a node.
func (im *importer) isNamed(n *node) bool {
	for _, reader := range im.Nodes {
		if im.kindOf(reader) != leftOut && slices.Contains(reader.DependsOn.Nodes, n.ID) {
			return true
		}
	}
	return false
}

// settle completes what is known of a source, once all its readers are.
func (im *importer) settle(source *node) error {
	kept, err := retentionOf(source)
	if err != nil {
		return err
	}
	im.retentions[source] = kept
	own, parted := im.periods[source]
	if !parted {
		im.wholeNames[source] = ""
		return nil
	}
	if kept.isLimited() {
		own.grain = min(own.grain, dayGrain)
	}
	// A period that is emptied has expired unless an earlier one has rows, so the year before is watched too.
	isSeen := im.connection.tableOf(source) != ""
	if isSeen && !kept.isForever && own.start.Year() > calendar.FirstYear {
		own.start = own.start.AddDate(-1, 0, 0)
	}
	im.periods[source] = own
	return nil
}

func (im *importer) cover(source *node, reader periods) {
	own, parted := im.periods[source]
	if !parted {
		own = reader
	}
	own.grain = min(own.grain, reader.grain)
	if reader.start.Before(own.start) {
		own.start = reader.start
	}
	im.periods[source] = own
}
