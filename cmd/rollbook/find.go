package main

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net/http"
	"time"

	"github.com/spf13/cobra"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/rest"

	"github.com/rollbook/rollbook/api/client"
	"github.com/rollbook/rollbook/internal/apiserver"
	"github.com/rollbook/rollbook/internal/lease"
)

const (
	// findTimeout limits each stage of connecting to the controller. It does not apply to the API's answers.
	findTimeout = 20 * time.Second
	// leaseLag is how long it can take until a reloaded certificate is recorded on the Lease.
	leaseLag = 5 * time.Second
)

// finder locates the controller through the Lease. The Lease can be trusted,
// because it is read from the cluster's own API server.
type finder struct{ *apiserver.Client }

func newFinder(cluster *clusterFlags) (*finder, error) {
	config, _, err := cluster.load()
	if err != nil {
		return nil, err
	}
	clients, err := apiserver.NewClient(config)
	return &finder{clients}, err
}

// findController returns a client of the rollbook that holds the Lease, through
// a port-forward, and the function that ends it.
func findController(cmd *cobra.Command, cluster *clusterFlags) (*client.Client, func(), error) {
	f, err := newFinder(cluster)
	if err != nil {
		return nil, nil, fmt.Errorf("%w; or read without a cluster, with --journal DIR or --server URL", err)
	}
	t := &tunnel{finder: f}
	if err := t.open(cmd.Context()); err != nil {
		return nil, nil, err
	}
	transport := &http.Transport{DialContext: t.dial, TLSHandshakeTimeout: findTimeout}
	scheme, httpClient := "http", &http.Client{Transport: transport}
	if t.endpoint.Certificate != "" {
		scheme = "https"
		httpClient, err = f.pinnedClient(cmd.Context(), transport)
	}
	var server *client.Client
	if err == nil {
		server, err = client.New(fmt.Sprintf("%s://localhost:%d", scheme, t.endpoint.Port), httpClient)
	}
	if err != nil {
		t.close()
		return nil, nil, err
	}
	return server, func() { transport.CloseIdleConnections(); t.close() }, nil
}

func (f *finder) locate(ctx context.Context) (lease.Endpoint, error) {
	ctx, cancel := context.WithTimeout(ctx, findTimeout)
	defer cancel()
	endpoint, err := lease.Locate(ctx, f.CoordinationV1())
	switch {
	case err == nil:
		return endpoint, nil
	case apierrors.IsNotFound(err) || errors.Is(err, lease.ErrNoEndpoint):
		return endpoint, fmt.Errorf("%w in the cluster at %s; look at its pod with kubectl get pods -A -l app.kubernetes.io/name=rollbook, or read a journal with --journal DIR", lease.ErrNoEndpoint, f.Config.Host)
	case errors.Is(err, lease.ErrGarbledEndpoint):
		return endpoint, fmt.Errorf("cannot find rollbook: %w; a running rollbook writes it again within seconds, so try again, or give --server URL", err)
	case apierrors.IsForbidden(err):
		return endpoint, fmt.Errorf("cannot find rollbook: %w; ask for get on the Lease %s/%s, or give --server URL", err, lease.Namespace, lease.Name)
	}
	return endpoint, fmt.Errorf("cannot find rollbook: %w; check --kubeconfig and --context, or give --server URL or --journal DIR", err)
}

// pinnedClient returns a client that sends the user's token, and only to a
// server that has the certificate recorded on the Lease.
func (f *finder) pinnedClient(ctx context.Context, transport *http.Transport) (*http.Client, error) {
	transport.TLSClientConfig = verifiedBy(func(chain []*x509.Certificate) error { return f.checkAgainstLease(ctx, chain[0]) })
	config := rest.CopyConfig(f.Config)
	config.Username, config.Password, config.Impersonate = "", "", rest.ImpersonationConfig{}
	return withToken(config, transport)
}

func (f *finder) checkAgainstLease(ctx context.Context, certificate *x509.Certificate) error {
	var unread error
	err := wait.PollUntilContextTimeout(ctx, leaseLag/10, leaseLag, true, func(context.Context) (bool, error) {
		var endpoint lease.Endpoint
		endpoint, unread = f.locate(ctx)
		return endpoint.Certificate == lease.Fingerprint(certificate.Raw), unread
	})
	if err == nil || unread != nil {
		return unread
	}
	return fmt.Errorf("its certificate is not the one on the Lease %s/%s, so no token was sent", lease.Namespace, lease.Name)
}

// verifiedBy returns a TLS configuration that calls verify in place of the
// standard check, which knows only host names and public roots.
func verifiedBy(verify func(chain []*x509.Certificate) error) *tls.Config {
	return &tls.Config{
		MinVersion: tls.VersionTLS12, InsecureSkipVerify: true,
		VerifyConnection: func(state tls.ConnectionState) error { return verify(state.PeerCertificates) },
	}
}

func withToken(config *rest.Config, transport http.RoundTripper) (*http.Client, error) {
	wrapped, err := rest.HTTPWrappersForConfig(config, transport)
	// Redirects are not followed, because the token would be sent to their target too, even over plain HTTP.
	return &http.Client{Transport: wrapped, CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}, err
}
