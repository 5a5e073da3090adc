package nodes

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net/http"
	"time"

	"github.com/rollbook/rollbook/test/host"
)

const (
	etcdHealthPort = 2381
	// election is how long the members that are left may take to choose a leader. A node is dark for longer in a reboot.
	election = 4 * time.Second
)

// CheckQuorum returns an error unless a member of etcd serves a linearizable read, which takes a majority.
func (c *Cluster) CheckQuorum(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, election)
	defer cancel()
	client := c.httpClient(nil, time.Second)
	defer client.CloseIdleConnections()
	answers := make(chan error, c.ControlPlanes)
	for _, n := range c.controlPlane() {
		go func() {
			answers <- host.Wait(ctx, func(ctx context.Context) error {
				return get(ctx, client, "http://"+n.address(etcdHealthPort)+"/readyz/linearizable_read")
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

func get(ctx context.Context, client *http.Client, url string) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
	if err != nil {
		return err
	}
	response, err := client.Do(request)
	if err != nil {
		return err
	}
	defer func() { _ = response.Body.Close() }()
	body, err := io.ReadAll(response.Body)
	if response.StatusCode != http.StatusOK {
		return fmt.Errorf("%s: %s: %s", url, response.Status, body)
	}
	return err
}
