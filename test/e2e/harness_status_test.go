package e2e

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/rollbook/rollbook/api/client"
	"github.com/rollbook/rollbook/api/v1alpha1"
)

// fromAPI returns the rollout from rollbook's HTTP API. It returns an error until rollbook has seen the latest
// generation of each DaemonSet, so that a wait cannot succeed on the previous target.
func (r rollout) fromAPI(ctx context.Context) (client.Rollout, error) {
	list, err := r.c.rollbook.api.Rollouts(ctx)
	if err != nil {
		return client.Rollout{}, err
	}
	i := slices.IndexFunc(list.Items, func(item client.Rollout) bool { return item.Name == r.name })
	if i < 0 {
		return client.Rollout{}, fmt.Errorf("the API has no rollout %s", r.name)
	}
	current := list.Items[i]
	for _, seen := range current.DaemonSets {
		live, err := r.c.Client.AppsV1().DaemonSets(seen.Namespace).Get(ctx, seen.Name, metav1.GetOptions{})
		if err != nil {
			return current, err
		}
		if live.Generation != seen.Generation {
			return current, fmt.Errorf("the API has generation %d of %s, not %d", seen.Generation, seen.Name, live.Generation)
		}
	}
	return current, nil
}

// waitPhase waits until the rollout is in the phase. An empty reason matches any reason.
func (r rollout) waitPhase(phase, reason string) client.Rollout {
	r.c.t.Helper()
	var current client.Rollout
	r.c.eventually(func(ctx context.Context) (err error) {
		if current, err = r.fromAPI(ctx); err == nil && (current.Phase != phase || reason != "" && current.Reason != reason) {
			return fmt.Errorf("%s is %s (%s: %s), want %s %s", r.name, current.Phase, current.Reason, current.Message, phase, reason)
		}
		return err
	})
	return current
}

// waitComplete waits until the rollout is Complete on the templates that are live.
func (r rollout) waitComplete() client.Rollout {
	r.c.t.Helper()
	return r.waitPhase("Complete", "")
}

// waitMessage waits until the rollout is in the phase with a message that contains the text.
func (r rollout) waitMessage(phase, text string) {
	r.c.t.Helper()
	r.c.eventually(func(ctx context.Context) error {
		current, err := r.fromAPI(ctx)
		if err == nil && (current.Phase != phase || !strings.Contains(current.Message, text)) {
			return fmt.Errorf("%s is %s (%s), want %s with %q", r.name, current.Phase, current.Message, phase, text)
		}
		return err
	})
}

// waitNode waits until the node is in the phase. An empty reason matches any reason.
func (r rollout) waitNode(name, phase, reason string) client.Node {
	r.c.t.Helper()
	var node client.Node
	r.c.eventually(func(ctx context.Context) (err error) {
		if node, err = r.nodeFromAPI(ctx, name); err == nil && (node.Phase != phase || reason != "" && node.Reason != reason) {
			return fmt.Errorf("%s is %s (%s: %s), want %s %s", name, node.Phase, node.Reason, node.Message, phase, reason)
		}
		return err
	})
	return node
}

// waitNodeMessage waits until the node's message contains the text.
func (r rollout) waitNodeMessage(node, text string) {
	r.c.t.Helper()
	r.c.eventually(func(ctx context.Context) error {
		current, err := r.nodeFromAPI(ctx, node)
		if err == nil && !strings.Contains(current.Message, text) {
			return fmt.Errorf("%s is %s (%s: %s), with nothing about %q", node, current.Phase, current.Reason, current.Message, text)
		}
		return err
	})
}

// node returns the node's current phase and reason from the HTTP API.
func (r rollout) node(name string) client.Node {
	r.c.t.Helper()
	node, err := r.nodeFromAPI(r.c.ctx, name)
	r.c.must(err)
	return node
}

func (r rollout) nodeFromAPI(ctx context.Context, name string) (client.Node, error) {
	list, err := r.c.rollbook.api.Nodes(ctx, r.name)
	if err != nil {
		return client.Node{}, err
	}
	i := slices.IndexFunc(list.Items, func(node client.Node) bool { return node.Name == name })
	if i < 0 {
		return client.Node{}, fmt.Errorf("%s has no node %s", r.name, name)
	}
	return list.Items[i], nil
}

// waitStatus waits until the resource's status has the phase, and has caught up
// with its spec and with the HTTP API.
func (r rollout) waitStatus(phase string) v1alpha1.NodeRolloutStatus {
	r.c.t.Helper()
	var status v1alpha1.NodeRolloutStatus
	r.c.eventually(func(ctx context.Context) error {
		current, err := r.fromAPI(ctx)
		if err != nil {
			return err
		}
		object, err := r.object(ctx)
		if err != nil {
			return err
		}
		status = object.Status
		same := status.Target == current.Target && status.Message == current.Message && status.Phase == current.Phase
		for name, count := range current.Counts {
			same = same && int(status.Counts[name]) == count
		}
		if !same || status.Phase != phase || status.ObservedGeneration != object.Generation {
			return fmt.Errorf("the status is %+v; want %s, generation %d and the API's %+v", status, phase, object.Generation, current)
		}
		return nil
	})
	return status
}

// waitStatusReason waits until the NodeRollout's own status has the reason, for the live templates.
func (r rollout) waitStatusReason(phase, reason string) {
	r.c.t.Helper()
	r.waitPhase(phase, reason)
	require.Equal(r.c.t, reason, r.waitStatus(phase).Reason)
}

// waitUpgraded waits until the rollout is Complete and no node has rollbook's marks. It then checks the driver
// pods that rollbook has deleted since the test began: list a node once for each deletion expected on it.
func (r rollout) waitUpgraded(nodes ...string) {
	r.c.t.Helper()
	r.waitComplete()
	r.c.waitUnmarked()
	assert.Equal(r.c.t, countsOf(nodes...), r.c.witnessReport().Deleted, "the driver pods deleted, by node")
}

// countsOf returns how many times each name occurs.
func countsOf(nodes ...string) map[string]int {
	counts := map[string]int{}
	for _, node := range nodes {
		counts[node]++
	}
	return counts
}
