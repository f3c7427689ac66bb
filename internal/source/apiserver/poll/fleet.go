package poll

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"

	"github.com/kubectlapf/kubectl-apf/internal/model"
	"github.com/kubectlapf/kubectl-apf/internal/observed"
	"github.com/kubectlapf/kubectl-apf/internal/source/apiserver"
)

// maxServers is the most apiservers that are followed at once.
const maxServers = 32

// connectTries is how many connections through a load balancer may meet a dead server before the first read fails.
const connectTries = 4

// Fleet samples several apiservers of one cluster, each over a connection of its own.
type Fleet struct {
	dialer *apiserver.Dialer
	// address is the context's. named is empty if the servers are to be found through it.
	address string
	named   []*url.URL
	// configConn is the connection that Connect last gave, and tried are the addresses of all so far.
	configConn *apiserver.PinnedConn
	tried      []*url.URL
}

// NewFleet prepares to follow the servers at some URLs or, given none, all that it can find. It sends nothing yet.
func NewFleet(client *apiserver.Client, urls []string) (*Fleet, error) {
	if len(urls) > 0 && client.Insecure() {
		return nil, errors.New("--apiserver always verifies TLS, and this context has insecure-skip-tls-verify\n" +
			"Give it the cluster's certificate-authority, and a tls-server-name if need be")
	}
	f := &Fleet{address: client.Address()}
	for _, text := range urls {
		address, err := parseAddress(text)
		if err != nil {
			return nil, err
		}
		if !slices.ContainsFunc(f.named, func(other *url.URL) bool { return *other == *address }) {
			f.named = append(f.named, address)
		}
	}
	if len(f.named) > maxServers {
		return nil, fmt.Errorf("--apiserver names %d servers, and the limit is %d\nFor more, use --prometheus", len(f.named), maxServers)
	}
	var err error
	f.dialer, err = apiserver.NewDialer(client)
	return f, err
}

// parseAddress never quotes its text, which may hold a password.
func parseAddress(text string) (*url.URL, error) {
	const example = "\nWrite it like --apiserver=https://10.0.0.1:6443, once for each server"
	if !strings.Contains(text, "://") {
		text = "https://" + text
	}
	address, err := url.Parse(strings.TrimRight(text, "/"))
	switch {
	case err != nil || address.Hostname() == "" || strings.Contains(text, ","):
		return nil, errors.New("--apiserver is neither a URL nor a host and port" + example)
	case address.Scheme != "https":
		return nil, errors.New("--apiserver must be https, since your credentials go to it" + example)
	case address.User != nil || strings.ContainsAny(text, "?#@"):
		return nil, errors.New("--apiserver takes no user, password or query: the context gives the credentials" + example)
	}
	return address, nil
}

// Connect gives a client for the first server that answers, to read the configuration with.
func (f *Fleet) Connect(ctx context.Context) (*apiserver.Client, error) {
	addresses := slices.DeleteFunc(slices.Clone(f.named), func(address *url.URL) bool { return slices.Contains(f.tried, address) })
	if len(f.named) == 0 {
		addresses = make([]*url.URL, connectTries)
	}
	conn, i, err := f.dialer.DialFirst(ctx, addresses)
	if err != nil {
		return nil, err
	}
	f.configConn, f.tried = conn, append(f.tried, addresses[i])
	return conn.Client, nil
}

// Failover closes the client that Connect gave, which has failed with err.
// It reports whether to Connect again: whether another named server might not fail in the same way.
func (f *Fleet) Failover(err error) bool {
	f.configConn.Close()
	cause := apiserver.CauseOf(err)
	return cause != observed.Forbidden && cause != observed.Unauthorized && len(f.tried) < len(f.named)
}

// Source polls until its context ends or, given once, for one report.
func (f *Fleet) Source(first Start, once model.Maybe[Once]) observed.Source {
	if f.configConn != nil {
		f.configConn.Disconnect() // It connects again if it is needed.
	}
	mp := &multiServerPoller{Fleet: f, first: first, relister: newRelister(), once: once.Known, report: once.Value, listed: first.Unlisted == nil}
	mp.version.Store(&first.Version)
	return mp
}
