package postmortem

import (
	"cmp"
	"maps"
	"slices"

	"github.com/kubectlapf/kubectl-apf/internal/analysis/diagnose"
	"github.com/kubectlapf/kubectl-apf/internal/analysis/usage"
	"github.com/kubectlapf/kubectl-apf/internal/model"
)

const (
	// maxCostRows bounds the memory. Past it the cheaper half is added up without its names.
	maxCostRows = 50_000
	maxClients  = 100
	// A member with ownRow of its crowd's seat-time is listed by name.
	ownRow = 0.5
)

// costs are seat-seconds. The zero key has those whose names were let go.
type costs map[costKey]float64

type costKey struct {
	user, level string
	request     model.RequestKind
}

func (c costs) add(key costKey, seatSeconds float64) {
	if c[key] += seatSeconds; len(c) > maxCostRows {
		for _, cheap := range c.ranked()[maxCostRows/2:] {
			value := c[cheap]
			delete(c, cheap)
			c[costKey{}] += value
		}
	}
}

func (c costs) addSeats(step *diagnose.Step) {
	for i := range step.Levels {
		for _, user := range step.Levels[i].Clients.Users {
			if seatSeconds, _ := step.Spent(user); seatSeconds.Value > 0 {
				c.add(costKey{user.User, user.Level, user.TopRequest}, seatSeconds.Value)
			}
		}
	}
}

func (c costs) ranked() []costKey {
	return slices.SortedFunc(maps.Keys(c), func(a, b costKey) int {
		if order := cmp.Or(cmp.Compare(c[b], c[a]), cmp.Compare(a.user, b.user), cmp.Compare(a.level, b.level)); order != 0 {
			return order
		}
		return cmp.Compare(a.request.Qualified(), b.request.Qualified())
	})
}

func (c costs) clients() []Client {
	var users []Client
	places, total := map[string]int{}, 0.0
	for _, key := range c.ranked() {
		if total += c[key]; key.user == "" || c[key] == 0 {
			continue
		}
		if _, seen := places[key.user]; !seen {
			places[key.user], users = len(users), append(users, Client{User: key.user, Users: 1, Level: key.level, Request: key.request.String()})
		}
		users[places[key.user]].SeatSeconds += c[key]
	}
	clients := joinFamilies(users)
	slices.SortStableFunc(clients, func(a, b Client) int { return cmp.Compare(b.SeatSeconds, a.SeatSeconds) })
	clients = clients[:min(len(clients), maxClients)]
	for i := range clients {
		clients[i].Share = clients[i].SeatSeconds / total
	}
	return clients
}

// joinFamilies makes one row of the members that send the same request, so that a crowd is not lost among single users.
func joinFamilies(users []Client) (clients []Client) {
	type crowd struct {
		family  model.Family
		request string
	}
	crowds, joined := map[crowd]Client{}, map[crowd]int{}
	for _, u := range users {
		key := crowd{model.FamilyOf(u.User), u.Request}
		crowds[key] = Client{Users: crowds[key].Users + 1, SeatSeconds: crowds[key].SeatSeconds + u.SeatSeconds}
	}
	for _, u := range users {
		key := crowd{model.FamilyOf(u.User), u.Request}
		switch at, seen := joined[key]; {
		case key.family == "" || crowds[key].Users <= usage.CrowdSize || u.SeatSeconds > ownRow*crowds[key].SeatSeconds:
			clients = append(clients, u)
		case seen:
			clients[at].User, clients[at].Users, clients[at].SeatSeconds = key.family.Pattern(), clients[at].Users+1, clients[at].SeatSeconds+u.SeatSeconds
		default:
			joined[key], clients = len(clients), append(clients, u)
		}
	}
	return clients
}
