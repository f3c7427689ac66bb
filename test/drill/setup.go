package drill

import (
	"context"
	"errors"
	"fmt"
	"hash/fnv"
	"math/rand/v2"
	"net/http"
	"slices"
	"strings"

	authenticationv1 "k8s.io/api/authentication/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubectlapf/kubectl-apf/test/lab"
)

var (
	teams = []string{"shop", "billing", "search", "monitoring", "ci", "media", "data", "mail", "maps", "games", "ledger", "edge"}
	roles = []string{"operator", "controller", "exporter", "sync", "agent", "scanner", "indexer", "gateway", "runner"}
)

// setup creates what one scenario needs. After an error it does nothing more,
// so that scenarios read as plain descriptions.
type setup struct {
	ctx     context.Context
	cluster *Cluster
	seed    uint64
	random  *rand.Rand
	taken   map[string]bool
	clients []*Client
	undo    []func(context.Context) error
	err     error
}

func newSetup(ctx context.Context, cluster *Cluster, scenario string, seed uint64) *setup {
	name := fnv.New64a()
	name.Write([]byte(scenario))
	return &setup{ctx: ctx, cluster: cluster, seed: seed, random: rand.New(rand.NewPCG(seed, name.Sum64())), taken: map[string]bool{}}
}

func (s *setup) do(step func() error) {
	if s.err == nil {
		s.err = step()
	}
}

func (s *setup) close(ctx context.Context) (err error) {
	for _, client := range s.clients {
		client.http.CloseIdleConnections()
	}
	for _, undo := range slices.Backward(s.undo) {
		err = errors.Join(err, undo(ctx))
	}
	return err
}

// between includes both ends.
func (s *setup) between(low, high int) int { return low + s.random.IntN(high-low+1) }

// evenSeed chooses between two variants, so that any two seeds in a row stage both.
func (s *setup) evenSeed() bool { return s.seed%2 == 0 }

func (s *setup) pick(names []string) string { return names[s.random.IntN(len(names))] }

// unique picks a name that this scenario has not used within scope.
func (s *setup) unique(scope string, names []string) string {
	base := s.pick(names)
	name := base
	for i := 2; s.taken[scope+"/"+name]; i++ {
		name = fmt.Sprint(base, "-", i)
	}
	s.taken[scope+"/"+name] = true
	return name
}

func unlessExists(err error) error {
	if apierrors.IsAlreadyExists(err) {
		return nil
	}
	return err
}

func (s *setup) namespace() string { return s.namespaceNamed(s.unique("", teams)) }

func (s *setup) namespaceNamed(name string) string {
	s.do(func() error {
		_, err := s.cluster.api.CoreV1().Namespaces().Create(s.ctx, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: name}}, metav1.CreateOptions{})
		return unlessExists(err)
	})
	return name
}

// account is the one pod of a new ServiceAccount.
func (s *setup) account(namespace string) *Client {
	return s.pod(namespace, s.unique(namespace, roles), s.random.IntN(nodeCount))
}

// pod is a client with a token that is bound to a new pod.
func (s *setup) pod(namespace, account string, node int) *Client {
	var token string
	s.do(func() error {
		core := s.cluster.api.CoreV1()
		_, err := core.ServiceAccounts(namespace).Create(s.ctx, &corev1.ServiceAccount{ObjectMeta: metav1.ObjectMeta{Name: account}}, metav1.CreateOptions{})
		if unlessExists(err) != nil {
			return err
		}
		pod, err := core.Pods(namespace).Create(s.ctx, &corev1.Pod{
			ObjectMeta: metav1.ObjectMeta{GenerateName: account + "-"},
			Spec:       corev1.PodSpec{ServiceAccountName: account, NodeName: nodeName(node), Containers: []corev1.Container{{Name: "main", Image: account}}},
		}, metav1.CreateOptions{})
		if err != nil {
			return err
		}
		issued, err := core.ServiceAccounts(namespace).CreateToken(s.ctx, account, &authenticationv1.TokenRequest{Spec: authenticationv1.TokenRequestSpec{
			BoundObjectRef: &authenticationv1.BoundObjectReference{APIVersion: "v1", Kind: "Pod", Name: pod.Name, UID: pod.UID},
		}}, metav1.CreateOptions{})
		if err == nil {
			token = issued.Status.Token
		}
		return err
	})
	program, _, _ := strings.Cut(account, "-")
	client := s.connect(accountPrefix(namespace)+account, token, program+"/v1.4.0")
	client.Namespace = namespace
	return client
}

func accountPrefix(namespace string) string { return "system:serviceaccount:" + namespace + ":" }

// static is a client for one of the cluster's static users.
func (s *setup) static(user, program string) *Client {
	return s.connect(user, s.cluster.Token(user), program+"/v"+s.cluster.Release.Version.String())
}

func (s *setup) connect(user, token, program string) *Client {
	client := &Client{User: user}
	s.do(func() error {
		connected, err := s.cluster.connect(s.ctx, user, token, program)
		if err == nil {
			client = connected
			s.clients = append(s.clients, client)
		}
		return err
	})
	return client
}

// apply keeps a manifest in force until the scenario ends.
func (s *setup) apply(manifest string) {
	s.do(func() error {
		objects, err := lab.Objects(manifest)
		if err != nil {
			return err
		}
		s.undo = append(s.undo, func(ctx context.Context) error { return s.cluster.Delete(ctx, objects...) })
		return s.cluster.Apply(s.ctx, objects...)
	})
}

// isolation is the plugin's own advice for a user.
func (s *setup) isolation(user string) (manifest string) {
	s.do(func() (err error) {
		manifest, err = s.cluster.Plugin(s.ctx, "suggest", "isolate", "--as="+user, "--seats=2")
		return err
	})
	return manifest
}

// isolate applies a user's isolation, and returns the level that the server then gives it.
func (s *setup) isolate(user string) (level string) {
	s.apply(s.isolation(user))
	s.do(func() error {
		verdict, err := s.cluster.Classify(s.ctx, lab.Identity{As: user}, http.MethodGet, "/api/v1/configmaps?limit=1")
		level = verdict.PriorityLevel
		return err
	})
	return level
}
