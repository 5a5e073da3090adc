package control

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os/user"
	"time"

	authenticationv1 "k8s.io/api/authentication/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/util/retry"

	"github.com/rollbook/rollbook/api/v1alpha1"
	"github.com/rollbook/rollbook/internal/apiserver"
	"github.com/rollbook/rollbook/internal/event"
	"github.com/rollbook/rollbook/internal/query/wording"
	"github.com/rollbook/rollbook/internal/slim"
)

const requestTimeout = 15 * time.Second

// onConflict retries for long enough to get between the status writes of a busy rollout or DaemonSet.
var onConflict = wait.Backoff{Steps: 20, Duration: 10 * time.Millisecond, Factor: 1.2, Jitter: 1}

// Caller is the user who runs a control, with their clients for the cluster.
type Caller struct {
	Statement
	cluster *apiserver.Client
	warn    func(string)
	// foundRollout is set once the cluster has shown the rollout.
	foundRollout bool
}

// Statement is what a caller gives the journal to record.
type Statement struct {
	// By is their name. If it is empty, their user name in the cluster is recorded.
	By     string
	Reason string
}

// New returns a caller. warn is called with things that the user should know although the control succeeded.
func New(config *rest.Config, statement Statement, warn func(string)) (*Caller, error) {
	config = rest.CopyConfig(config)
	config.QPS = -1
	config.Timeout = cmp.Or(config.Timeout, requestTimeout)
	cluster, err := apiserver.NewClient(config)
	if err != nil {
		return nil, fmt.Errorf("cannot use the kubeconfig: %w", err)
	}
	return &Caller{Statement: statement, cluster: cluster, warn: warn}, nil
}

// Result is what a control did.
type Result struct {
	Rollout string     `json:"rollout"`
	Action  event.Verb `json:"action"`
	// Changed is false if all was already as asked, and in a dry run.
	Changed bool   `json:"changed"`
	Target  string `json:"target,omitempty"`
	Wave    string `json:"wave,omitempty"`
	// ClaimedBy and Reason are what was given to the journal.
	ClaimedBy  string     `json:"claimedBy,omitempty"`
	Reason     string     `json:"reason,omitempty"`
	DaemonSets []Reverted `json:"daemonSets,omitempty"`
	Message    string     `json:"message"`
}

func (r Result) String() string { return r.Message }

func (c *Caller) claimedName(ctx context.Context) string {
	if c.By != "" {
		return c.By
	}
	if review, err := c.cluster.AuthenticationV1().SelfSubjectReviews().Create(ctx, &authenticationv1.SelfSubjectReview{}, metav1.CreateOptions{}); err == nil {
		c.By = review.Status.UserInfo.Username
	} else if local, err := user.Current(); err == nil {
		c.By = local.Username
	}
	return c.By
}

func (c *Caller) rollout(ctx context.Context, name string) (*v1alpha1.NodeRollout, error) {
	object, err := c.cluster.Rollouts.Get(ctx, name, metav1.GetOptions{})
	_, answered := errors.AsType[*apierrors.StatusError](err)
	var r v1alpha1.NodeRollout
	switch {
	case apierrors.IsNotFound(err):
		return nil, fmt.Errorf("there is no rollout %q; try: kubectl get noderollouts", name)
	case err != nil && !answered:
		return nil, fmt.Errorf("cannot reach the cluster: %w; check --kubeconfig and --context", err)
	case err == nil:
		err = runtime.DefaultUnstructuredConverter.FromUnstructured(object.Object, &r)
	}
	if err != nil {
		return nil, fmt.Errorf("cannot read rollout %s: %w", name, err)
	}
	c.foundRollout = true
	return &r, nil
}

// change is a change to a NodeRollout.
type change struct {
	// request is written to the annotation, with the caller's statement and the time. If annotation is empty, nothing is written.
	annotation string
	request    v1alpha1.Request
	// abortedSets are added to the request of an abort.
	abortedSets []slim.AbortedDaemonSet
	paused      *bool
	endsAbort   bool
}

func lastControlChange(verb event.Verb) change {
	return change{annotation: v1alpha1.LastControl, request: v1alpha1.Request{Action: string(verb)}}
}

// update reads the rollout, calls decide, and writes the change that it returns. After a conflict it starts again.
func (c *Caller) update(ctx context.Context, name string, verb event.Verb, decide func(*v1alpha1.NodeRollout) (change, error)) (Result, error) {
	done := Result{Rollout: name, Action: verb}
	var first types.UID
	err := retry.RetryOnConflict(onConflict, func() error {
		r, err := c.rollout(ctx, name)
		if err != nil {
			return err
		}
		if first != "" && r.UID != first {
			return fmt.Errorf("rollout %s was replaced meanwhile, so nothing was changed; look at it, and run this again", name)
		}
		first = r.UID
		a, err := decide(r)
		if err != nil || a.annotation == "" {
			return err
		}
		a.request.By, a.request.Reason, a.request.At = c.claimedName(ctx), c.Reason, time.Now().UTC().Format(time.RFC3339Nano)
		if err := c.write(ctx, r, verb, a); err != nil {
			return fmt.Errorf("cannot change rollout %s: %w", name, err)
		}
		done.Changed, done.Target, done.Wave, done.ClaimedBy, done.Reason = true, a.request.Target, a.request.Wave, a.request.By, c.Reason
		return nil
	})
	if err == nil && !done.Changed && c.Reason != "" {
		c.warn("--reason is not recorded, because there was nothing to change")
	}
	return done, err
}

// write patches the rollout, and checks that the change has landed as it was sent.
func (c *Caller) write(ctx context.Context, r *v1alpha1.NodeRollout, verb event.Verb, a change) error {
	body, request, err := a.patch(r.ResourceVersion)
	if err != nil {
		return err
	}
	patched, err := c.cluster.Rollouts.Patch(ctx, r.Name, types.MergePatchType, body, metav1.PatchOptions{FieldManager: verb.FieldManager()})
	if err != nil {
		return err
	}
	// The CRD's schema makes it a bool.
	paused, _, _ := unstructured.NestedBool(patched.Object, "spec", "paused")
	switch annotations := patched.GetAnnotations(); {
	case a.paused != nil && paused != *a.paused:
		return alteredError("spec.paused")
	case a.endsAbort && annotations[v1alpha1.Abort] != "":
		return alteredError("the annotation " + v1alpha1.Abort)
	case a.annotation != v1alpha1.LastControl && annotations[a.annotation] != request:
		// LastControl only has the caller's statement, and the control works without that.
		return alteredError("the annotation " + a.annotation)
	}
	return nil
}

// alteredError is the error for a patch that the API server has accepted, and that has not had its effect.
func alteredError(field string) error {
	return fmt.Errorf("an admission webhook or policy changed %s in the patch; exempt it, and run this again. See: kubectl get mutatingwebhookconfigurations", field)
}

// metadataPatch makes a patch fail if the object has changed. A nil annotation is removed.
type metadataPatch struct {
	ResourceVersion string             `json:"resourceVersion"`
	Annotations     map[string]*string `json:"annotations,omitempty"`
}

// patch returns the merge patch, and the annotation's value in it.
func (a change) patch(resourceVersion string) (body []byte, request string, err error) {
	encoded, err := json.Marshal(slim.AbortRequest{Request: a.request, DaemonSets: a.abortedSets})
	if err != nil {
		return nil, "", err
	}
	request = string(encoded)
	var patch struct {
		Metadata metadataPatch `json:"metadata"`
		Spec     struct {
			Paused *bool `json:"paused"`
		} `json:"spec,omitzero"`
	}
	patch.Metadata.ResourceVersion, patch.Spec.Paused = resourceVersion, a.paused
	patch.Metadata.Annotations = map[string]*string{a.annotation: &request}
	if a.endsAbort {
		patch.Metadata.Annotations[v1alpha1.Abort] = nil
	}
	body, err = json.Marshal(patch)
	return body, request, err
}

// recordCaller annotates the rollout, so that the journal records who changed other objects. A
// failure is only a warning, because that change has been made already.
func (c *Caller) recordCaller(ctx context.Context, name string, verb event.Verb) (recorded bool) {
	err := c.setLastControl(ctx, name, verb)
	if err != nil {
		c.warn(fmt.Sprintf("the %s was made, but the journal will not have your name%s: %v", verb, wording.If(c.Reason != "", " and reason"), err))
	}
	return err == nil
}

func (c *Caller) setLastControl(ctx context.Context, name string, verb event.Verb) error {
	_, err := c.update(ctx, name, verb, func(*v1alpha1.NodeRollout) (change, error) { return lastControlChange(verb), nil })
	return err
}
