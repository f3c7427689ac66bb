package render

import (
	"log/slog"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/kubectlapf/kubectl-apf/internal/analysis/monitoring"
	"github.com/kubectlapf/kubectl-apf/internal/observed"
)

// firstAnswerWithin is how long a new server may be silent before that is logged.
const firstAnswerWithin = 10 * time.Second

// MonitorLog logs each change in what a monitor sees and records, once.
type MonitorLog struct {
	*slog.Logger
	servers      map[string]*loggedServer
	notRecording bool
}

// loggedServer is what has been said of a server.
type loggedServer struct {
	since       time.Time
	seen, blind bool
	// causes are those given since it went blind, and missing the parts that it withholds while it is seen.
	causes  []observed.Cause
	missing map[observed.Part]bool
}

// Update takes the status about once a second.
func (l *MonitorLog) Update(now time.Time, s monitoring.Status) {
	servers := map[string]*loggedServer{}
	for _, server := range s.Servers {
		said := l.servers[server.Name]
		if said == nil {
			said = &loggedServer{since: now, missing: map[observed.Part]bool{}}
		}
		if servers[server.Name] = said; server.Seen {
			said.sees(l.With("apiserver", server.Name), server.Problems)
		} else {
			said.isBlind(l.With("apiserver", server.Name), server.Problems, now)
		}
	}
	l.servers = servers

	failure := s.Recording.Value.Failure
	if failure != nil && !l.notRecording {
		l.Error("not recording; the monitoring goes on", "why", sentences(failure.Error()))
	} else if failure == nil && l.notRecording {
		l.Info("recording again")
	}
	l.notRecording = failure != nil
}

func (s *loggedServer) sees(log *slog.Logger, problems []observed.Problem) {
	if s.blind {
		log.Info("sees the apiserver again")
	} else if !s.seen {
		log.Info("sees the apiserver")
	}
	s.seen, s.blind, s.causes = true, false, nil
	for _, p := range problems {
		// Other failures pass, or are left from an outage until the part is next read.
		if p.Cause.Lasting() && !s.missing[p.Part] {
			s.missing[p.Part] = true
			log.Warn(p.Part.Unknown(), "why", sentences(p.Unquoted()))
		}
	}
	for _, part := range slices.Sorted(maps.Keys(s.missing)) {
		if !slices.ContainsFunc(problems, func(p observed.Problem) bool { return p.Part == part }) {
			delete(s.missing, part)
			log.Info("reads the " + string(part) + " again")
		}
	}
}

func (s *loggedServer) isBlind(log *slog.Logger, problems []observed.Problem, now time.Time) {
	const message = "cannot see the apiserver; open incidents stay open"
	// A part that was being withheld all along is not why.
	at := slices.IndexFunc(problems, func(p observed.Problem) bool { return !p.Cause.Lasting() || !s.missing[p.Part] })
	switch starting := !s.seen && now.Sub(s.since) < firstAnswerWithin; {
	case at >= 0 && !slices.Contains(s.causes, problems[at].Cause) && (!starting || problems[at].Part == observed.PartLevels):
		s.blind, s.causes = true, append(s.causes, problems[at].Cause)
		log.Warn(message, "why", sentences(problems[at].Unquoted()))
	case !s.blind && !starting:
		s.blind = true
		log.Warn(message, "why", "it has not answered the polls for its queues")
	}
}

// sentences puts a cause and its next step on one line.
func sentences(text string) string {
	return strings.Join(strings.Fields(strings.NewReplacer(":\n", ": ", "\\\n", "", "\n ", " ", "\n", ". ").Replace(text)), " ")
}
