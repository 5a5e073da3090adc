package install

import (
	"context"
	"net/http"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/client-go/rest"

	"github.com/rollbook/rollbook/api/client"
	"github.com/rollbook/rollbook/test/lab"
	"github.com/rollbook/rollbook/test/lab/labtest"
)

func TestWithTLSAViewerReadsAnOperatorPausesAndTheReviewRightsAreUsed(t *testing.T) {
	l, ctx := labtest.New(t), t.Context()
	text, manifest := render(t, "--set", "tls.secretName=tls,journal.retainAge=90d,credentials.prometheus=reader",
		"--set-json", `viewers=[{"kind": "User", "name": "alice"}],operators=[{"kind": "User", "name": "bob"}]`)
	require.NoError(t, l.Apply(ctx, text))
	require.NoError(t, l.Apply(ctx, []byte(driverRollout)))
	binary, err := l.RollbookBinary(ctx)
	require.NoError(t, err)
	// Serve the lab's certificate, which the lab's users already trust.
	process, address := startAsPod(t, l, manifest, binary, map[string]string{
		"--tls-cert": filepath.Join(l.Dir, "tls.crt"), "--tls-key": filepath.Join(l.Dir, "tls.key"), "--credentials": t.TempDir(),
	})

	for _, user := range []lab.User{lab.Alice, lab.Bob} {
		httpClient, err := rest.HTTPClientFor(l.Config(user))
		require.NoError(t, err)
		api, err := client.New("https://"+address, httpClient)
		require.NoError(t, err)
		require.NoError(t, process.WaitUntil(ctx, func(ctx context.Context) error {
			_, err := api.Rollouts(ctx)
			return err
		}))
	}
	requests, err := l.Requests(ctx, lab.Rollbook)
	require.NoError(t, err)
	for _, resource := range []string{"tokenreviews", "subjectaccessreviews"} {
		assert.NotEmpty(t, requests.Where(func(r lab.Request) bool { return r.Resource == resource && r.Code == http.StatusCreated }), resource)
	}

	found, err := l.RunRollbook(ctx, "status", "--server", "https://"+address, "--kubeconfig", l.Kubeconfig(lab.Alice))
	require.NoError(t, err)
	assert.Zero(t, found.Code, "a viewer may read the Lease, which vouches for the certificate: %s", found.Stderr)
	for pod, allowed := range map[string]bool{"rollbook-0": true, "another": false} {
		_, err := l.Kubectl(ctx, "auth", "can-i", "create", "pods/"+pod, "--subresource=portforward", "-n", "rollbook", "--as=alice")
		assert.Equal(t, allowed, err == nil, "a viewer's port-forward to %s: %v", pod, err)
	}

	for _, user := range []string{"alice", "bob"} {
		for verb, allowed := range map[string]bool{"list": true, "create": false, "patch": false, "delete": false} {
			_, err := l.Kubectl(ctx, "auth", "can-i", verb, "nodebudgets.rollbook.dev", "--as="+user)
			assert.Equal(t, allowed, err == nil, "%s nodebudgets as %s: %v", verb, user, err)
		}
	}

	for user, code := range map[lab.User]int{lab.Alice: 1, lab.Bob: 0} {
		kubectl(t, l, "patch", "noderollout/driver", "--type=merge", "--patch", `{"spec": {"paused": false}}`)
		paused, err := l.RunRollbook(ctx, "pause", "driver", "--kubeconfig", l.Kubeconfig(user))
		require.NoError(t, err)
		assert.Equal(t, code, paused.Code, "pause as %s: %s", user, paused.Stderr)
	}
}
