package expect

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"sync"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/kubectlapf/kubectl-apf/internal/explain"
	"github.com/kubectlapf/kubectl-apf/internal/model"
	"github.com/kubectlapf/kubectl-apf/internal/requestset"
	"github.com/kubectlapf/kubectl-apf/internal/testspec"
	"github.com/kubectlapf/kubectl-apf/internal/words"
)

// Options are what tests are held to.
type Options struct {
	Config *model.Config
	// Manifests place the objects that came from files.
	Manifests []model.ManifestObject
	// Types are known to exist. AllTypes is set if a cluster says that there are no others.
	Types    model.Types
	AllTypes bool
	// Usage is nil without evidence.
	Usage *Usage
	// Budget is by default that of the configuration.
	Budget *requestset.Budget
}

// Needs are what some tests need beside the configuration, each of which takes time to get.
type Needs struct{ Seats, Types, Usage bool }

// Validate refuses a request that is malformed, whatever the configuration.
func Validate(files []*testspec.File) (needs Needs, err error) {
	universal := model.UniversalTypes()
	for _, file := range files {
		for i := range file.Tests {
			test := &file.Tests[i]
			needs.Seats, needs.Usage = needs.Seats || test.Expect.BoundsSeats(), needs.Usage || test.Expect.Budgets != nil
			for _, traffic := range []*testspec.Traffic{&test.Traffic, test.Expect.SharesNoLevelWith} {
				if traffic == nil || traffic.Request == "" {
					continue
				}
				parsed, err := parseRequests(traffic.Request, universal)
				if err != nil {
					return needs, fmt.Errorf("%s:%d: test %q: request: %w", file.Name, traffic.RequestLine, test.Name, err)
				}
				needs.Types = needs.Types || slices.ContainsFunc(parsed.named, func(t namedType) bool { return !t.known })
			}
		}
	}
	return needs, nil
}

type checker struct {
	Options
	*prover
	inRules func() sets.Set[string]
	places  map[model.Ref]model.ManifestObject
}

func newChecker(o Options, clients []testspec.Client) *checker {
	c := &checker{
		Options: o, prover: newProver(o.Config, cmp.Or(o.Budget, requestset.BudgetFor(o.Config)), clients),
		inRules: sync.OnceValue(func() sets.Set[string] { return typesInRules(o.Config) }), places: map[model.Ref]model.ManifestObject{},
	}
	for _, object := range o.Manifests { // The last of a name is the one in force.
		c.places[object.Ref] = object
	}
	return c
}

// Run holds the configuration to each test.
func Run(files []*testspec.File, o Options) *Report {
	var clients []testspec.Client
	for _, file := range files {
		for i := range file.Tests {
			clients = append(clients, file.Tests[i].Client)
			if other := file.Tests[i].Expect.SharesNoLevelWith; other != nil {
				clients = append(clients, other.Client)
			}
		}
	}
	c, report := newChecker(o, clients), &Report{Tests: []Result{}, Warnings: []string{}}
	for _, file := range files {
		warned := sets.New[string]()
		for i := range file.Tests {
			r := c.check(file, &file.Tests[i])
			report.add(Result{Name: r.test.Name, Passed: r.failures == nil, Message: strings.Join(r.failures, "\n"), Example: r.example, File: file.Name, Line: r.test.Line})
			for _, warning := range r.warnings {
				if !warned.Has(warning) {
					warned.Insert(warning)
					report.Warnings = append(report.Warnings, fmt.Sprintf("%s:%d: %s", file.Name, r.test.Line, warning))
				}
			}
		}
	}
	return report
}

// run is the checking of one test.
type run struct {
	*checker
	file               *testspec.File
	test               *testspec.Test
	failures, warnings []string
	example            *Example
}

func (r *run) fail(format string, args ...any) {
	if message := fmt.Sprintf(format, args...); !slices.Contains(r.failures, message) {
		r.failures = append(r.failures, message)
	}
}

func (r *run) warn(format string, args ...any) {
	r.warnings = append(r.warnings, fmt.Sprintf(format, args...))
}

func (c *checker) check(file *testspec.File, test *testspec.Test) *run {
	r, e := &run{checker: c, file: file, test: test}, &test.Expect
	r.checkNames()
	switch {
	case e.Budgets != nil:
		r.checkBudgets()
	case test.Named():
		if traffic := r.routing(&test.Traffic); traffic != nil {
			r.checkRoutes(traffic)
		}
	case r.failures == nil:
		if fault := seatsFault(c.Config.Level(e.PriorityLevel), e); fault != "" {
			r.fail("%s", fault)
		}
	}
	return r
}

// checkNames fails a test that names an object which does not exist, since it could hold for that reason alone.
func (r *run) checkNames() {
	e := &r.test.Expect
	for _, name := range append([]string{e.PriorityLevel}, e.NotPriorityLevels...) {
		if name != "" && r.Config.Level(name) == nil {
			r.fail("There is no priority level %q.%s", name, nearestHint(name, model.Names(r.Config.Levels)))
		}
	}
	switch schema := r.Config.Schema(e.FlowSchema); {
	case e.FlowSchema == "":
	case schema == nil:
		r.fail("There is no FlowSchema %q.%s", e.FlowSchema, nearestHint(e.FlowSchema, model.Names(r.Config.Schemas)))
	case schema.Dangling():
		r.fail("The server skips FlowSchema %s, since its level %s does not exist.", schema.Name, schema.LevelName())
	}
}

// routing fails the test, and gives nil, if the traffic is not something that APF sees.
func (r *run) routing(spec *testspec.Traffic) *routing {
	earlier := len(r.failures)
	requests, err := parseRequests(spec.Request, r.Types)
	if err != nil {
		r.fail("The request cannot be read: %v.", err)
		return nil
	}
	for _, named := range slices.CompactFunc(requests.named, func(a, b namedType) bool { return a.FullName() == b.FullName() }) {
		r.checkType(named)
	}
	r.warnings = append(r.warnings, requests.warnings...)
	if id, err := explain.ParseIdentity(spec.User); err == nil && id.User != spec.User && model.ShortUser(id.User) == spec.User {
		r.warn("%s is an ordinary user's name. The ServiceAccount is %s", spec.User, id.User)
	}
	switch traffic := r.route(spec.Client, requests); {
	case len(r.failures) > earlier:
	case len(traffic.members) == 0:
		r.fail("The exceptions leave nobody in %s.", spec.Client)
	case len(traffic.candidates) == 0 && traffic.complete():
		r.fail("APF sees no request such as %q, so no level takes it.", spec.Request)
	default:
		return traffic
	}
	return nil
}

const undecided = "Undecided: the FlowSchemas are too many or too intricate to prove this. Test fewer requests or clients at once."

func (r *run) checkRoutes(traffic *routing) {
	e := &r.test.Expect
	// forbid fails the test if any request goes to such a FlowSchema.
	forbid := func(wrong func(*model.Schema) bool, why func(*model.Schema) string) {
		if w, decided := traffic.find(wrong); w != nil {
			r.failWith(w, why(w.schema))
		} else if !decided {
			r.fail(undecided)
		}
	}
	if e.PriorityLevel != "" {
		forbid(func(s *model.Schema) bool { return s.LevelName() != e.PriorityLevel },
			func(*model.Schema) string { return "Expected level " + e.PriorityLevel + "." })
	}
	if e.FlowSchema != "" {
		forbid(func(s *model.Schema) bool { return s.Name != e.FlowSchema },
			func(*model.Schema) string { return "Expected FlowSchema " + e.FlowSchema + "." })
	}
	if e.NotPriorityLevels != nil {
		forbid(func(s *model.Schema) bool { return slices.Contains(e.NotPriorityLevels, s.LevelName()) },
			func(s *model.Schema) string { return "Expected any level but " + s.LevelName() + "." })
	}
	if e.BoundsSeats() {
		fault := func(s *model.Schema) string { return seatsFault(s.Level, e) }
		forbid(func(s *model.Schema) bool { return fault(s) != "" }, fault)
	}
	if e.SharesNoLevelWith != nil {
		if other := r.routing(e.SharesNoLevelWith); other != nil {
			r.checkApart(traffic, other)
		}
	}
}

// seatsFault is empty if the level's seats are as expected.
func seatsFault(level *model.Level, e *testspec.Expect) string {
	switch seats, exempt := level.Seats.Value.Nominal, level.Type() == model.TypeExempt; {
	case exempt && e.MaxSeats.Known:
		return fmt.Sprintf("Expected at most %s, and level %s has no limit.", words.Count(e.MaxSeats.Value, "seat"), level.Name)
	case exempt:
	case e.MinSeats.Known && seats < e.MinSeats.Value:
		return fmt.Sprintf("Expected at least %s, and level %s has %d.", words.Count(e.MinSeats.Value, "seat"), level.Name, seats)
	case e.MaxSeats.Known && seats > e.MaxSeats.Value:
		return fmt.Sprintf("Expected at most %s, and level %s has %d.", words.Count(e.MaxSeats.Value, "seat"), level.Name, seats)
	}
	return ""
}

func (r *run) checkApart(ours, theirs *routing) {
	decided, unchecked := ours.complete() && theirs.complete(), sets.New[*model.Level]()
	for _, schema := range theirs.candidates {
		unchecked.Insert(schema.Level)
	}
	for _, schema := range ours.candidates {
		if !unchecked.Has(schema.Level) {
			continue
		}
		unchecked.Delete(schema.Level)
		inLevel := func(s *model.Schema) bool { return s.Level == schema.Level }
		our, ourDecided := ours.find(inLevel)
		their, theirDecided := theirs.find(inLevel)
		if our != nil && their != nil {
			r.failWith(our, fmt.Sprintf("Expected no level in common with %s, but %s.", r.test.Expect.SharesNoLevelWith.Client, r.exampleOf(their)))
			return
		}
		decided = decided && (our == nil && ourDecided || their == nil && theirDecided)
	}
	if !decided {
		r.fail(undecided)
	}
}

func (r *run) failWith(w *witness, why string) {
	example := r.exampleOf(w)
	r.fail("%s. %s", example, why)
	r.example = cmp.Or(r.example, example)
}

func (c *checker) exampleOf(w *witness) *Example {
	place := c.places[w.schema.Ref()]
	return &Example{
		Identity: w.id, Example: w.request.Example(), Request: w.request.String(), FlowSchema: w.schema.Name, PriorityLevel: w.schema.LevelName(),
		File: model.Maybe[string]{Value: place.File, Known: place.File != ""}, Line: model.Maybe[int]{Value: place.Line, Known: place.Line > 0},
	}
}
