// Package testspec describes the tests of a configuration, as a test file has them.
package testspec

import (
	"fmt"

	"github.com/kubectlapf/kubectl-apf/internal/model"
)

// EveryResourceRequest is every verb on every resource, in any namespace or none.
const EveryResourceRequest = "* *"

// MaxTests is the most that one file may have.
const MaxTests = 20_000

// File is one file of tests.
type File struct {
	Name string `yaml:"-"`
	// CustomResources are types, as RESOURCE.GROUP, that exist although the configuration cannot show it.
	CustomResources []string `yaml:"customResources,omitempty"`
	Tests           []Test   `yaml:"tests"`
}

// Test is what is expected of some traffic.
type Test struct {
	Name    string `yaml:"name"`
	Line    int    `yaml:"-"`
	Traffic `yaml:",inline"`
	Expect  Expect `yaml:"expect,flow"`
}

// Client is one user, or every member of a group. It is neither in a test of a level's seats alone.
type Client struct {
	User string `yaml:"user,omitempty"`
	// Groups are the user's, besides those that its credentials always carry.
	Groups []string `yaml:"groups,omitempty,flow"`
	Group  string   `yaml:"group,omitempty"`
	// ExceptUsers and the members of ExceptGroups are left out of Group.
	ExceptUsers  []string `yaml:"-"`
	ExceptGroups []string `yaml:"-"`
}

// Named reports whether there is a user or a group.
func (c Client) Named() bool { return c.User != "" || c.Group != "" }

// Key is the same for clients that are written alike.
func (c Client) Key() string {
	return fmt.Sprintf("%q %q %q %q %q", c.User, c.Groups, c.Group, c.ExceptUsers, c.ExceptGroups)
}

func (c Client) String() string {
	if c.Group != "" {
		return "group " + c.Group
	}
	return c.User
}

// Traffic is some requests of a client.
type Traffic struct {
	Client `yaml:",inline"`
	// Request is one request as for explain, or a set of them.
	Request     string `yaml:"request,omitempty"`
	RequestLine int    `yaml:"-"`
}

// Expect is what must hold for each request of the traffic.
type Expect struct {
	PriorityLevel     string   `yaml:"priorityLevel,omitempty"`
	FlowSchema        string   `yaml:"flowSchema,omitempty"`
	NotPriorityLevels []string `yaml:"-"`
	// MinSeats and MaxSeats bound the nominal seats of each level that takes a request.
	MinSeats          model.Maybe[int] `yaml:"-"`
	MaxSeats          model.Maybe[int] `yaml:"-"`
	SharesNoLevelWith *Traffic         `yaml:"-"`
	Budgets           []Budget         `yaml:"-"`
}

// BoundsSeats reports whether the server's total of seats matters.
func (e *Expect) BoundsSeats() bool { return e.MinSeats.Known || e.MaxSeats.Known }

// Measure is what a budget limits. Its value is the name of the field.
type Measure string

// The measures.
const (
	SeatSeconds Measure = "maxSeatSecondsPerHour"
	Lists       Measure = "maxListsPerHour"
	Watches     Measure = "maxWatchesPerHour"
)

// Budget is the most that a client may use in an hour.
type Budget struct {
	Measure Measure
	Limit   float64
}
