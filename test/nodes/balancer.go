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

// balance is the load balancer in front of the API servers. It lasts until the listener is closed.
func (c *Cluster) balance(listener net.Listener) {
	// It only asks for /readyz, and before the cluster has a certificate to check against.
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

// forward takes the first API server that is ready. The last is not asked, so that
// with only one, clients see it start as they would with no balancer.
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
