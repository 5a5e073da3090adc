package e2e

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/client-go/util/cert"

	"github.com/rollbook/rollbook/test/lab"
)

var readJournalRule = rbacv1.PolicyRule{APIGroups: []string{"rollbook.dev"}, Resources: []string{"noderollouts/journal"}, Verbs: []string{"get"}}

// writeKeyPair writes a new self-signed certificate and key into dir, and returns a client that trusts
// only that certificate.
func writeKeyPair(t *testing.T, dir string) *http.Client {
	t.Helper()
	certificate, key, err := cert.GenerateSelfSignedCertKey("127.0.0.1", nil, nil)
	require.NoError(t, err)
	require.NoError(t, os.WriteFile(filepath.Join(dir, "tls.crt"), certificate, 0o600))
	require.NoError(t, os.WriteFile(filepath.Join(dir, "tls.key"), key, 0o600))
	roots := x509.NewCertPool()
	require.True(t, roots.AppendCertsFromPEM(certificate))
	return &http.Client{Transport: &http.Transport{TLSClientConfig: &tls.Config{RootCAs: roots}, DisableKeepAlives: true}}
}

func tlsFlags(dir string) []string {
	return []string{"--tls-cert", filepath.Join(dir, "tls.crt"), "--tls-key", filepath.Join(dir, "tls.key")}
}

func TestWithTLSTheAPIRequiresATokenAndRBACAndReloadsItsCertificate(t *testing.T) {
	c, keys := newCluster(t), t.TempDir()
	httpsClient := writeKeyPair(t, keys)
	c.must(c.Grant(c.ctx, lab.Alice, readJournalRule))
	c.must(c.Grant(c.ctx, lab.Bob, rbacv1.PolicyRule{APIGroups: []string{"rollbook.dev"}, Resources: []string{"noderollouts"}, Verbs: []string{"get", "list"}}))
	c.rollbook.flags = tlsFlags(keys)
	c.rollbook.start()
	server := strings.Replace(c.rollbook.server, "http:", "https:", 1)
	rollouts, alice, bob := server+"/api/v1/rollouts", c.Config(lab.Alice).BearerToken, c.Config(lab.Bob).BearerToken
	expect := func(r httpRequest, status int, text string) {
		t.Helper()
		got, body, err := r.send(c.ctx, httpsClient)
		c.must(err)
		assert.Equal(t, status, got, "%s %s: %s", r.method, r.url, body)
		assert.Contains(t, body, text)
	}

	for _, route := range []string{"/api/v1/rollouts", "/api/v1/events", "/api/v1/events/stream", "/api/v1/journal/backup"} {
		expect(httpRequest{url: server + route}, http.StatusUnauthorized, "kubectl create token")
		expect(httpRequest{url: server + route, token: bob}, http.StatusForbidden, "noderollouts/journal")
	}
	expect(httpRequest{url: rollouts, token: "mistyped"}, http.StatusUnauthorized, "does not accept this token")
	expect(httpRequest{url: rollouts, token: strings.Repeat("x", 20<<10)}, http.StatusUnauthorized, "limit of 16 KiB")
	for _, method := range []string{http.MethodPost, http.MethodPut, http.MethodPatch, http.MethodDelete} {
		expect(httpRequest{method: method, url: rollouts, token: alice}, http.StatusMethodNotAllowed, "only reads")
	}
	page, _, err := httpRequest{url: server + "/"}.send(c.ctx, httpsClient)
	c.must(err)
	assert.Equal(t, http.StatusOK, page, "the page's files need no token")

	reviews := func() int { return len(c.requests(func(r lab.Request) bool { return r.Resource == "tokenreviews" })) }
	const asked = 20
	before := reviews()
	for range asked {
		expect(httpRequest{url: rollouts, host: "rollbook.rollbook.svc", token: alice}, http.StatusOK, `"items"`)
	}
	assert.Less(t, reviews()-before, asked/2, "token reviews are cached")

	// While a rotation is half written, the server keeps using the old certificate.
	c.must(os.WriteFile(filepath.Join(keys, "tls.key"), nil, 0o600))
	c.eventually(func(context.Context) error {
		expect(httpRequest{url: rollouts, token: alice}, http.StatusOK, "")
		if !strings.Contains(c.rollbook.Log(), "cannot reload the certificate") {
			return errors.New("the empty key has not been noticed")
		}
		return nil
	})
	httpsClient = writeKeyPair(t, keys)
	c.eventually(func(ctx context.Context) error {
		_, _, err := httpRequest{url: rollouts, token: alice}.send(ctx, httpsClient)
		return err
	})
	assert.NotContains(t, c.rollbook.Log(), alice)
}
