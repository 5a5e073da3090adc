package api

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"time"

	"golang.org/x/sync/semaphore"
	authenticationv1 "k8s.io/api/authentication/v1"
	authorizationv1 "k8s.io/api/authorization/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/cache"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/kubernetes"

	"github.com/rollbook/rollbook/api/client"
	"github.com/rollbook/rollbook/api/v1alpha1"
	"github.com/rollbook/rollbook/internal/query"
)

const (
	// The result of a token's review is cached for this long.
	allowedTTL, deniedTTL = 10 * time.Second, 2 * time.Second
	maxCached             = 1024
	maxToken              = 16 << 10
	// maxReviews keeps callers without a valid token from loading the API server through rollbook.
	maxReviews    = 4
	reviewTimeout = 5 * time.Second
)

// readJournal is the one permission that every route needs. The subresource exists only in RBAC,
// so that a user who may read NodeRollouts cannot also read every pod's labels.
var readJournal = authorizationv1.ResourceAttributes{
	Verb: "get", Group: v1alpha1.Resource.Group, Resource: "noderollouts", Subresource: "journal",
}

// authorizer checks bearer tokens with the API server, and caches the results.
type authorizer struct {
	cluster kubernetes.Interface
	// Two caches, so that a flood of invalid tokens cannot evict a valid one.
	allowed, denied *cache.LRUExpireCache
	reviews         *semaphore.Weighted
}

// Protect puts the handler of [NewHandler] behind Kubernetes' own access control,
// for serving over TLS. A route under /api needs a bearer token whose user may
// get noderollouts/journal. The page's files contain no data and need none.
func Protect(next http.Handler, cluster kubernetes.Interface) http.Handler {
	a := &authorizer{cluster, cache.NewLRUExpireCache(maxCached), cache.NewLRUExpireCache(maxCached), semaphore.NewWeighted(maxReviews)}
	return readOnly(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		ctx, cancel := context.WithCancel(r.Context())
		defer cancel()
		if strings.HasPrefix(r.URL.Path, "/api/") {
			token := bearerToken(r)
			if denial := a.authorize(ctx, token); denial != nil {
				if denial.Status == http.StatusUnauthorized {
					w.Header().Set("WWW-Authenticate", `Bearer realm="rollbook"`)
				}
				writeError(w, denial)
				return
			}
			go a.cancelIfRevoked(ctx, token, cancel)
		}
		// Skip the check of Host. It guards against DNS rebinding, which the token and the certificate already prevent.
		r = r.WithContext(ctx)
		r.Host = "localhost"
		next.ServeHTTP(w, r)
	}))
}

func bearerToken(r *http.Request) string {
	scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " ")
	if !strings.EqualFold(scheme, "Bearer") {
		return ""
	}
	return strings.TrimSpace(token)
}

// cancelIfRevoked checks the token again while a long request runs, such as a stream, and cancels the
// request if its permission was revoked. It does not cancel because the API server is down.
func (a *authorizer) cancelIfRevoked(ctx context.Context, token string, cancel func()) {
	defer cancel()
	// The only error is that the request has ended.
	_ = wait.PollUntilContextCancel(ctx, 3*allowedTTL, false, func(ctx context.Context) (revoked bool, _ error) {
		denial := a.authorize(ctx, token)
		return denial != nil && denial.Status != http.StatusServiceUnavailable, nil
	})
}

func (a *authorizer) authorize(ctx context.Context, token string) *client.Problem {
	switch {
	case token == "":
		return query.Problem(http.StatusUnauthorized, "this API needs a Kubernetes bearer token; get one with kubectl create token, and give it as --token or in the header Authorization")
	case len(token) > maxToken:
		return query.Problem(http.StatusUnauthorized, fmt.Sprintf("the token is longer than the limit of %d KiB", maxToken>>10))
	}
	key := sha256.Sum256([]byte(token))
	if denial, known := a.cached(key); known {
		return denial
	}
	ctx, cancel := context.WithTimeout(ctx, reviewTimeout)
	defer cancel()
	if a.reviews.Acquire(ctx, 1) != nil {
		return query.Problem(http.StatusServiceUnavailable, "too many tokens wait to be checked; try again")
	}
	defer a.reviews.Release(1)
	if denial, known := a.cached(key); known {
		return denial
	}
	err := a.review(ctx, token)
	denial, denied := errors.AsType[*client.Problem](err)
	switch {
	case denied:
		a.denied.Add(key, denial, deniedTTL)
	case err != nil:
		return query.Problem(http.StatusServiceUnavailable, "cannot check the token: "+err.Error()+
			"; rollbook needs the API server, and the right to create tokenreviews and subjectaccessreviews")
	default:
		a.allowed.Add(key, struct{}{}, allowedTTL)
	}
	return denial
}

func (a *authorizer) cached(key [sha256.Size]byte) (denial *client.Problem, known bool) {
	if _, known = a.allowed.Get(key); known {
		return nil, true
	}
	entry, _ := a.denied.Get(key)
	denial, known = entry.(*client.Problem)
	return denial, known
}

// review asks the API server. If the token is denied, the error is a *client.Problem.
func (a *authorizer) review(ctx context.Context, token string) error {
	identity, err := a.cluster.AuthenticationV1().TokenReviews().Create(ctx,
		&authenticationv1.TokenReview{Spec: authenticationv1.TokenReviewSpec{Token: token}}, metav1.CreateOptions{})
	if err != nil {
		return err
	}
	if !identity.Status.Authenticated {
		return query.Problem(http.StatusUnauthorized, "the cluster does not accept this token; it may have expired, or be another cluster's")
	}
	user := identity.Status.User
	spec := authorizationv1.SubjectAccessReviewSpec{
		ResourceAttributes: &readJournal, User: user.Username, UID: user.UID, Groups: user.Groups, Extra: map[string]authorizationv1.ExtraValue{},
	}
	for key, values := range user.Extra {
		spec.Extra[key] = authorizationv1.ExtraValue(values)
	}
	access, err := a.cluster.AuthorizationV1().SubjectAccessReviews().Create(ctx, &authorizationv1.SubjectAccessReview{Spec: spec}, metav1.CreateOptions{})
	if err == nil && !access.Status.Allowed {
		return query.Problem(http.StatusForbidden, fmt.Sprintf("user %q may not read the journal; bind a ClusterRole that allows get on noderollouts/journal in the group %s", user.Username, v1alpha1.Resource.Group))
	}
	return err
}
