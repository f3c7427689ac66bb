package main

import (
	"context"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"time"

	"golang.org/x/sync/errgroup"
	"k8s.io/apiserver/pkg/authentication/serviceaccount"
	"k8s.io/client-go/rest"

	"github.com/kubectlapf/kubectl-apf/test/lab"
)

// client is a service account whose workers each repeat one GET.
type client struct {
	namespace, name string
	url             string
	workers         int
	// readDelay keeps a seat taken without using the processor: the server cannot finish until the response is read.
	readDelay time.Duration
	// rest is the mean pause between one worker's requests.
	rest time.Duration
}

var (
	culprit    = client{namespace: "monitoring", name: "prometheus", url: "/api/v1/configmaps", workers: 420, readDelay: 900 * time.Millisecond}
	neighbours = []client{
		{namespace: "shop", name: "operator", url: "/api/v1/namespaces/shop/configmaps/settings-0", workers: 16, rest: 100 * time.Millisecond},
		{namespace: "ci", name: "runner", url: "/api/v1/namespaces/ci/pods", workers: 4, rest: 100 * time.Millisecond},
		// The default schemas send kube-system to workload-high, where the flood does not reach.
		{namespace: "kube-system", name: "coredns", url: "/api/v1/services", workers: 2, rest: 300 * time.Millisecond},
	}
)

func (c client) user() string { return serviceaccount.MakeUsername(c.namespace, c.name) }

func users() (all []lab.User) {
	for _, c := range append([]client{culprit}, neighbours...) {
		all = append(all, lab.User{Name: c.user(), Groups: serviceaccount.MakeGroupNames(c.namespace)})
	}
	return all
}

// run works until the context ends.
func (c client) run(ctx context.Context, server *lab.Server) error {
	tlsConfig, err := rest.TLSConfigFor(server.RESTConfig())
	if err != nil {
		return err
	}
	transport := &http.Transport{
		TLSClientConfig: tlsConfig, ForceAttemptHTTP2: true, DisableCompression: true,
		// A window smaller than the response lets a slow reader hold the server up.
		HTTP2: &http.HTTP2Config{MaxReceiveBufferPerStream: 16 << 10},
	}
	defer transport.CloseIdleConnections()

	workers, working := errgroup.WithContext(ctx)
	for range c.workers {
		workers.Go(func() error {
			for pause := rand.N(500 * time.Millisecond); sleep(working, pause); {
				var err error
				if pause, err = c.get(working, transport, server); err != nil {
					return fmt.Errorf("%s: %w", c.user(), err)
				}
			}
			return nil
		})
	}
	if err := workers.Wait(); ctx.Err() == nil {
		return err
	}
	return nil
}

// get makes one request, and returns how long to pause before the next.
func (c client) get(ctx context.Context, transport http.RoundTripper, server *lab.Server) (time.Duration, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, server.URL+c.url, nil)
	if err != nil {
		return 0, err
	}
	request.Header.Set("Authorization", "Bearer "+server.Token(c.user()))
	response, err := transport.RoundTrip(request)
	if err != nil {
		return 0, err
	}
	defer response.Body.Close()
	switch response.StatusCode {
	case http.StatusTooManyRequests:
		return time.Second + rand.N(time.Second), nil
	case http.StatusOK:
		sleep(ctx, c.readDelay)
		_, err := io.Copy(io.Discard, response.Body)
		return rand.N(2*c.rest + 1), err
	}
	return 0, fmt.Errorf("GET %s: %s", c.url, response.Status)
}
