package workload

import (
	"fmt"
	"strconv"
	"strings"
	"time"

	"go.yaml.in/yaml/v3"
	"golang.org/x/text/unicode/norm"
	"k8s.io/apiserver/pkg/authentication/user"

	"github.com/kubectlapf/kubectl-apf/internal/loadspec"
	"github.com/kubectlapf/kubectl-apf/internal/model"
	"github.com/kubectlapf/kubectl-apf/internal/source/yamldoc"
)

var clientFields = []string{
	"name", "user", "groups", "request", "ratePerSecond", "concurrency", "arrivals", "serviceTime",
	"seats", "start", "stop", "copies", "timeout", "retries", "users", "cores",
}

var userFields = []string{"user", "groups"}

// Client lacks its Request, since only a cluster knows its types, and its Seats unless the file gives them.
type Client struct {
	loadspec.Client
	// Identity is the user as written, whose name the copies extend. It is empty for a list of users.
	Identity model.Identity
	// Line is the request, in either grammar of explain.
	Line string

	// requestPlace starts a message about the request.
	requestPlace string
}

// Blame places a fault that was found in Line.
func (c *Client) Blame(err error) error { return fmt.Errorf("%srequest: %w", c.requestPlace, err) }

func readClient(m *mapping, duration time.Duration) Client {
	m.require("name", "scraper")
	if !m.has("users") {
		m.require("user", "system:serviceaccount:NAMESPACE:NAME")
	}
	m.require("request", "list pods -A")
	m.require("serviceTime", "300ms")
	c := Client{Line: m.text("request"), requestPlace: yamldoc.Place{File: m.file, Line: m.lineOf("request")}.String() + ": " + m.owner}
	c.Name = norm.NFC.String(m.text("name")) // It seeds the arrivals, so both spellings of an accent must agree.
	c.ServiceTime = positive(m, "serviceTime", m.duration("serviceTime"))
	c.Timeout = positive(m, "timeout", m.duration("timeout"))
	c.Seats = positive(m, "seats", m.count("seats", loadspec.MaxSeats))
	c.Cores = m.number("cores", loadspec.MaxCores)
	c.readLoad(m)
	c.readPeriod(m, duration)
	c.readRetries(m)
	c.readIdentities(m)
	return c
}

func (c *Client) readLoad(m *mapping) {
	switch rate, workers := m.has("ratePerSecond"), m.has("concurrency"); {
	case rate && workers:
		m.fail("concurrency", "and ratePerSecond are both given\nKeep the rate for a client that sends whatever happens, or the concurrency for workers that await each answer")
	case !rate && !workers:
		m.fail("ratePerSecond", "or concurrency is missing\nAdd one of them, as in ratePerSecond: 200")
	}
	c.Rate = positive(m, "ratePerSecond", m.number("ratePerSecond", loadspec.MaxRequests))
	c.Concurrency = positive(m, "concurrency", m.count("concurrency", loadspec.MaxSenders))
	c.Arrivals = loadspec.Arrivals(m.choice("arrivals", string(loadspec.Poisson), string(loadspec.Even)))
}

func (c *Client) readPeriod(m *mapping, duration time.Duration) {
	c.Start = m.duration("start")
	c.Stop = positive(m, "stop", m.duration("stop"))
	switch {
	case c.Start >= duration:
		m.fail("start", "is %s, and arrivals end at %s\nStart earlier, or lengthen the duration", c.Start, duration)
	case c.Stop > 0 && c.Stop <= c.Start:
		m.fail("stop", "is %s, which is not after the start at %s\nBoth count from the beginning of the run", c.Stop, c.Start)
	}
}

// readRetries takes a switch as kubectl's YAML does, or a count.
func (c *Client) readRetries(m *mapping) {
	text := strings.ToLower(m.text("retries"))
	switch text {
	case "", "false", "no", "off":
	case "true", "yes", "on":
		c.Retries = loadspec.ClientGoRetries
	default:
		if _, err := strconv.ParseFloat(text, 64); err != nil {
			m.fail("retries", "must be true, false or a number, and is %s\nWrite true for client-go's %d", describe(m.values["retries"]), loadspec.ClientGoRetries)
		}
		c.Retries = m.count("retries", loadspec.ClientGoRetries)
	}
}

func readGroups(m *mapping) []string {
	groups := m.texts("groups", user.NodesGroup)
	if len(groups) > maxGroups {
		m.fail("groups", "has more than the limit of %d\nKeep those that schemas name", maxGroups)
	}
	return groups
}

// readUsers takes a name for the real client, with the groups of its credentials, and fields for any other identity.
func (c *Client) readUsers(m *mapping) {
	groups, list := readGroups(m), m.values["users"]
	switch {
	case m.has("user") || m.has("copies"):
		m.fail("users", "names every sender, so user and copies have no place beside it\nKeep one or the other")
	case list.Kind != yaml.SequenceNode || len(list.Content) == 0:
		m.fail("users", "must list at least one user\nWrite it as in users: [alice, bob]")
	}
	for i := 0; i < len(list.Content) && m.err == nil; i++ {
		item := followed(list.Content[i])
		if item.Kind != yaml.MappingNode {
			c.Copies = append(c.Copies, model.Authenticated(m.scalar("users", item), groups...))
			continue
		}
		entry := newMapping(m.file, m.owner+"users: ", item, userFields)
		entry.require("user", "alice")
		c.Copies = append(c.Copies, model.Impersonated(entry.text("user"), append(readGroups(entry), groups...)...))
		m.err = entry.err
	}
}

func (c *Client) readIdentities(m *mapping) {
	if m.has("users") {
		c.readUsers(m)
		return
	}
	groups := readGroups(m)
	c.Identity = model.Impersonated(m.text("user"), groups...)
	copies := positive(m, "copies", m.count("copies", maxCopies))
	if copies <= 1 {
		c.Copies = []model.Identity{c.Identity}
		return
	}
	if c.Identity.User == user.Anonymous {
		m.fail("copies", "are distinct users, and there is only one %s\nRaise the rate or the concurrency instead", user.Anonymous)
	}
	for n := range copies {
		c.Copies = append(c.Copies, model.Identity{User: c.Identity.User + "-" + strconv.Itoa(n+1), Groups: c.Identity.Groups})
	}
}
