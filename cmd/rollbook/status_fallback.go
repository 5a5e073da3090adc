package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/rollbook/rollbook/api/client"
	"github.com/rollbook/rollbook/api/v1alpha1"
	"github.com/rollbook/rollbook/cmd/rollbook/internal/contexts"
	"github.com/rollbook/rollbook/internal/event"
	"github.com/rollbook/rollbook/internal/lease"
	"github.com/rollbook/rollbook/internal/query/wording"
	"github.com/rollbook/rollbook/internal/slim"
)

const (
	// leaseTimeout is short, because it may be the cluster itself that did not answer.
	leaseTimeout    = 5 * time.Second
	fallbackWarning = "rollbook does not answer, so this is the status that it last wrote, and the claims on the nodes"
)

// clusterStatus is what the cluster itself shows of the rollouts.
type clusterStatus struct {
	client.List[client.Rollout]
	Claims []nodeClaim `json:"claims,omitempty"`
}

// nodeClaim is one rollout's claim on one node.
type nodeClaim struct {
	Node     string `json:"node"`
	Ready    bool   `json:"ready"`
	Cordoned bool   `json:"cordoned"`
	Rollout  string `json:"rollout"`
	// State is claimed, changed, held or failed, and Failure the reason for the last.
	State   string `json:"state"`
	Failure string `json:"failure,omitempty"`
}

// showFromCluster is called when the controller does not answer. It prints what can be read
// from the cluster alone, and returns the error that the command ends with.
func (c *statusCommand) showFromCluster(cause error) error {
	f, err := newFinder(&c.from.cluster)
	if err != nil {
		return cause
	}
	asking, cancel := context.WithTimeout(c.Context(), leaseTimeout)
	defer cancel()
	switch holder, err := lease.Locate(asking, f.CoordinationV1()); {
	case err == nil && holder.Expired(time.Now()):
		// A node that loses power leaves its pod's name on the Lease.
		cause = fmt.Errorf("%w, which the pod %s/%s last renewed %s ago: %w",
			lease.ErrNoEndpoint, holder.Namespace, holder.Pod, age(holder.Renewed, time.Now()), cause)
	case err != nil && !apierrors.IsNotFound(err) && !errors.Is(err, lease.ErrNoEndpoint) && !errors.Is(err, lease.ErrGarbledEndpoint):
		return cause
	}

	ctx, cancel := context.WithTimeout(c.Context(), answerTimeout)
	defer cancel()
	status := clusterStatus{List: client.List[client.Rollout]{View: client.View{Warning: fallbackWarning}}}
	if status.Items, err = f.lastStatuses(ctx, c.rollout); err != nil {
		note(c.Command, "cannot show the rollouts' status: "+err.Error())
	}
	if status.Claims, err = f.claims(ctx, c.rollout); err != nil {
		note(c.Command, "cannot show the claims on the nodes: "+err.Error())
	}
	if len(status.Items)+len(status.Claims) == 0 {
		return cause
	}
	note(c.Command, status.Warning)
	return cmp.Or(printResult(c.Command, *c.format, status, fit(status.lines(time.Now()))...), cause)
}

// lastStatuses returns the status of each rollout, or only of the one that is named.
func (f *finder) lastStatuses(ctx context.Context, name string) ([]client.Rollout, error) {
	rollouts := []client.Rollout{}
	all, err := contexts.List(ctx, f.Rollouts)
	if apierrors.IsNotFound(err) {
		return rollouts, nil
	}
	for _, r := range all {
		if name == "" || r.Name == name {
			rollouts = append(rollouts, r.Rollout)
		}
	}
	return rollouts, err
}

// claims returns the claims of every rollout, deleted ones too, or only of the one that is named.
func (f *finder) claims(ctx context.Context, rollout string) (claims []nodeClaim, err error) {
	nodes, err := f.CoreV1().Nodes().List(ctx, metav1.ListOptions{LabelSelector: v1alpha1.State})
	if err != nil {
		return nil, err
	}
	for i := range nodes.Items {
		node := slim.Node(&nodes.Items[i])
		claim := nodeClaim{Node: node.Name, Ready: node.Ready, Cordoned: node.Marks.Cordoned, State: string(node.Marks.State)}
		holders := node.Marks.Claim.AllHolders()
		if len(holders) == 0 {
			// The annotation is gone or garbled, so the node may be any rollout's.
			claims = append(claims, claim)
		}
		for _, holder := range holders {
			if rollout == "" || holder.Rollout == rollout {
				claim.Rollout, claim.State, claim.Failure = holder.Rollout, string(holder.State), string(holder.Failure)
				if holder.Hold.Active() {
					claim.State = string(event.StateHeld)
				}
				claims = append(claims, claim)
			}
		}
	}
	return claims, nil
}

func (s clusterStatus) lines(now time.Time) (lines []string) {
	if len(s.Items) > 0 {
		lines = statusLines(&s.List, now)
	}
	if len(s.Claims) == 0 {
		return lines
	}
	if len(lines) > 0 {
		lines = append(lines, "")
	}
	rows := [][]string{{"NODE", "STATUS", "ROLLOUT", "CLAIM"}}
	for _, claim := range s.Claims {
		status, state := "NotReady", claim.State
		if claim.Ready {
			status = "Ready"
		}
		status += wording.If(claim.Cordoned, ", cordoned")
		state += wording.If(claim.Failure != "", " ("+claim.Failure+")")
		rows = append(rows, []string{claim.Node, status, cmp.Or(claim.Rollout, "-"), state})
	}
	return append(append(lines, "Claimed nodes"), subtable(rows)...)
}
