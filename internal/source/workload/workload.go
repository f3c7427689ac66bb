// Package workload reads and writes the file that describes a load to simulate.
package workload

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"time"

	"go.yaml.in/yaml/v3"

	"github.com/kubectlapf/kubectl-apf/internal/loadspec"
	"github.com/kubectlapf/kubectl-apf/internal/source/yamldoc"
)

// Stdin is the path that means standard input.
const Stdin = "-"

// The limits of docs/limits.md, besides the simulator's own.
const (
	maxBytes     = 2 << 20
	maxTextBytes = 4096
	maxClients   = 5000
	maxCopies    = 100_000
	maxGroups    = 1000
)

var (
	workloadFields   = []string{"duration", "clients", "contention", "capSeats", "warmStart"}
	contentionFields = []string{"cores", "delay", "spread"}
)

// File is a workload as it was written.
type File struct {
	Name     string
	Duration time.Duration
	Clients  []Client
	// The rest are as in a loadspec.Workload.
	Contention          *loadspec.Contention
	CapSeats, WarmStart bool
}

// Read reads a workload in YAML or JSON. Its errors give the line, the client and the field.
func Read(path string, stdin io.Reader) (*File, error) {
	name, stream := "stdin", stdin
	if path != Stdin {
		file, err := os.Open(path)
		if err != nil {
			return nil, unreadable(path, err)
		}
		defer file.Close()
		name, stream = path, file
	}
	data, err := io.ReadAll(io.LimitReader(stream, maxBytes+1))
	if err != nil {
		return nil, unreadable(name, err)
	}
	return Parse(name, data)
}

func unreadable(name string, err error) error {
	if failed, ok := errors.AsType[*fs.PathError](err); ok {
		err = failed.Err
	}
	return fmt.Errorf("cannot read %s: %w\nName a workload's file, or - for standard input", name, err)
}

// Parse reads the bytes of a file.
func Parse(name string, data []byte) (*File, error) {
	if len(data) > maxBytes {
		return nil, fmt.Errorf("%s is larger than the limit of %d MiB\nWrite similar clients as one, with copies", name, maxBytes>>20)
	}
	root, err := yamldoc.Tree(name, data)
	switch {
	case err != nil:
		return nil, err
	case root == nil:
		return nil, fmt.Errorf("%s is empty\nA workload has a duration and clients: see 'kubectl apf simulate --help'", name)
	case written(root, "kind") != "":
		return nil, fmt.Errorf("%s is a Kubernetes object, not a workload\nGive a manifest with -f, and a workload as the argument", name)
	}
	m := newMapping(name, "", root, workloadFields)
	m.require("duration", "60s")
	file := &File{Name: name, Duration: positive(m, "duration", m.duration("duration"))}
	file.Contention, file.CapSeats, file.WarmStart = readContention(m), m.flag("capSeats"), m.flag("warmStart")
	switch clients := m.values["clients"]; {
	case !m.has("clients") || clients.Kind == yaml.SequenceNode && len(clients.Content) == 0:
		m.fail("clients", "is missing or empty\nList at least one: see 'kubectl apf simulate --help'")
	case clients.Kind != yaml.SequenceNode:
		m.fail("clients", "must be a list, and is %s\nStart each client with a dash", describe(clients))
	case len(clients.Content) > maxClients:
		m.fail("clients", "has more than the limit of %d\nWrite similar clients as one, with copies", maxClients)
	}
	if m.err != nil {
		return nil, m.err
	}
	if err := file.readClients(m.values["clients"].Content); err != nil {
		return nil, err
	}
	return file, nil
}

func readContention(workload *mapping) *loadspec.Contention {
	if !workload.has("contention") {
		return nil
	}
	m := newMapping(workload.file, "contention: ", workload.values["contention"], contentionFields)
	m.require("cores", "8")
	c := &loadspec.Contention{Cores: positive(m, "cores", m.number("cores", loadspec.MaxCores)), Delay: m.duration("delay"), Spread: m.number("spread", 1)}
	if c.Spread == 1 {
		m.fail("spread", "must be below 1\nWrite a fraction, such as 0.5")
	}
	workload.err = cmp.Or(workload.err, m.err)
	return c
}

// written is the text of a field, before the fields have been checked.
func written(node *yaml.Node, field string) string {
	for i := 0; i < len(node.Content) && node.Kind == yaml.MappingNode; i += 2 {
		if node.Content[i].Value == field {
			return followed(node.Content[i+1]).Value
		}
	}
	return ""
}

func (f *File) readClients(nodes []*yaml.Node) error {
	numberOf, copies := map[string]int{}, 0
	for i, node := range nodes {
		owner := fmt.Sprintf("client %d: ", i+1)
		if name := written(followed(node), "name"); name != "" {
			owner = fmt.Sprintf("client %q: ", shortened(name))
		}
		m := newMapping(f.Name, owner, followed(node), clientFields)
		client := readClient(m, f.Duration)
		if client.Cores > 0 && f.Contention == nil {
			m.fail("cores", "has no effect without the server's\nAdd them with no indent, as in contention: {cores: 8}")
		}
		if earlier, taken := numberOf[client.Name]; taken {
			m.fail("name", "%q is that of client %d too\nGive each client its own", shortened(client.Name), earlier)
		}
		if copies += len(client.Copies); copies > maxCopies {
			m.fail("copies", "of all clients come to more than the limit of %d\nLower them", maxCopies)
		}
		if m.err != nil {
			return m.err
		}
		numberOf[client.Name] = i + 1
		f.Clients = append(f.Clients, client)
	}
	return nil
}

// Workload is the file's clients as they stand, for the simulator.
func (f *File) Workload(seed uint64) *loadspec.Workload {
	w := &loadspec.Workload{Duration: f.Duration, Seed: seed, Contention: f.Contention, CapSeats: f.CapSeats, WarmStart: f.WarmStart}
	for _, client := range f.Clients {
		w.Clients = append(w.Clients, client.Client)
	}
	return w
}
