package drill

import (
	"strings"
	"testing"
)

func TestProve(t *testing.T) {
	measured := func(median, throughput float64, failed int) Measurement {
		return Measurement{Victims: map[string]Latency{"ana": {Requests: 10, Failed: failed, P50: median}}, Throughput: throughput}
	}
	ana := func(seconds float64) map[string]float64 { return map[string]float64{"ana": seconds} }
	// The incident adds 400 ms, so a fix may leave 100 ms of them.
	trial := Trial{Calm: measured(0.010, 0, 0), Incident: measured(0.410, 90, 0)}
	for _, c := range []struct {
		after     Measurement
		predicted map[string]float64
		want      string
	}{
		{measured(0.109, 31, 0), ana(0.055), ""},
		{measured(0.109, 31, 0), ana(0.217), ""},
		{measured(0.004, 90, 0), ana(0.018), ""},
		{measured(0.114, 90, 0), ana(0.114), "removed only 74% of the added latency"},
		{measured(0.010, 27, 0), ana(0.010), "left the culprit only 30% of its throughput"},
		{measured(0.100, 90, 0), ana(0.049), "predicted 49.0 ms, and measured 100.0 ms"},
		{measured(0.004, 90, 0), ana(0.020), "predicted 20.0 ms, and measured 4.0 ms"},
		{measured(0.010, 90, 0), nil, "no prediction"},
		{measured(0.010, 90, 5), ana(0.010), "5 of the victim's 10 requests failed"},
	} {
		if got := strings.Join(trial.Prove(c.after, c.predicted)[0].Misses, "; "); got != c.want {
			t.Errorf("%+v with the prediction %v: got %q, want %q", c.after, c.predicted, got, c.want)
		}
	}
}
