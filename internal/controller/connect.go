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

// connect checks that this is the journal's cluster and that it serves
// NodeRollouts, and returns who the cluster takes rollbook for.
//
// On a first start, a cluster that does not answer is a mistake in the setup. On
// a later one it is an outage, perhaps of the very node that is being upgraded,
// and exiting would only add a crash loop's backoff to it.
func (c *controller) connect(ctx context.Context) (string, error) {
	known := c.Journal.Info().Cluster != ""
	var refusals refusal.Series
	for tries := 0; ; tries++ {
		cluster, user, err := c.identify(ctx)
		if err == nil {
			return user, c.Journal.Bind(cluster)
		}
		outage, down := errors.AsType[apiserver.Unreachable](err)
		rejected := known && errors.Is(err, apiserver.ErrCredentials)
		if refusals.Lasts(rejected) || !down && !rejected || !known && (!outage.Listening() || tries == firstTries) {
			return "", err
		}
		if tries == 0 && known {
			c.Log.Warn("cannot reach the cluster; still trying", "server", c.Cluster.Host, "error", cmp.Or(outage.Cause, err))
		}
		if !pause(ctx, time.Second/2) {
			return "", ctx.Err()
		}
	}
}

// firstTries is how often a first start bears with a server that is there but fails.
const firstTries = 10

// identify takes the UID of the kube-system namespace for the cluster's identity.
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
