package nodes

import (
	"context"
	"crypto/tls"
	"io"
	"net"
	"net/http"
	"time"

	"github.com/rollbook/rollbook/test/host"
)

// balance runs a TCP load balancer in front of the API servers, until the listener is closed.
func (c *Cluster) balance(listener net.Listener) {
	// The probe skips TLS verification: it only gets /readyz, and starts before the cluster has a CA.
	probe := c.httpClient(&tls.Config{InsecureSkipVerify: true}, 2*time.Second)
	defer probe.CloseIdleConnections()
	for {
		client, err := listener.Accept()
		if err != nil {
			return
		}
		go c.forward(client, probe)
	}
}

// forward connects the client to the first API server that is ready. The last one is used without a probe, so that
// in a cluster with a single API server, clients see it start as they would without a balancer.
func (c *Cluster) forward(client net.Conn, probe *http.Client) {
	defer func() { _ = client.Close() }()
	ctx := context.Background()
	candidates := c.controlPlane()
	for len(candidates) > 1 && host.Get(ctx, probe, "https://"+candidates[0].address(apiPort)+"/readyz") != nil {
		candidates = candidates[1:]
	}
	server, err := c.network.Dial(ctx, "tcp", candidates[0].address(apiPort))
	if err != nil {
		return
	}
	go func() {
		_, _ = io.Copy(server, client)
		_ = server.Close()
	}()
	_, _ = io.Copy(client, server)
}
