package nodes

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net/http"
	"time"

	"github.com/rollbook/rollbook/test/host"
)

const (
	etcdHealthPort = 2381
	// electionTimeout is how long the remaining members may take to elect a leader. It is shorter than a reboot,
	// so a real loss of quorum is not missed.
	electionTimeout = 4 * time.Second
)

// CheckQuorum returns an error unless a member of etcd serves a linearizable read, which needs a majority.
func (c *Cluster) CheckQuorum(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, electionTimeout)
	defer cancel()
	client := c.httpClient(nil, time.Second)
	defer client.CloseIdleConnections()
	answers := make(chan error, c.ControlPlanes)
	for _, n := range c.controlPlane() {
		go func() {
			answers <- host.Wait(ctx, func(ctx context.Context) error {
				return host.Get(ctx, client, "http://"+n.address(etcdHealthPort)+"/readyz/linearizable_read")
			})
		}()
	}
	var errs []error
	for range c.ControlPlanes {
		err := <-answers
		if err == nil {
			return nil
		}
		errs = append(errs, err)
	}
	return fmt.Errorf("etcd has no quorum at %s: %w", time.Now().Format(time.TimeOnly), errors.Join(errs...))
}

func (c *Cluster) httpClient(config *tls.Config, timeout time.Duration) *http.Client {
	return &http.Client{Transport: &http.Transport{DialContext: c.network.Dial, TLSClientConfig: config}, Timeout: timeout}
}
