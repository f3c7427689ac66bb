//go:build e2e

package e2e

import (
	"fmt"
	"maps"
	"math"
	"slices"
	"testing"

	"github.com/kubectlapf/kubectl-apf/test/lab"
)

func TestLevelsEqualAFreshServer(t *testing.T) {
	onSharedServers(t, func(t *testing.T, server *lab.Server) {
		wantLevels(t, server, report[levelsReport](t, plugin(t, server), "levels"), totalConcurrency)

		got := report[levelsReport](t, local(t, server), "levels", fmt.Sprint("--server-concurrency=", totalConcurrency))
		equal(t, "--local: serverConcurrency", got.ServerConcurrency, totalConcurrency)
		wantLevels(t, server, got, totalConcurrency)
	})
}

// wantSeats compares seats with the server's gauges.
func wantSeats(t *testing.T, server *lab.Server, levels map[string]seats) {
	t.Helper()
	metrics, err := server.Metrics(t.Context())
	must(t, err)
	nominal, lower, upper := metrics.NominalSeats(), metrics.ByLevel("lower_limit_seats"), metrics.ByLevel("upper_limit_seats")
	gauge := func(values map[string]float64, level string) *int {
		if value, ok := values[level]; ok {
			return new(int(value))
		}
		return nil
	}

	equal(t, "levels", slices.Sorted(maps.Keys(levels)), levelNames(t, server))
	for name, seats := range levels {
		// Before 1.28 exempt has no gauges, and so its seats must be null.
		equal(t, name+": nominalSeats", seats.NominalSeats, gauge(nominal, name))
		if server.Release.AtLeast(26) {
			equal(t, name+": lowerSeats", seats.LowerSeats, gauge(lower, name))
			equal(t, name+": upperSeats", seats.UpperSeats, gauge(upper, name))
			continue
		}
		// With no borrowing, the limit is fixed at nominal.
		equal(t, name+": lowerSeats", seats.LowerSeats, gauge(nominal, name))
		equal(t, name+": upperSeats", seats.UpperSeats, gauge(nominal, name))
	}
}

// wantLevels compares a report with the server.
func wantLevels(t *testing.T, server *lab.Server, got levelsReport, total int) {
	t.Helper()
	wantSeats(t, server, got.byName())
	if server.Release.AtLeast(26) {
		equal(t, "serverConcurrency", got.ServerConcurrency, total)
	} else {
		// These servers do not tell their total: any that gives their seats will do.
		equal(t, fmt.Sprint("the seats of serverConcurrency ", got.ServerConcurrency),
			divide(t, server, got.ServerConcurrency), divide(t, server, total))
	}
}

// divide shares out total seats among the server's limited levels.
func divide(t *testing.T, server *lab.Server, total int) map[string]float64 {
	t.Helper()
	_, levels, err := server.Config(t.Context())
	must(t, err)
	seats, sum := map[string]float64{}, 0.0
	for _, level := range levels {
		if limited := level.Spec.Limited; limited != nil {
			seats[level.Name] = float64(*limited.NominalConcurrencyShares)
			sum += seats[level.Name]
		}
	}
	for name, shares := range seats {
		seats[name] = math.Ceil(float64(total) * shares / sum)
	}
	return seats
}

// levelNames returns the names of the server's levels, sorted.
func levelNames(t *testing.T, server *lab.Server) []string {
	t.Helper()
	_, levels, err := server.Config(t.Context())
	must(t, err)
	var names []string
	for _, level := range levels {
		names = append(names, level.Name)
	}
	slices.Sort(names)
	return names
}
