package api

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"time"

	authenticationv1 "k8s.io/api/authentication/v1"
	authorizationv1 "k8s.io/api/authorization/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/cache"
	"k8s.io/client-go/kubernetes"

	"github.com/rollbook/rollbook/api/client"
	"github.com/rollbook/rollbook/api/v1alpha1"
	"github.com/rollbook/rollbook/internal/query"
)

const (
	admitFor, refuseFor = 10 * time.Second, 2 * time.Second
	maxVerdicts         = 1024
	maxToken            = 16 << 10
	// maxReviews keeps callers without a valid token from loading the API server through rollbook.
	maxReviews    = 4
	reviewTimeout = 5 * time.Second
)

// readJournal is the one right that every route needs. The subresource exists
// only in RBAC, so that reading NodeRollouts does not imply reading every pod's labels.
var readJournal = authorizationv1.ResourceAttributes{
	Verb: "get", Group: v1alpha1.Resource.Group, Resource: "noderollouts", Subresource: "journal",
}

type doorkeeper struct {
	cluster kubernetes.Interface
	// Two caches, so that a flood of bad tokens pushes out no good one.
	admitted, refused *cache.LRUExpireCache
	reviews           chan struct{}
}

// Protect puts the handler of [NewHandler] behind Kubernetes' own access control,
// for serving over TLS. A route under /api needs a bearer token whose user may
// get noderollouts/journal. The page's files hold no data and need none.
func Protect(next http.Handler, cluster kubernetes.Interface) http.Handler {
	d := &doorkeeper{cluster, cache.NewLRUExpireCache(maxVerdicts), cache.NewLRUExpireCache(maxVerdicts), make(chan struct{}, maxReviews)}
	return readOnly(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		ctx, cut := context.WithCancel(r.Context())
		defer cut()
		if strings.HasPrefix(r.URL.Path, "/api/") {
			token := bearerToken(r)
			if refusal := d.admit(ctx, token); refusal != nil {
				if refusal.Status == http.StatusUnauthorized {
					w.Header().Set("WWW-Authenticate", `Bearer realm="rollbook"`)
				}
				writeError(w, refusal)
				return
			}
			go d.escort(ctx, token, cut)
		}
		// The check of Host is against rebinding a name, which a token and a certificate both defeat.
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

// escort ends a stream whose reader has lost the right to it. An outage of the API server ends none.
func (d *doorkeeper) escort(ctx context.Context, token string, cut func()) {
	ticker := time.NewTicker(3 * admitFor)
	defer ticker.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
			if refusal := d.admit(ctx, token); refusal != nil && refusal.Status != http.StatusServiceUnavailable {
				cut()
			}
		}
	}
}

func (d *doorkeeper) admit(ctx context.Context, token string) *client.Problem {
	switch {
	case token == "":
		return query.Problem(http.StatusUnauthorized, "this API needs a Kubernetes bearer token; get one with kubectl create token, and give it as --token or in the header Authorization")
	case len(token) > maxToken:
		return query.Problem(http.StatusUnauthorized, fmt.Sprintf("the token is longer than the limit of %d KiB", maxToken>>10))
	}
	key := sha256.Sum256([]byte(token))
	if refusal, known := d.recall(key); known {
		return refusal
	}
	ctx, cancel := context.WithTimeout(ctx, reviewTimeout)
	defer cancel()
	select {
	case d.reviews <- struct{}{}:
		defer func() { <-d.reviews }()
	case <-ctx.Done():
		return query.Problem(http.StatusServiceUnavailable, "too many tokens wait to be checked; try again")
	}
	if refusal, known := d.recall(key); known {
		return refusal
	}
	err := d.review(ctx, token)
	refusal, refused := errors.AsType[*client.Problem](err)
	switch {
	case refused:
		d.refused.Add(key, refusal, refuseFor)
	case err != nil:
		return query.Problem(http.StatusServiceUnavailable, "cannot check the token: "+err.Error()+
			"; rollbook needs the API server, and the right to create tokenreviews and subjectaccessreviews")
	default:
		d.admitted.Add(key, struct{}{}, admitFor)
	}
	return refusal
}

func (d *doorkeeper) recall(key [sha256.Size]byte) (refusal *client.Problem, known bool) {
	if _, known = d.admitted.Get(key); known {
		return nil, true
	}
	verdict, _ := d.refused.Get(key)
	refusal, known = verdict.(*client.Problem)
	return refusal, known
}

// review returns a *client.Problem for a definite no.
func (d *doorkeeper) review(ctx context.Context, token string) error {
	who, err := d.cluster.AuthenticationV1().TokenReviews().Create(ctx,
		&authenticationv1.TokenReview{Spec: authenticationv1.TokenReviewSpec{Token: token}}, metav1.CreateOptions{})
	if err != nil {
		return err
	}
	if !who.Status.Authenticated {
		return query.Problem(http.StatusUnauthorized, "the cluster does not accept this token; it may have expired, or be another cluster's")
	}
	user := who.Status.User
	spec := authorizationv1.SubjectAccessReviewSpec{
		ResourceAttributes: &readJournal, User: user.Username, UID: user.UID, Groups: user.Groups, Extra: map[string]authorizationv1.ExtraValue{},
	}
	for key, values := range user.Extra {
		spec.Extra[key] = authorizationv1.ExtraValue(values)
	}
	may, err := d.cluster.AuthorizationV1().SubjectAccessReviews().Create(ctx, &authorizationv1.SubjectAccessReview{Spec: spec}, metav1.CreateOptions{})
	if err == nil && !may.Status.Allowed {
		return query.Problem(http.StatusForbidden, fmt.Sprintf("user %q may not read the journal; bind a ClusterRole that allows get on noderollouts/journal in the group %s", user.Username, v1alpha1.Resource.Group))
	}
	return err
}
