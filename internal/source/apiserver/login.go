package apiserver

import (
	"context"
	"io"
	"net/http"

	"k8s.io/client-go/rest"
)

// Login lets the credential plugin run, and sends nothing to the server. client-go keeps
// the credentials for later requests. Running is set if the plugin was given up and has not ended.
func (c *Client) Login(ctx context.Context) (running bool, err error) {
	config := rest.CopyConfig(c.config)
	config.Wrap(func(http.RoundTripper) http.RoundTripper { return noServer{} })
	transport, err := rest.TransportFor(config)
	if err != nil {
		return false, errSettings(err)
	}
	ended := make(chan struct{})
	offline := &Client{config: c.config, http: httpClient(signalEnd{transport, ended}), base: c.base, timeout: c.timeout, interactive: c.interactive}
	_, _, err = fetch(ctx, offline, request{path: "/version"}, func(io.Reader, Response) (struct{}, error) { return struct{}{}, nil })
	select {
	case <-ended:
		return false, err
	default:
		return true, err
	}
}

// noServer answers a request itself.
type noServer struct{}

func (noServer) RoundTrip(*http.Request) (*http.Response, error) {
	return &http.Response{StatusCode: http.StatusOK, Body: http.NoBody}, nil
}

// signalEnd carries one request, and closes a channel after it.
type signalEnd struct {
	next  http.RoundTripper
	ended chan<- struct{}
}

func (s signalEnd) RoundTrip(req *http.Request) (*http.Response, error) {
	defer close(s.ended)
	return s.next.RoundTrip(req)
}
