package e2e

import (
	"context"
	"errors"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	"github.com/rollbook/rollbook/test/lab"
)

func TestStatusOfManyContextsNeedsOnlyToListRolloutsAndSaysWhichDoNotAnswer(t *testing.T) {
	c := newCluster(t)
	c.addDriver(2)
	c.rollbook.start()
	c.applyDriverRollout("").waitStatus("Complete")
	c.rollbook.stop()
	c.must(c.Grant(c.ctx, lab.Alice, policyRule("rollbook.dev", "noderollouts", "list")))

	hanging := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() }))
	defer hanging.Close()
	refusing := httptest.NewServer(nil)
	refusing.Close()
	alice, kubeconfig := c.Config(lab.Alice), clientcmdapi.NewConfig()
	for name, to := range map[string]struct{ server, token string }{
		"prod":    {alice.Host, alice.BearerToken},
		"bobs":    {alice.Host, c.Config(lab.Bob).BearerToken},
		"expired": {alice.Host, "expired"},
		"admins":  {alice.Host, c.Config(lab.Admin).BearerToken},
		"hangs":   {hanging.URL, ""},
		"down":    {refusing.URL, ""},
	} {
		kubeconfig.Clusters[name] = &clientcmdapi.Cluster{Server: to.server, CertificateAuthorityData: alice.CAData}
		kubeconfig.AuthInfos[name] = &clientcmdapi.AuthInfo{Token: to.token}
		kubeconfig.Contexts[name] = &clientcmdapi.Context{Cluster: name, AuthInfo: name}
	}
	file := filepath.Join(t.TempDir(), "kubeconfig")
	c.must(clientcmd.WriteToFile(*kubeconfig, file))
	status := func(args ...string) lab.Result {
		return c.cli(append([]string{"status", "--kubeconfig", file}, args...)...)
	}

	all := status("--all-contexts", "--request-timeout", "4s")
	assert.Equal(t, 1, all.Code)
	assert.Contains(t, all.Stderr, "could not read 4 of 6 clusters: bobs, down, expired and hangs")
	for _, row := range []string{
		`prod +driver +Complete +2/2 +0 +\w+$`, "admins +driver +Complete ", "bobs .* Forbidden: ", "expired .* Unauthorized: ",
		"hangs .* TimedOut: No answer within 4s", "down .* Unreachable: .*connection refused",
	} {
		assert.Regexp(t, "(?m)^"+row, all.Stdout)
	}
	assert.Contains(t, status("--contexts", "admins", "--as", string(lab.Bob)).Stdout, "Forbidden")

	c.applyDriverRollout("maxParallel: 2")
	behind := status(driver, "--contexts", "prod")
	assert.Zero(t, behind.Code)
	assert.Regexp(t, `prod +driver +Complete\? .* rollbook has not yet seen generation 2 of the spec`, behind.Stdout)

	c.rollbook.start()
	c.eventually(func(context.Context) error {
		if shown := status("--contexts", "prod").Stdout; strings.Contains(shown, "Out of date") {
			return errors.New(shown)
		}
		return nil
	})
}
