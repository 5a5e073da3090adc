package nodes

import (
	"context"
	"crypto/tls"
	"fmt"
	"io"
	"net/http"
	"time"
)

const etcdHealthPort = 2381

// AskEtcd asks the etcd member on a control-plane node for one of its health checks. The
// check /livez needs only that member, and /readyz/linearizable_read needs a quorum.
func (c *Cluster) AskEtcd(ctx context.Context, n *Node, check string) error {
	client := c.httpClient(nil, 10*time.Second)
	defer client.CloseIdleConnections()
	return get(ctx, client, "http://"+n.address(etcdHealthPort)+check)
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
