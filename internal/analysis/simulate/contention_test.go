package simulate

import (
	"math"
	"testing"
	"time"

	"github.com/kubectlapf/kubectl-apf/internal/loadspec"
	"github.com/kubectlapf/kubectl-apf/internal/model"
	"github.com/kubectlapf/kubectl-apf/internal/model/modeltest"
)

func TestContentionThatArithmeticGives(t *testing.T) {
	const ms = time.Millisecond
	for _, test := range []struct {
		seats      int
		throughput float64
		victim     time.Duration
	}{
		// Each heavy request takes 20 ms of one core, of four. The victim takes 2 ms, and loses 16 ms at a load of one.
		{1, 50, 2*ms + 16*ms/16},
		{2, 100, 2*ms + 16*ms/4},
		{4, 200, 2*ms + 16*ms},
		{12, 200, 2*ms + 16*ms*3},
	} {
		heavy, victim := clientOf("heavy", "mine", 1, 20*ms), clientOf("victim", "mine", 1, 2*ms)
		heavy.Concurrency, heavy.Cores, victim.Rate = 30, 1, 10
		victim.Copies = []model.Identity{model.Authenticated("admin", "system:masters")}
		workload := &loadspec.Workload{Duration: 20 * time.Second, Clients: []loadspec.Client{heavy, victim}, Contention: &loadspec.Contention{Cores: 4, Delay: 16 * ms}}
		got, err := RunSteady(t.Context(), pinned(model.Newest, test.seats, modeltest.QueueLevel("mine", 5, 1, 1, 50)), workload, 10*time.Second)
		if err != nil {
			t.Fatal(err)
		}
		for what, pair := range map[string][2]float64{
			"throughput":       {got[0].ServedPerSecond, test.throughput},
			"seats":            {got[0].MeanSeats, float64(test.seats)},
			"queued":           {got[0].MeanQueued, float64(30 - test.seats)},
			"victim's latency": {got[1].LatencyP50.Value, test.victim.Seconds()},
		} {
			if math.Abs(pair[0]/pair[1]-1) > 0.01 {
				t.Errorf("%d seats: %s is %v, want %v", test.seats, what, pair[0], pair[1])
			}
		}
	}
}

func TestLatencyIsWaitAndService(t *testing.T) {
	config := pinned(model.Newest, 1, modeltest.QueueLevel("mine", 5, 1, 1, 50))
	for _, contention := range []*loadspec.Contention{nil, {Cores: 1}} {
		workload := &loadspec.Workload{Duration: time.Second, Clients: []loadspec.Client{burst(10, time.Second)}, Contention: contention}
		result, err := Run(t.Context(), config, workload, nil)
		if err != nil {
			t.Fatal(err)
		}
		if got := result.Clients[0].Latency; math.Abs(got.P50.Value-5) > 0.001 || math.Abs(got.P99.Value-10) > 0.001 {
			t.Errorf("with contention %v the latency is %v, want 5s and 10s", contention, got)
		}
	}
}

func TestSeatsAreCappedByTheLevel(t *testing.T) {
	// The cap is 15% of the level's seats, rounded up.
	for seats, want := range map[int]int{5: 1, 20: 3, 100: 10} {
		wide := burst(1, time.Second, func(c *loadspec.Client) { c.Seats = 10 })
		workload := &loadspec.Workload{Duration: time.Second, Clients: []loadspec.Client{wide}, CapSeats: true}
		result, err := Run(t.Context(), pinned(model.Newest, seats, modeltest.QueueLevel("mine", 5, 1, 1, 50)), workload, nil)
		if err != nil {
			t.Fatal(err)
		}
		if got := levelOf(result, "mine").PeakSeatsInUse; got != want || result.Clients[0].Seats != want {
			t.Errorf("in a level of %d seats it took %d and reports %d, want %d", seats, got, result.Clients[0].Seats, want)
		}
	}
}

func TestContentionIsChecked(t *testing.T) {
	for _, bad := range []loadspec.Contention{{}, {Cores: math.NaN()}, {Cores: 2, Delay: -1}, {Cores: 2, Spread: 1}} {
		if (&loadspec.Workload{Duration: time.Second, Contention: &bad}).Check() == nil {
			t.Errorf("%+v was accepted", bad)
		}
	}
}
