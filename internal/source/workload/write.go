package workload

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"
	"time"

	"go.yaml.in/yaml/v3"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/kubectlapf/kubectl-apf/internal/loadspec"
	"github.com/kubectlapf/kubectl-apf/internal/model"
	"github.com/kubectlapf/kubectl-apf/internal/words"
)

// Comments are the lines above a written workload, and one for each of its first clients.
type Comments struct {
	Head    []string
	Clients []string
}

type writtenFile struct {
	Duration   time.Duration      `yaml:"duration"`
	CapSeats   bool               `yaml:"capSeats,omitempty"`
	WarmStart  bool               `yaml:"warmStart,omitempty"`
	Contention *writtenContention `yaml:"contention,omitempty"`
	Clients    []writtenClient    `yaml:"clients"`
}

type writtenContention struct {
	Cores  float64       `yaml:"cores"`
	Delay  time.Duration `yaml:"delay,omitempty"`
	Spread float64       `yaml:"spread,omitempty"`
}

type writtenClient struct {
	Name        string            `yaml:"name"`
	Request     string            `yaml:"request"`
	Rate        float64           `yaml:"ratePerSecond,omitempty"`
	Arrivals    loadspec.Arrivals `yaml:"arrivals,omitempty"`
	Concurrency int               `yaml:"concurrency,omitempty"`
	ServiceTime time.Duration     `yaml:"serviceTime"`
	Seats       int               `yaml:"seats"`
	Cores       float64           `yaml:"cores,omitempty"`
	Start       time.Duration     `yaml:"start,omitempty"`
	Stop        time.Duration     `yaml:"stop,omitempty"`
	Timeout     time.Duration     `yaml:"timeout,omitempty"`
	Retries     int               `yaml:"retries,omitempty"`
	Users       []writtenUser     `yaml:"users"`
}

type writtenUser model.Identity

// MarshalYAML writes only the name where that implies the groups.
func (u writtenUser) MarshalYAML() (any, error) {
	if sets.New(u.Groups...).Equal(sets.New(model.Authenticated(u.User).Groups...)) {
		return u.User, nil
	}
	return struct {
		User   string   `yaml:"user"`
		Groups []string `yaml:"groups,flow"`
	}(u), nil
}

var fieldComments = map[string]string{
	"capSeats":   "A small level charges a request fewer seats than are given below.",
	"warmStart":  "The levels begin with the limits that this load leads to, not those of an idle server.",
	"contention": "Service times grow once the running requests want more than these cores.",
	"clients":    "Each user sends the whole rate or concurrency. serviceTime is that on an idle server.",
}

// Encode writes a workload so that Parse reads the same one back, but for its seed.
func Encode(w *loadspec.Workload, comments Comments) ([]byte, error) {
	file := writtenFile{Duration: w.Duration, CapSeats: w.CapSeats, WarmStart: w.WarmStart, Contention: (*writtenContention)(w.Contention)}
	for i := range w.Clients {
		file.Clients = append(file.Clients, writtenClientOf(&w.Clients[i], w.Contention != nil))
	}
	var root yaml.Node
	if err := root.Encode(file); err != nil {
		return nil, err
	}
	for _, node := range root.Content {
		node.HeadComment = fieldComments[node.Value]
	}
	for i, client := range root.Content[len(root.Content)-1].Content {
		if i < len(comments.Clients) {
			client.HeadComment = comment(comments.Clients[i])
		}
	}
	var text bytes.Buffer
	encoder := yaml.NewEncoder(&text)
	encoder.SetIndent(2)
	encoder.CompactSeqIndent()
	err := encoder.Encode(&yaml.Node{Kind: yaml.DocumentNode, HeadComment: comment(comments.Head...), Content: []*yaml.Node{&root}})
	return text.Bytes(), err
}

// comment keeps text from evidence from starting a line of its own.
func comment(lines ...string) string {
	var clean []string
	for _, line := range lines {
		clean = append(clean, "# "+words.OneLine(line))
	}
	return strings.Join(clean, "\n")
}

func writtenClientOf(c *loadspec.Client, contended bool) writtenClient {
	written := writtenClient{
		Name: c.Name, Request: c.Request.Example().String(), Rate: c.Rate, Arrivals: c.Arrivals, Concurrency: c.Concurrency,
		ServiceTime: c.ServiceTime, Seats: max(c.Seats, 1), Start: c.Start, Stop: c.Stop, Timeout: c.Timeout, Retries: c.Retries,
	}
	if contended {
		written.Cores = c.Cores
	}
	for _, id := range c.Copies {
		written.Users = append(written.Users, writtenUser(id))
	}
	return written
}

// Create writes a new file, which only its owner can read since it names users.
func Create(path string, data []byte) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err == nil {
		_, err = file.Write(data)
		err = errors.Join(err, file.Close())
	}
	switch {
	case errors.Is(err, fs.ErrExist):
		return fmt.Errorf("%s exists, and is left as it is\nName another file, or remove that one", path)
	case err != nil:
		return fmt.Errorf("cannot save the workload: %w\nName a new file in a directory that you can write to", err)
	}
	return nil
}
