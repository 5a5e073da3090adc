package controller

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"time"

	authenticationv1 "k8s.io/api/authentication/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/rollbook/rollbook/api/v1alpha1"
	"github.com/rollbook/rollbook/internal/apiserver"
	"github.com/rollbook/rollbook/internal/event"
	"github.com/rollbook/rollbook/internal/query/wording"
	"github.com/rollbook/rollbook/internal/refusal"
)

// connect checks that the cluster is the one that the journal belongs to and that it
// has the NodeRollout CRD. It returns rollbook's user name there.
//
// On the first start, a cluster that does not answer means a mistake in the setup, so connect fails.
// On a later start it means an outage, perhaps of the node that is being upgraded. connect then keeps
// trying, because exiting would only add the backoff of a crash loop.
func (c *controller) connect(ctx context.Context) (string, error) {
	laterStart := c.Journal.Info().Cluster != ""
	var refusals refusal.Series
	for tries := 0; ; tries++ {
		cluster, user, err := c.identify(ctx)
		if err == nil {
			return user, c.Journal.Bind(cluster)
		}
		outage, down := errors.AsType[apiserver.Unreachable](err)
		rejected := laterStart && errors.Is(err, apiserver.ErrCredentials)
		if refusals.Lasts(rejected) || !down && !rejected || !laterStart && (!outage.Listening() || tries == firstStartTries) {
			return "", err
		}
		if tries == 0 && laterStart {
			c.Log.Warn("cannot reach the cluster; still trying", "server", c.Cluster.Host, "error", cmp.Or(outage.Cause, err))
		}
		if !sleep(ctx, time.Second/2) {
			return "", ctx.Err()
		}
	}
}

// firstStartTries is how often the first start retries a server that accepts connections but returns errors.
const firstStartTries = 10

// identify returns the UID of the kube-system namespace, which serves as
// the cluster's identity, and rollbook's user name.
func (c *controller) identify(ctx context.Context) (cluster, user string, err error) {
	ctx, cancel := context.WithTimeout(ctx, apiserver.RequestTimeout)
	defer cancel()
	self, err := c.client.AuthenticationV1().SelfSubjectReviews().Create(ctx, &authenticationv1.SelfSubjectReview{}, metav1.CreateOptions{})
	if err == nil {
		user = self.Status.UserInfo.Username
	} else if !apierrors.IsNotFound(err) && !apierrors.IsForbidden(err) {
		return "", "", apiserver.Explain(c.Cluster.Host, err)
	}
	var code int
	err = c.client.Discovery().RESTClient().Get().AbsPath("/apis", v1alpha1.GroupVersion.String()).Do(ctx).StatusCode(&code).Error()
	if code == http.StatusNotFound {
		return "", "", fmt.Errorf("the cluster at %s has no NodeRollout CRD; install it with: kubectl apply -f deploy/crd", c.Cluster.Host)
	}
	if err != nil && code != http.StatusForbidden {
		return "", "", apiserver.Explain(c.Cluster.Host, err)
	}
	system, err := c.client.CoreV1().Namespaces().Get(ctx, metav1.NamespaceSystem, metav1.GetOptions{})
	if apierrors.IsForbidden(err) {
		return "", "", errors.New("cannot tell which cluster this is: " + wording.MissingPermission(user, event.Permission{Verbs: []string{"get"}, Resource: "namespaces"}))
	}
	if err != nil {
		return "", "", apiserver.Explain(c.Cluster.Host, err)
	}
	return string(system.UID), user, nil
}
