package tui

import (
	"errors"
	"slices"
	"strings"
	"testing"

	tea "github.com/charmbracelet/bubbletea"
)

func TestIsolateShowsAndSavesAManifest(t *testing.T) {
	files := map[string]string{"taken.yaml": "mine"}
	s := newScreen(t, Options{Save: func(path string, data []byte) error {
		if files[path] != "" {
			return errors.New(path + " exists already")
		}
		files[path] = string(data)
		return nil
	}}).hold(flood())

	// A tenth of workload-low's 245 seats is 24, which 10 of 255 shares give.
	s.wants(`suggest isolate`, `i isolate`).press("2").wants(`i isolate`).press("i")
	s.wants(`Caps ServiceAccount monitoring/prometheus at 24 seats`, `workload-low → isolate-monitoring-prometheus-`, `s save`)
	s.press("<").wants(`Caps ServiceAccount monitoring/prometheus at 22 seats`).press("y").wants(`kind: PriorityLevelConfiguration`).press("G").wants(`namespace: monitoring`)

	s.press("s").wants(`Save as: isolate-monitoring-prometheus-\w+\.yaml`).press("esc").lacks(`Save as`)
	s.press("s", "ctrl+u", "taken.yaml", "enter").wants(`Not saved: taken.yaml exists already`, `Save as`)
	s.press("ctrl+u", "quick fix.yaml", "enter").wants(`kubectl apply -f 'quick fix.yaml'`).lacks(`Save as`)
	if !strings.Contains(files["quick fix.yaml"], "nominalConcurrencyShares: 9\n") || s.quit {
		t.Errorf("saved %q", files)
	}
}

func TestIsolateIsWorkedOutBesideTheKeys(t *testing.T) {
	s := newScreen(t, Options{}).hold(flood())
	_, first := s.root.Update(tea.KeyMsg{Type: tea.KeyRunes, Runes: []rune("i")})
	s.press("<", "s").wants(`Working it out`, `no manifest to save`)
	s.run(first) // Its 24 seats are no longer what is asked for.
	s.wants(`at 22 seats`)
}

func TestIsolateSaysWhyItCannot(t *testing.T) {
	masters := requestsOf("admin", "list", "", 5, 0)
	for i := range masters {
		masters[i].Level, masters[i].Schema = "exempt", "exempt"
	}
	newScreen(t, Options{}).hold(masters).press("2", "i").wants(`Cannot isolate it: members of system:masters`)
	strangers := slices.Concat(requestsOf("a", "list", "", 1, 2), requestsOf("b", "list", "", 1, 2), requestsOf("c", "list", "", 1, 2))
	for i := range strangers {
		strangers[i].Level, strangers[i].Schema = "global-default", "global-default"
	}
	newScreen(t, Options{}).hold(strangers).press("2", "i").wants(`share no group`)
	newScreen(t, Options{}).hold(requestsOf(victim, "create", "shop", 40, 300)).wants(`is slow`).press("i").wants(`a cap may hurt`).
		press("2", "i").wants(`not shown to be the cause. A cap`)
	newScreen(t, Options{}).press("i").wants(`none to isolate`)
}

func TestSavingIsDoneBesideTheKeys(t *testing.T) {
	writes := 0
	s := newScreen(t, Options{Save: func(string, []byte) error { writes++; return nil }}).hold(flood()).press("i", "s")
	_, save := s.root.Update(tea.KeyMsg{Type: tea.KeyEnter})
	if writes != 0 {
		t.Fatal("Update wrote the file")
	}
	if s.run(save); writes != 1 {
		t.Errorf("the file was written %d times", writes)
	}
}
