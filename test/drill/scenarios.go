package drill

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// The kinds of diagnosis, as the plugin's JSON has them.
const (
	kindFlood      = "flood"
	kindWideLists  = "wide-lists"
	kindCrowd      = "crowd"
	kindSlow       = "slow"
	kindContained  = "contained"
	kindExempt     = "exempt-pressure"
	kindUndersized = "undersized"
	kindHealthy    = "healthy"
	kindBusy       = "busy"
)

// The default levels of each kind of user.
const (
	accountLevel = "workload-low"
	peopleLevel  = "global-default"
	nodeLevel    = "system"
	exemptLevel  = "exempt"
)

// Scenario is a kind of incident. A seed chooses its sizes, names and rates.
type Scenario struct {
	Name string
	// Legacy is set if it can be staged before seat borrowing, on lab.Legacy.
	Legacy bool
	plan   func(*setup) Plan
}

// Scenarios are all that there are.
var Scenarios = []Scenario{
	{"flood", true, flood},
	{"crowd", true, crowd},
	{"webhook", false, slowWebhook},
	{"contained", false, contained},
	{"write-flood", false, writeFlood},
	{"request-crowd", false, requestCrowd},
	{"undersized", false, undersized},
	{"healthy", false, healthy},
	{"two-causes", false, twoCauses},
	{"daemonset", false, daemonSet},
	{"changing", false, changing},
	{"nodes", false, nodes},
	{"exempt", false, exempt},
}

// steady is a client that reads one ConfigMap at a rate between low and high.
func (s *setup) steady(client *Client, low, high int) *Load {
	return &Load{Client: client, Requests: []Request{s.getConfigMap()}, Rate: float64(s.between(low, high)), Workers: 400}
}

func (s *setup) victim() *Load { return s.steady(s.account(s.namespace()), 15, 40) }

// blaming is a phase in which the users of loads are the cause.
func blaming(cause Cause, loads ...*Load) PlannedPhase {
	cause.Holders = usersOf(loads)
	return PlannedPhase{Loads: loads, Causes: []Cause{cause}}
}

func usersOf(loads []*Load) (users []string) {
	for _, load := range loads {
		if user := load.Client.User; len(users) == 0 || users[len(users)-1] != user {
			users = append(users, user)
		}
	}
	return users
}

func oneUser(level string, loads ...*Load) PlannedPhase {
	return blaming(Cause{Level: level, Kinds: []string{kindFlood, kindWideLists}, Culprit: loads[0].Client.User}, loads...)
}

func (s *setup) lister(client *Client) *Load {
	return &Load{Client: client, Requests: []Request{s.listConfigMaps()}, Workers: s.between(60, 200)}
}

func flood(s *setup) Plan {
	culprit := s.account(s.namespace())
	neighbourhood := culprit.Namespace
	if s.evenSeed() {
		neighbourhood = s.namespace()
	}
	return Plan{
		Steady: []*Load{s.victim(), s.steady(s.account(neighbourhood), 5, 20)},
		Phases: []PlannedPhase{oneUser(accountLevel, s.lister(culprit))},
	}
}

func writeFlood(s *setup) Plan {
	culprit := s.account(s.namespace())
	request := createEvent(culprit)
	if s.evenSeed() {
		request = s.getConfigMap()
	}
	return Plan{
		Steady: []*Load{s.victim()},
		Phases: []PlannedPhase{oneUser(accountLevel, &Load{Client: culprit, Requests: []Request{request}, Workers: s.between(250, 500)})},
	}
}

func (s *setup) namespaceCrowd() PlannedPhase {
	namespace, role, list := s.namespace(), s.pick(roles), s.listConfigMaps().asJSON()
	var loads []*Load
	for i := range s.between(30, 80) {
		client := s.pod(namespace, fmt.Sprint(role, "-", i), s.random.IntN(nodeCount))
		loads = append(loads, &Load{Client: client, Requests: []Request{list}, Workers: s.between(1, 3)})
	}
	return blaming(Cause{Level: accountLevel, Kinds: []string{kindCrowd}, Culprit: accountPrefix(namespace) + "*"}, loads...)
}

func crowd(s *setup) Plan {
	return Plan{Steady: []*Load{s.steady(s.account(s.namespace()), 80, 150)}, Phases: []PlannedPhase{s.namespaceCrowd()}}
}

func requestCrowd(s *setup) Plan {
	list := s.listConfigMaps().asJSON()
	var loads []*Load
	for range s.between(20, 50) {
		loads = append(loads, &Load{Client: s.account(s.namespace()), Requests: []Request{list}, Workers: s.between(2, 4)})
	}
	return Plan{
		Steady: []*Load{s.victim()},
		Phases: []PlannedPhase{blaming(Cause{Level: accountLevel, Kinds: []string{kindCrowd}, Request: "list configmaps"}, loads...)},
	}
}

func slowWebhook(s *setup) Plan {
	plan := s.webhookPlan(0)
	plan.Midway = s.evenSeed()
	return plan
}

// webhookPlan's caller sends at the same rate before and after the webhook turns slow. The seed chooses a delay of 0.
func (s *setup) webhookPlan(delay time.Duration) Plan {
	caller := s.account(s.namespace())
	hook := s.webhook(caller)
	delay = cmp.Or(delay, time.Duration(s.between(5, 50))*100*time.Millisecond)
	rate := max(25, 1.3*serverSeats/delay.Seconds())
	return Plan{
		Steady:     []*Load{s.victim()},
		Background: []*Load{{Client: caller, Requests: []Request{createSecret(caller)}, Rate: rate, Workers: s.between(90, 160)}},
		Phases: []PlannedPhase{{
			Causes: []Cause{{Level: accountLevel, Kinds: []string{kindSlow}, Webhook: hook.name, Holders: []string{caller.User}}},
			Trouble: func(on bool) {
				if hook.delay.Store(0); on {
					hook.delay.Store(int64(delay))
				}
			},
		}},
	}
}

func contained(s *setup) Plan {
	culprit := s.account(s.namespace())
	level := s.isolate(culprit.User)
	return Plan{
		Steady: []*Load{s.victim()},
		Phases: []PlannedPhase{blaming(Cause{Level: level, Kinds: []string{kindContained}, Culprit: culprit.User}, s.lister(culprit))},
	}
}

func exempt(s *setup) Plan {
	admin := s.static(s.pick(admins), "kubectl")
	load := &Load{Client: admin, Requests: []Request{s.listConfigMaps().asJSON()}, Workers: s.between(25, 45)}
	return Plan{
		Steady: []*Load{s.victim()},
		Phases: []PlannedPhase{blaming(Cause{Level: exemptLevel, Kinds: []string{kindExempt}, Culprit: admin.User}, load)},
	}
}

func daemonSet(s *setup) Plan {
	namespace, account, list := s.namespace(), s.pick(roles), s.listConfigMaps().asJSON()
	watch := "/api/v1/configmaps?watch=true&resourceVersion="
	s.do(func() error {
		latest, err := s.cluster.api.CoreV1().ConfigMaps(catalog).List(s.ctx, metav1.ListOptions{Limit: 1})
		if err == nil {
			watch += latest.ResourceVersion
		}
		return err
	})
	var loads []*Load
	for node := range s.between(60, nodeCount) {
		loads = append(loads, &Load{Client: s.pod(namespace, account, node), Requests: []Request{list}, Workers: 1, Watch: watch})
	}
	return Plan{Steady: []*Load{s.victim()}, Phases: []PlannedPhase{oneUser(accountLevel, loads...)}}
}

// nodes has a node for its victim, since nobody else shares their level.
func nodes(s *setup) Plan {
	kubelet := func(i int) *Client { return s.static("system:node:"+nodeName(i), "kubelet") }
	list := s.listConfigMaps()
	var loads []*Load
	for i := range s.between(40, nodeCount-1) {
		loads = append(loads, &Load{Client: kubelet(i), Requests: []Request{list}, Workers: 2})
	}
	return Plan{
		Steady: []*Load{s.steady(kubelet(nodeCount-1), 10, 30), s.victim()},
		Phases: []PlannedPhase{blaming(Cause{Level: nodeLevel, Kinds: []string{kindCrowd}, Culprit: "system:node:*"}, loads...)},
	}
}

const pinnedLevel = `
apiVersion: flowcontrol.apiserver.k8s.io/v1
kind: PriorityLevelConfiguration
metadata: {name: %[1]s}
spec:
  type: Limited
  limited:
    nominalConcurrencyShares: %[2]d
    lendablePercent: 0
    borrowingLimitPercent: 0
    limitResponse: {type: Queue, queuing: {queues: 64, handSize: 6, queueLengthLimit: 50}}
---
apiVersion: flowcontrol.apiserver.k8s.io/v1
kind: FlowSchema
metadata: {name: %[1]s}
spec:
  matchingPrecedence: 8000
  priorityLevelConfiguration: {name: %[1]s}
  distinguisherMethod: {type: ByUser}
  rules:
  - subjects: [%[3]s]
    resourceRules: [{verbs: ["*"], apiGroups: ["*"], resources: ["*"], namespaces: ["*"], clusterScope: true}]
`

func undersized(s *setup) Plan {
	level := s.pick([]string{"tenants", "operators", "apps"})
	var loads []*Load
	var subjects []string
	for range s.between(10, 20) {
		client := s.account(s.namespace())
		loads = append(loads, &Load{Client: client, Requests: s.ordinaryMix(client), Workers: s.between(3, 4)})
		subjects = append(subjects, fmt.Sprintf(`{kind: User, user: {name: %q}}`, client.User))
	}
	s.apply(fmt.Sprintf(pinnedLevel, level, s.between(3, 12), strings.Join(subjects, ", ")))
	return Plan{
		Steady: []*Load{s.victim()},
		Phases: []PlannedPhase{blaming(Cause{Level: level, Kinds: []string{kindUndersized}}, loads...)},
	}
}

func twoCauses(s *setup) Plan {
	plan := Plan{Steady: []*Load{s.victim()}}
	one := s.lister(s.account(s.namespace()))
	first := oneUser(accountLevel, one)
	var second PlannedPhase
	if s.evenSeed() {
		i := s.random.IntN(len(people))
		second = oneUser(peopleLevel, s.lister(s.static(people[i], "kubectl")))
		plan.Steady = append(plan.Steady, s.steady(s.static(people[(i+1)%len(people)], "kubectl"), 10, 20))
	} else {
		second = oneUser(accountLevel, s.lister(s.account(s.namespace())))
	}
	plan.Phases = []PlannedPhase{{Loads: append(first.Loads, second.Loads...), Causes: append(first.Causes, second.Causes...)}}
	return plan
}

func changing(s *setup) Plan {
	anyFlood := func() PlannedPhase { return oneUser(accountLevel, s.lister(s.account(s.namespace()))) }
	plan := Plan{Steady: []*Load{s.victim()}}
	switch s.seed % 3 {
	case 0:
		plan.Phases = []PlannedPhase{s.namespaceCrowd(), anyFlood()}
	case 1:
		plan.Phases = []PlannedPhase{anyFlood(), s.namespaceCrowd()}
	default:
		plan.Phases = []PlannedPhase{anyFlood(), anyFlood()}
	}
	return plan
}

// healthy has one client that holds far more than the rest, and harms nobody.
func healthy(s *setup) Plan {
	loads := []*Load{{Client: s.account(s.namespace()), Requests: []Request{s.listConfigMaps()}, Rate: float64(s.between(2, 5)), Workers: 1}}
	for range s.between(8, 16) {
		client := s.account(s.namespace())
		loads = append(loads, &Load{Client: client, Requests: s.ordinaryMix(client), Rate: float64(s.between(5, 15)), Workers: 4})
	}
	steady := s.steady(s.account(s.namespace()), 5, 15)
	return Plan{
		Steady: []*Load{steady},
		Phases: []PlannedPhase{blaming(Cause{Level: accountLevel, Kinds: []string{kindHealthy, kindBusy}}, loads...)},
	}
}
