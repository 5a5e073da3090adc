package wait

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"

	"github.com/rollbook/rollbook/api/v1alpha1"
	"github.com/rollbook/rollbook/informers"
	"github.com/rollbook/rollbook/internal/apiserver"
	"github.com/rollbook/rollbook/internal/engine"
	"github.com/rollbook/rollbook/internal/event"
	"github.com/rollbook/rollbook/internal/feed"
	"github.com/rollbook/rollbook/internal/refusal"
	"github.com/rollbook/rollbook/internal/slim"
	"github.com/rollbook/rollbook/internal/state"
)

// observe follows one DaemonSet as if it had a rollout of the same name in mode Observe. It runs the
// controller's own informers and planner in memory, and needs only permission to read. It calls see with each
// state from the first one that is synced, and returns nil once see returns true.
func observe(ctx context.Context, config *rest.Config, namespace, name string, see func(*state.State) (done bool)) error {
	config = apiserver.Config(config, "wait")
	if err := findDaemonSet(ctx, config, namespace, name); err != nil {
		return err
	}
	spec, err := slim.Spec(v1alpha1.NodeRolloutSpec{
		// Kubernetes replaces pods for a change to any label.
		DaemonSets: []v1alpha1.DaemonSetGroup{{Namespace: namespace, Names: []string{name}, IgnoreLabels: []string{}}},
		Mode:       v1alpha1.ModeObserve,
		// The caller's timeout is the only one.
		ReadyTimeout: &metav1.Duration{Duration: 100_000 * time.Hour},
	}, "")
	if err != nil {
		return err
	}
	rollout := &event.Rollout{Ref: event.Ref{Name: name, UID: "observed"}, Generation: 1, Spec: spec}

	finished := errors.New("finished")
	ctx, end := context.WithCancelCause(ctx)
	defer end(nil)
	var answered bool
	// A repeated 403 produces no new event, so a timer has to end the wait.
	var giveUp *time.Timer
	f := feed.Start(engine.New(state.New(), engine.Discard{}), func(out engine.Output) {
		answered = answered || out.State.Synced()
		switch err := forbidden(out.State); {
		case err != nil && !answered:
			end(err)
		case err != nil && giveUp == nil:
			giveUp = time.AfterFunc(refusal.Limit, func() { end(err) })
		case err == nil && giveUp != nil:
			giveUp.Stop()
			giveUp = nil
		}
		if ctx.Err() == nil && answered && see(out.State) {
			end(finished)
		}
	}, func() { end(nil) })
	f.Send([]event.Input{
		{Body: &event.Started{Rules: event.CurrentRules}}, {Body: &event.Lease{Held: true}}, {Body: rollout},
		{Body: &event.View{Kind: event.Rollouts, Synced: true}, Listed: map[event.UID]struct{}{rollout.UID: {}}},
		{Body: &event.View{Kind: event.Budgets, Synced: true}},
	})
	watched := informers.Options{Namespace: namespace, Without: []event.Kind{event.Rollouts, event.Budgets, event.ResourceClaims, event.Jobs, event.NodeBudgets, event.NodeMaintenances}}
	report := func(inputs []event.Input) { f.Send(withoutControllerMarks(inputs)) }
	if err := errors.Join(informers.Run(ctx, config, watched, report), f.Close()); err != nil {
		return err
	}
	if cause := context.Cause(ctx); !errors.Is(cause, finished) {
		return cause
	}
	return nil
}

// withoutControllerMarks hides what a running rollbook has put on the nodes. The planner in memory does not know the real
// rollouts. It would ask to remove their marks, and wait forever for a patch that nobody sends. A cordon that rollbook will
// lift by itself is hidden too, so that a node in mid-upgrade is not treated as Deferred. A held node is.
func withoutControllerMarks(inputs []event.Input) []event.Input {
	inputs = slices.Clone(inputs)
	for i, input := range inputs {
		seen, isNode := input.Body.(*event.Node)
		if !isNode {
			continue
		}
		node := *seen
		marks := &node.Marks
		if claim := marks.Claim; claim != nil && claim.Cordon == event.CordonOurs && claim.State() != event.StateFailed && !claim.Hold().Active() {
			marks.Cordoned = false
		}
		marks.Claim, marks.State, marks.Outdated, marks.KeepOff = nil, "", false, false
		inputs[i].Body = &node
	}
	return inputs
}

// forbidden returns the error for the first kind that may not be listed or watched, if there is one.
func forbidden(s *state.State) error {
	for _, view := range s.Views[:event.RequiredKinds] {
		if view.Forbidden {
			return fmt.Errorf("%s; following a DaemonSet needs list and watch on nodes, and on pods, daemonsets and controllerrevisions in its namespace", view.Detail)
		}
	}
	return nil
}

func findDaemonSet(ctx context.Context, config *rest.Config, namespace, name string) error {
	client, err := kubernetes.NewForConfig(config)
	if err != nil {
		return err
	}
	asking, cancel := context.WithTimeout(ctx, apiserver.RequestTimeout)
	defer cancel()
	_, err = client.AppsV1().DaemonSets(namespace).Get(asking, name, metav1.GetOptions{})
	switch {
	case err == nil:
		return nil
	case ctx.Err() != nil:
		return ctx.Err()
	case apierrors.IsForbidden(err):
		return fmt.Errorf("%w; ask for get, list and watch on daemonsets in namespace %s", err, namespace)
	case !apierrors.IsNotFound(err):
		return apiserver.Explain(config.Host, err)
	}
	if _, err := client.CoreV1().Namespaces().Get(asking, namespace, metav1.GetOptions{}); apierrors.IsNotFound(err) {
		return fmt.Errorf("there is no namespace %q; try: kubectl get daemonsets --all-namespaces", namespace)
	}
	return fmt.Errorf("there is no DaemonSet %q in namespace %q; try: kubectl get daemonsets --all-namespaces", name, namespace)
}
