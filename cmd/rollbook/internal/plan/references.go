package plan

import (
	"context"
	"errors"
	"fmt"
	"reflect"

	authorizationv1 "k8s.io/api/authorization/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apiserver/pkg/authentication/serviceaccount"
	"k8s.io/apiserver/pkg/authentication/user"

	"github.com/rollbook/rollbook/api/v1alpha1"
	"github.com/rollbook/rollbook/internal/apiserver"
	"github.com/rollbook/rollbook/internal/event"
	"github.com/rollbook/rollbook/internal/objects"
	"github.com/rollbook/rollbook/internal/outbound"
	"github.com/rollbook/rollbook/internal/printable"
	"github.com/rollbook/rollbook/internal/query"
	"github.com/rollbook/rollbook/internal/references"
	"github.com/rollbook/rollbook/internal/slim"
	"github.com/rollbook/rollbook/internal/state"
)

// checkReferences adds to s the result that the controller would get when it looks for the rollout's credentials and kinds.
// If the controller has already found one missing, it also returns the message in the rollout's status.
func checkReferences(ctx context.Context, client *apiserver.Client, s *state.State, r *event.Rollout, p Proposal, note func(string)) (statusMessage string, err error) {
	ctx, cancel := context.WithTimeout(ctx, apiserver.RequestTimeout)
	defer cancel()
	live, err := readLiveRollout(ctx, client, r.Name)
	if err != nil {
		return "", err
	}
	all, proposed := p.References[r.Name]
	if !proposed {
		all = slim.References(live.Spec)
	}
	statusMessage, checked := controllersResult(live, all)
	missing := statusMessage
	if missing == "" {
		own := &controllerInspector{client: client, folder: p.Credentials}
		if missing, err = own.findMissing(ctx, s.Process.Self, all); err != nil {
			return "", err
		}
		if missing == "" && !checked {
			for _, text := range own.unchecked {
				note("rollout " + r.Name + ": " + text)
			}
		}
	}
	command := &event.Command{ID: event.ID("planned/" + r.Name), Action: event.CheckReferences, Rollout: r.Name, Object: r.Ref, References: r.Spec.References}
	result := &event.Result{CommandRef: command.Ref(), Outcome: event.Done}
	if missing != "" {
		result.Outcome, result.Detail = event.Denied, missing
	}
	s.PutCommand(state.IssuedCommand{Command: command, Result: result})
	return statusMessage, nil
}

// showStatusMessage puts the controller's message, which has both the cause and the fix, in the finding of a missing reference.
func showStatusMessage(p *query.Plan, message string) {
	for i := range p.Findings {
		if f := &p.Findings[i]; f.Reason == event.MissingReference && message != "" {
			f.Message, f.Fix = printable.Text(message), ""
		}
	}
}

// readLiveRollout returns an empty rollout if there is none that the user may list.
func readLiveRollout(ctx context.Context, client *apiserver.Client, name string) (live v1alpha1.NodeRollout, err error) {
	list, err := client.Rollouts.List(ctx, named(name))
	switch {
	case apierrors.IsForbidden(err) || apierrors.IsNotFound(err):
	case err != nil:
		return live, apiserver.Explain(client.Config.Host, err)
	case len(list.Items) > 0 && slim.Rollout(&list.Items[0]).Invalid == "":
		return live, runtime.DefaultUnstructuredConverter.FromUnstructured(list.Items[0].Object, &live)
	}
	return live, nil
}

// named selects one object in a list, because a plan does not need the right to get.
func named(name string) metav1.ListOptions {
	return metav1.ListOptions{FieldSelector: fields.OneTermEqualSelector(metav1.ObjectNameField, name).String()}
}

// controllersResult returns the status's message if one of these references is missing. checked is false if the status says nothing of them.
func controllersResult(live v1alpha1.NodeRollout, all []slim.Reference) (missing string, checked bool) {
	status := live.Status
	if status.ObservedGeneration != live.Generation || !reflect.DeepEqual(slim.References(live.Spec), all) {
		return "", false
	}
	if status.Reason == string(event.MissingReference) {
		return status.Message, true
	}
	// A stall for another reason hides this one.
	return "", status.Phase != string(event.Stalled)
}

// controllerInspector works out from the outside which files and rights the controller has. It takes what it cannot know to be there.
type controllerInspector struct {
	client *apiserver.Client
	// folder has the controller's credentials, if the user has named one.
	folder string
	// pod is nil if the controller does not run in the cluster.
	pod *corev1.Pod
	// unchecked says what could not be checked.
	unchecked []string
}

func (c *controllerInspector) findMissing(ctx context.Context, self event.Ref, all []slim.Reference) (string, error) {
	if self.Name != "" {
		pods, err := c.client.CoreV1().Pods(self.Namespace).List(ctx, named(self.Name))
		if err != nil {
			return "", apiserver.Explain(c.client.Config.Host, err)
		} else if len(pods.Items) > 0 {
			c.pod = &pods.Items[0]
		}
	}
	reader, err := objects.NewClient(c.client.Config)
	if err != nil {
		return "", err
	}
	err = references.Checker{Objects: reader, Credentials: c.checkCredentials, MayList: c.mayList}.Check(ctx, all)
	if missing, is := errors.AsType[references.Missing](err); is {
		return string(missing), nil
	} else if err != nil {
		c.noteUnchecked("could not check %v", err)
	}
	return "", nil
}

func (c *controllerInspector) noteUnchecked(format string, args ...any) {
	c.unchecked = append(c.unchecked, fmt.Sprintf(format, args...))
}

func (c *controllerInspector) checkCredentials(ref slim.Reference) error {
	if c.folder != "" {
		return outbound.Client{Credentials: c.folder}.CheckCredentials(ref.Credentials, ref.NeedsURL)
	}
	if c.pod == nil {
		c.noteUnchecked("%s was not checked, because rollbook has no pod in the cluster; if it runs elsewhere, give its folder with --credentials", ref.Field)
		return nil
	}
	folder, mounted := credentialsMount(c.pod, ref.Credentials)
	if !mounted {
		return outbound.NotMounted(folder, ref.NeedsURL)
	}
	c.noteUnchecked("%s: rollbook's pod has a volume for %s, but the files in it were not checked", ref.Field, folder)
	return nil
}

func (c *controllerInspector) mayList(ctx context.Context, r objects.Resource) error {
	const format = "rollbook's right to list %s was not checked, because %s"
	if c.pod == nil {
		c.noteUnchecked(format, r.GroupResource(), "it has no pod in the cluster")
		return nil
	}
	review, err := c.client.AuthorizationV1().SubjectAccessReviews().Create(ctx, &authorizationv1.SubjectAccessReview{Spec: authorizationv1.SubjectAccessReviewSpec{
		User:   serviceaccount.MakeUsername(c.pod.Namespace, c.pod.Spec.ServiceAccountName),
		Groups: append(serviceaccount.MakeGroupNames(c.pod.Namespace), user.AllAuthenticated),
		ResourceAttributes: &authorizationv1.ResourceAttributes{
			Verb: "list", Group: r.Group, Version: r.Version, Resource: r.Resource, Namespace: r.Gate.Namespace, Name: r.Gate.Name,
		},
	}}, metav1.CreateOptions{})
	switch {
	case apierrors.IsForbidden(err):
		c.noteUnchecked(format, r.GroupResource(), "you may not create subjectaccessreviews")
	case err != nil:
		return err
	case !review.Status.Allowed:
		return r.Forbidden()
	}
	return nil
}
