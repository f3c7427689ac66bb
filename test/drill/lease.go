package drill

import (
	"context"
	"net/http"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	coordinationclient "k8s.io/client-go/kubernetes/typed/coordination/v1"
	"k8s.io/client-go/rest"
)

const (
	leaseName = "leader"
	// renewTimeout is what client-go's leader election gives a request by default.
	renewTimeout = 5 * time.Second
	// renewRate is four times the default, so that a short period has a median.
	renewRate = 2
)

// starvedLease is an operator whose renewals wait behind a crowd, or behind its own LISTs.
func starvedLease(s *setup) Plan {
	operator := s.account(s.namespace())
	plan := Plan{Steady: []*Load{s.leader(operator)}}
	if s.evenSeed() {
		plan.Phases = []PlannedPhase{oneUser(accountLevel, s.lister(operator))}
	} else {
		plan.Phases = []PlannedPhase{s.namespaceCrowd()}
	}
	return plan
}

// leader renews a lease as client-go does: it updates its own copy, and reads the lease again after a failure.
func (s *setup) leader(client *Client) *Load {
	var leases coordinationclient.LeaseInterface
	var held *coordinationv1.Lease
	s.do(func() error {
		config := rest.AnonymousClientConfig(s.cluster.RESTConfig())
		config.BearerToken, config.UserAgent, config.Timeout = client.token, client.agent, renewTimeout
		api, err := coordinationclient.NewForConfig(config)
		if err != nil {
			return err
		}
		leases = api.Leases(client.Namespace)
		held, err = s.cluster.api.CoordinationV1().Leases(client.Namespace).Create(s.ctx, &coordinationv1.Lease{ObjectMeta: metav1.ObjectMeta{Name: leaseName}}, metav1.CreateOptions{})
		return err
	})
	stale := false
	return &Load{Client: client, Rate: renewRate, Workers: 1, Send: func(ctx context.Context) int {
		var err error
		if stale {
			held, err = leases.Get(ctx, leaseName, metav1.GetOptions{})
		}
		if err == nil {
			held.Spec.RenewTime = new(metav1.NowMicro())
			held, err = leases.Update(ctx, held, metav1.UpdateOptions{})
		}
		if stale = err != nil; stale {
			return 0
		}
		return http.StatusOK
	}}
}
