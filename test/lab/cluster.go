package lab

import (
	"context"
	"fmt"
	"net"
	"os"
	"path/filepath"
)

const loopback = "127.0.0.1"

// Options describe a cluster.
type Options struct {
	Release Release
	Users   []User   // besides Admin
	Flags   []string // added to every kube-apiserver's
}

// Cluster is an etcd and the apiservers on it. It embeds the first of them.
type Cluster struct {
	*Server

	options     Options
	dir         string
	credentials *credentials
	etcd        *process
	etcdURL     string
	servers     []*Server
}

// Start returns a cluster with one ready apiserver. ctx bounds only the start:
// the cluster runs until Close, or until this program ends.
func Start(ctx context.Context, options Options) (_ *Cluster, err error) {
	dir, err := os.MkdirTemp("", "apf-lab-")
	if err != nil {
		return nil, err
	}
	c := &Cluster{options: options, dir: dir}
	defer func() {
		if err != nil {
			c.Close()
		}
	}()
	if c.credentials, err = newCredentials(dir, options.Users); err != nil {
		return nil, err
	}
	if err := c.startEtcd(ctx); err != nil {
		return nil, err
	}
	if c.Server, err = c.Join(ctx); err != nil {
		return nil, err
	}
	return c, nil
}

// Join starts one more apiserver, with flags added to the cluster's.
func (c *Cluster) Join(ctx context.Context, flags ...string) (*Server, error) {
	s, err := newServer(c, filepath.Join(c.dir, fmt.Sprintf("apiserver-%d", len(c.servers))), flags)
	if err != nil {
		return nil, err
	}
	c.servers = append(c.servers, s)
	if err := s.Restart(ctx); err != nil {
		return nil, err
	}
	return s, nil
}

// Close ends every process of the cluster and removes its files.
func (c *Cluster) Close() error {
	for _, s := range c.servers {
		s.Kill()
	}
	c.etcd.kill()
	return os.RemoveAll(c.dir)
}

func (c *Cluster) startEtcd(ctx context.Context) error {
	addresses, err := freeAddresses(2)
	if err != nil {
		return err
	}
	c.etcdURL = "http://" + addresses[0]
	peerURL := "http://" + addresses[1]
	logPath := filepath.Join(c.dir, "etcd.log")
	c.etcd, err = daemon(logPath, c.options.Release.Etcd,
		"--data-dir="+filepath.Join(c.dir, "etcd"), "--unsafe-no-fsync",
		"--listen-client-urls="+c.etcdURL, "--advertise-client-urls="+c.etcdURL,
		"--listen-peer-urls="+peerURL, "--initial-advertise-peer-urls="+peerURL,
		"--initial-cluster=default="+peerURL)
	if err != nil {
		return fmt.Errorf("starting etcd: %w", err)
	}
	err = Until(ctx, func(ctx context.Context) error {
		if !c.etcd.running() {
			return hopeless{fmt.Errorf("it ended with %s", c.etcd.cmd.ProcessState)}
		}
		conn, err := new(net.Dialer).DialContext(ctx, "tcp", addresses[0])
		if err != nil {
			return err
		}
		return conn.Close()
	})
	if err != nil {
		return withLogTail(fmt.Errorf("starting etcd: %w", err), logPath)
	}
	return nil
}

// freeAddresses holds each port until it has them all, so that they differ.
func freeAddresses(n int) ([]string, error) {
	var addresses []string
	for range n {
		listener, err := net.Listen("tcp", loopback+":0")
		if err != nil {
			return nil, err
		}
		defer listener.Close()
		addresses = append(addresses, listener.Addr().String())
	}
	return addresses, nil
}
