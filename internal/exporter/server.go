package exporter

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"log/slog"
	"net"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"
	"github.com/prometheus/exporter-toolkit/web"
)

// Server serves /metrics, /healthz and /readyz.
type Server struct {
	net.Listener
	webConfigFile string
}

// Listen takes a port, or a host and port. With no host it is on loopback. The file, if any, is exporter-toolkit's.
func Listen(address, webConfigFile string) (*Server, error) {
	if !strings.Contains(address, ":") {
		address = ":" + address
	}
	host, port, err := net.SplitHostPort(address)
	if _, notPort := strconv.ParseUint(port, 10, 16); err != nil || notPort != nil {
		return nil, errors.New("--listen is neither a port nor a host and port\nWrite it like 9090 for loopback, or 0.0.0.0:9090 for every interface")
	}
	if err := web.Validate(webConfigFile); err != nil {
		return nil, fmt.Errorf("cannot use --web-config-file: %w\nCheck it with: promtool check web-config FILE", err)
	}
	listener, err := net.Listen("tcp", net.JoinHostPort(cmp.Or(host, "127.0.0.1"), port))
	if err != nil {
		return nil, fmt.Errorf("cannot serve the metrics: %w\nGive --listen a free port, and an address of this machine", err)
	}
	return &Server{listener, webConfigFile}, nil
}

// Serve gives nil once the context has ended.
func (s *Server) Serve(ctx context.Context, source Source, logger *slog.Logger) error {
	server := &http.Server{
		Handler: Handler(source), ReadTimeout: 10 * time.Second, WriteTimeout: time.Minute, IdleTimeout: 5 * time.Minute,
		ErrorLog: log.New(io.Discard, "", 0), // Every TCP probe of a TLS port would be a line.
	}
	defer context.AfterFunc(ctx, func() { server.Close() })()
	if err := web.Serve(s.Listener, server, &web.FlagConfig{WebConfigFile: &s.webConfigFile}, logger); ctx.Err() == nil {
		return fmt.Errorf("stopped serving the metrics: %w", err)
	}
	return nil
}

// Handler is what a Server serves. Its health checks do not depend on the apiserver,
// so that a pod is not restarted or dropped from scraping just when it is needed.
func Handler(source Source) http.Handler {
	registry := prometheus.NewRegistry()
	registry.MustRegister(newCollector(source), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	healthy := func(w http.ResponseWriter, _ *http.Request) {
		source.Status() // It does not return if the diagnosis is stuck.
		fmt.Fprintln(w, "ok")
	}
	mux := http.NewServeMux()
	mux.Handle("GET /metrics", promhttp.HandlerFor(registry, promhttp.HandlerOpts{MaxRequestsInFlight: 10}))
	mux.HandleFunc("GET /healthz", healthy)
	mux.HandleFunc("GET /readyz", healthy)
	return mux
}
