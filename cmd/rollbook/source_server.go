package main

import (
	"context"
	"crypto/x509"
	"fmt"
	"net/http"
	"net/url"
	"strings"

	"github.com/spf13/cobra"
	"k8s.io/client-go/rest"

	"github.com/rollbook/rollbook/api/client"
)

// connectServer returns a client of the rollbook that --server names.
func connectServer(cmd *cobra.Command, cluster *clusterFlags, address string) (*client.Client, error) {
	// People copy the address from --listen, which has no scheme.
	if !strings.Contains(address, "://") {
		address = "http://" + address
	}
	plain, err := client.New(address, nil)
	if err != nil {
		return nil, usageErrorf("--server: %w", err)
	}
	// client.New has parsed it.
	parsed, _ := url.Parse(address)
	if parsed.Scheme != "https" {
		return plain, nil
	}
	secured, err := tlsClient(cmd.Context(), cluster, parsed.Hostname())
	if err != nil {
		return nil, err
	}
	return client.New(address, secured)
}

// tlsClient returns the client for a server with TLS, and decides who may be sent a token:
//
//   - The kubeconfig's token goes only to a server that has the certificate on the Lease.
//   - A --token also goes to a server whose certificate the system's roots verify.
//   - With --certificate-authority, a --token goes only to a server that this file verifies.
func tlsClient(ctx context.Context, cluster *clusterFlags, host string) (*http.Client, error) {
	given := &rest.Config{BearerToken: *cluster.BearerToken}
	if given.BearerToken != "" && *cluster.CAFile != "" {
		transport, err := rest.TransportFor(&rest.Config{TLSClientConfig: rest.TLSClientConfig{CAFile: *cluster.CAFile, ServerName: *cluster.TLSServerName}})
		if err != nil {
			return nil, fmt.Errorf("--certificate-authority: %w; give a file of PEM certificates", err)
		}
		return withToken(given, transport)
	}
	transport := &http.Transport{Proxy: http.ProxyFromEnvironment, TLSHandshakeTimeout: findTimeout}
	f, noCluster := newFinder(cluster)
	if given.BearerToken == "" {
		if noCluster != nil {
			return nil, fmt.Errorf("a server with TLS needs a token, and %w; or give --token", noCluster)
		}
		return f.pinnedClient(ctx, transport)
	}
	transport.TLSClientConfig = verifiedBy(func(chain []*x509.Certificate) error {
		options := x509.VerifyOptions{DNSName: host, Intermediates: x509.NewCertPool()}
		for _, issuer := range chain[1:] {
			options.Intermediates.AddCert(issuer)
		}
		_, err := chain[0].Verify(options)
		if err != nil && noCluster == nil {
			if unknown := f.checkAgainstLease(ctx, chain[0]); unknown != nil {
				return fmt.Errorf("%w, and %w", err, unknown)
			}
			return nil
		}
		return err
	})
	return withToken(given, transport)
}
