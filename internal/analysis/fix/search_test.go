package fix_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/kubectlapf/kubectl-apf/internal/analysis/diagnose"
	"github.com/kubectlapf/kubectl-apf/internal/analysis/fit"
	"github.com/kubectlapf/kubectl-apf/internal/analysis/fix"
	"github.com/kubectlapf/kubectl-apf/internal/analysis/suggest"
	"github.com/kubectlapf/kubectl-apf/internal/analysis/usage"
	"github.com/kubectlapf/kubectl-apf/internal/loadspec"
	"github.com/kubectlapf/kubectl-apf/internal/model"
	"github.com/kubectlapf/kubectl-apf/internal/model/modeltest"
)

const (
	runner, scanner, shop = "system:serviceaccount:ci:runner", "system:serviceaccount:ci:scanner", "system:serviceaccount:shop:web"

	listPods   = "GET /api/v1/pods"
	getPod     = "GET /api/v1/namespaces/shop/pods/a"
	renewLease = "PUT /apis/coordination.k8s.io/v1/namespaces/shop/leases/a"
)

// scene is an incident on a server of 60 seats, whose shares come to 1, 2, 3, 4, 5, 7… seats.
type scene struct {
	fit.Model
	diagnose.Incident
}

func newScene(level string, objects model.Objects, contention *loadspec.Contention) *scene {
	s := &scene{}
	s.Config = model.NewConfig(objects, model.Newest, model.Concurrency{Seats: 60, Basis: model.BasisFlag})
	s.Workload = loadspec.Workload{Duration: 40 * time.Second, CapSeats: true, Contention: contention}
	s.Diagnosis = diagnose.Diagnosis{Kind: diagnose.KindUndersized, Level: &usage.Level{Name: level}}
	return s
}

// onFourCores is a server that four LISTs at once keep busy.
func onFourCores() *scene {
	return newScene("workload-low", model.Defaults(model.Newest), &loadspec.Contention{Cores: 4, Delay: 10 * time.Millisecond, Spread: 0.5})
}

func (s *scene) add(role fit.Role, user, request string, c loadspec.Client) *scene {
	c.Name, c.Copies, c.Request = user+" "+request, []model.Identity{model.Authenticated(user)}, *modeltest.Request(request)
	s.Workload.Clients, s.Clients = append(s.Workload.Clients, c), append(s.Clients, fit.Client{Name: c.Name, Role: role})
	return s
}

func (s *scene) flood(user string) *scene {
	flow := &usage.Flow{User: user, Level: "workload-low", TopRequest: modeltest.Request(listPods).Kind()}
	d := &s.Diagnosis
	if d.Kind, d.Culprits = diagnose.KindFlood, append(d.Culprits, diagnose.Culprit{Flow: flow}); d.Isolation == nil {
		d.Isolation = &diagnose.Isolation{User: user}
	}
	return s.add(fit.RoleCulprit, user, listPods, loadspec.Client{Concurrency: 80, ServiceTime: 100 * time.Millisecond, Cores: 1, Seats: 1, Retries: 10})
}

func (s *scene) victim(user, request string) *scene {
	return s.add(fit.RoleVictim, user, request, loadspec.Client{Rate: 5, ServiceTime: 5 * time.Millisecond})
}

func (s *scene) search(t *testing.T, goal fix.Goal) *fix.Result {
	t.Helper()
	r, err := fix.Search(t.Context(), &s.Model, []*diagnose.Incident{&s.Incident}, goal, nil)
	if err != nil {
		t.Fatal(err)
	}
	return r
}

func describe(r *fix.Result) string {
	parts := []string{string(r.Outcome)}
	if r.Best != nil {
		for _, s := range r.Best.Steps {
			parts = append(parts, strings.Join(strings.Fields(fmt.Sprint(s.Recipe, " ", model.ShortUser(s.Client.User), " ", s.Level, " ", s.Seats+s.Shares)), " "))
		}
	}
	return strings.Join(parts, ", ")
}

func want(t *testing.T, r *fix.Result, description string) {
	t.Helper()
	if got := describe(r); got != description {
		t.Errorf("got %q, want %q", got, description)
	}
}

func TestACapIsTheSmallestThatCostsTheCulpritNothing(t *testing.T) {
	r := onFourCores().flood(runner).victim(shop, getPod).search(t, fix.Goal{Target: 100 * time.Millisecond})
	want(t, r, "met, isolate ci/runner 4")
	if r.Best.Steps[0].Request == nil || len(r.Plan.Objects) != 2 {
		t.Errorf("want a level and one FlowSchema for only the LISTs, and got %d objects", len(r.Plan.Objects))
	}
	// Four cores serve forty LISTs a second, and a load of one adds 10 ms to 5.
	if served, latency := r.Best.Culprits[0].After.ServedPerSecond.Value, r.Best.Victims[0].After.LatencyP50.Value; served < 38 || served > 42 || latency < 0.013 || latency > 0.017 {
		t.Errorf("got %.1f LISTs a second and %.3f s", served, latency)
	}
	if r.Next == nil || r.Next.Steps[0].Seats == 4 {
		t.Errorf("the next best is %+v", r.Next)
	}
}

// With n seats the victim takes 5 ms + 10 ms × (n/4)²: 5.6, 7.5 and 10.6 ms. The margin leaves 35% of a target.
func TestATargetComesBeforeTheCulprit(t *testing.T) {
	s := onFourCores().flood(runner).victim(shop, getPod)
	want(t, s.search(t, fix.Goal{Target: 25 * time.Millisecond}), "met, isolate ci/runner 2")
	want(t, s.search(t, fix.Goal{Target: 7 * time.Millisecond}), "met, isolate ci/runner 1")
	want(t, s.search(t, fix.Goal{Target: time.Millisecond}), "missed, isolate ci/runner 1")
}

// Some forty LISTs at once add 100 ms. Four would leave 10 ms of that, which is over the margin's 9%, and three leave 5.6.
func TestTheDefaultGoalHasAMargin(t *testing.T) {
	want(t, onFourCores().flood(runner).victim(shop, getPod).search(t, fix.Goal{}), "met, isolate ci/runner 3")
}

// Here forty LISTs at once add some 30 ms. Four would seem to leave only 0.1 ms of that, but they leave no core free.
func TestAMildFloodMustLeaveACoreFree(t *testing.T) {
	s := onFourCores().flood(runner).victim(shop, getPod)
	s.Workload.Contention.Delay = 100 * time.Microsecond
	want(t, s.search(t, fix.Goal{}), "met, isolate ci/runner 3")
}

func TestTwoCulpritsAreBothCapped(t *testing.T) {
	// Two seats each make a load of one, and three each would add 15 ms.
	r := onFourCores().flood(runner).flood(scanner).victim(shop, getPod).search(t, fix.Goal{Target: 50 * time.Millisecond})
	want(t, r, "met, isolate ci/runner 2, isolate ci/scanner 2")
}

func TestALeaseAloneNeedsOneFlowSchema(t *testing.T) {
	s := newScene("workload-low", model.Defaults(model.Newest), nil).flood(runner).victim(runner, renewLease)
	s.Workload.Clients[0].Concurrency = 200
	r := s.search(t, fix.Goal{})
	if want(t, r, "met, protect ci/runner 0"); len(r.Plan.Objects) != 1 {
		t.Errorf("got %d objects", len(r.Plan.Objects))
	}
}

func TestProtectChoosesTheVictims(t *testing.T) {
	s := onFourCores().flood(runner).victim(shop, getPod).victim(scanner, getPod)
	if victims := s.search(t, fix.Goal{Protect: []string{"shop/web"}}).Best.Victims; len(victims) != 1 || victims[0].Name != shop {
		t.Errorf("got %+v", victims)
	}
	for name, says := range map[string]string{"nobody": "shop/web and ci/scanner", runner: "is the cause"} {
		_, err := fix.Search(t.Context(), &s.Model, []*diagnose.Incident{&s.Incident}, fix.Goal{Protect: []string{name}}, nil)
		if err == nil || !strings.Contains(err.Error(), says) {
			t.Errorf("%s: got %v", name, err)
		}
	}
}

// pinned has one seat that never grows, for twenty workers, which so take 2 s for a request of 100 ms.
func pinned() *scene {
	objects := model.Defaults(model.Newest)
	level := modeltest.QueueLevel("apps", 4, 16, 4, 50)
	level.Spec.Limited.BorrowingLimitPercent = new(int32(0))
	objects.Levels = append(objects.Levels, level)
	objects.Schemas = append(objects.Schemas, modeltest.Schema("apps", 8000, "apps", modeltest.Rule(model.GroupSubject("system:serviceaccounts:shop"))))
	s := newScene("apps", objects, nil)
	for i := range 4 {
		s.add(fit.RoleBystander, fmt.Sprint(shop, i), getPod, loadspec.Client{Concurrency: 5, ServiceTime: 100 * time.Millisecond})
	}
	return s
}

// To remove 91% of the delay takes 20 × 100 ms / 270 ms, or about seven seats.
func TestALevelThatIsTooSmallGetsShares(t *testing.T) {
	r := pinned().search(t, fix.Goal{})
	if r.Outcome != fix.Met || r.Best.Steps[0].Recipe != suggest.RecipeShares || r.Plan.After.Level("apps").Seats.Value.Nominal < 7 || r.Plan.After.Level("apps").Seats.Value.Nominal > 9 {
		t.Errorf("got %s, want shares for seven to nine seats", describe(r))
	}
	want(t, pinned().search(t, fix.Goal{Level: "workload-low"}), "nothing-helps")
}

// The nodes keep all 8 seats of system busy and cannot borrow, so any share that another level gains is their loss.
func TestSystemTrafficIsNeverSlowed(t *testing.T) {
	s := pinned()
	s.Workload.Duration = 20 * time.Second
	s.Config.Level("system").Spec.Limited.BorrowingLimitPercent = new(int32(0))
	s.Config = model.NewConfig(s.Config.Objects, s.Config.Version, s.Config.Concurrency)
	s.add(fit.RoleBystander, "system:node:a", getPod, loadspec.Client{Concurrency: 40, ServiceTime: 100 * time.Millisecond})
	r := s.search(t, fix.Goal{})
	if seats := r.Plan.After.Level("system").Seats.Value.Nominal; r.Outcome != fix.Missed || seats != 8 {
		t.Errorf("got %s, which leaves system %d seats", describe(r), seats)
	}
}

func TestNothingIsPredictedInDoubtOrWithoutAVictim(t *testing.T) {
	s := onFourCores().flood(runner)
	want(t, s.search(t, fix.Goal{}), "no-victim")
	s.victim(shop, getPod).Doubts = []fit.Doubt{{Kind: fit.TooShort}}
	want(t, s.search(t, fix.Goal{}), "doubtful")
}

// Three seats take 10.6 ms and four 15 ms. Both meet 25 ms without the margin, and four serve all that the cores can.
func TestTheNextBestIsTheGentlestThatMeetsATarget(t *testing.T) {
	r := onFourCores().flood(runner).victim(shop, getPod).search(t, fix.Goal{Target: 25 * time.Millisecond})
	if r.Next.Steps[0].Seats != 4 || !r.Next.IsGentlerThan(r.Best) || r.Next.HasMargin {
		t.Errorf("the next best is %+v", r.Next)
	}
}
