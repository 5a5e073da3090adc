package prepare

import (
	"cmp"
	"strings"
	"time"

	"github.com/rollbook/rollbook/internal/event"
	"github.com/rollbook/rollbook/internal/planner/node"
	"github.com/rollbook/rollbook/internal/planner/upgrade"
	"github.com/rollbook/rollbook/internal/state"
)

// recreateAfter is the pause before a pull pod is created again, as after someone has deleted it.
const recreateAfter = 10 * time.Second

// awaitPull keeps a pull pod on the node for each of the method's pod templates, until all have their images.
func awaitPull(v *node.View, d *node.Desired, m upgrade.Method) (why event.Reason) {
	if v.Rollout.MayBeAborted() {
		d.Row.Preparation = nil
		return event.NoReason
	}
	requests := m.Pulls(v)
	for _, request := range requests {
		name := podPrefix(d.Row.Preparation) + string(event.NewID("", 0, request.DaemonSet.String(), ""))[:8]
		ref := event.Ref{Namespace: cmp.Or(request.DaemonSet.Namespace, v.State.Process.Self.Namespace), Name: name, UID: event.UID(name)}
		pod := v.State.Pods.Get(ref.Namespace, ref.Name)
		waitingFor := awaitPullPod(v, d, ref, pod, request)
		if waitingFor.Code == event.PrepareFailed && pod.Finished {
			return giveUp(v, d, waitingFor)
		}
		if why == event.NoReason || !why.Blocks() && waitingFor.Blocks() {
			why = waitingFor
		}
	}
	d.Row.Preparation.Pulls = pullsID(requests)
	switch {
	case why == event.NoReason && v.Rollout.Spec.Prepare.Job != "":
		setStage(d, event.Pulled)
	case why == event.NoReason:
		setStage(d, event.Prepared)
	case why.Code != event.PrepareFailed && waitWithTimeout(d, why):
		why.Code = event.PrepareTimeout
		return giveUp(v, d, why)
	}
	return why
}

// awaitPullPod has the pod created if it is nil, and returns what it waits for.
func awaitPullPod(v *node.View, d *node.Desired, ref event.Ref, pod *event.Pod, request event.PullRequest) event.Reason {
	why := event.Reason{Code: event.Preparing, Object: event.Ref{Namespace: ref.Namespace, Name: ref.Name}, Via: event.ViaPrepareImages}
	create, issued := v.Command(event.CreatePullPod, ref.UID)
	if issued && (pod != nil || create.Open() || !d.WaitAfter(create.Result, recreateAfter)) {
		d.Keep(create)
	} else if issued = false; pod == nil {
		d.Issue(event.CreatePullPod, ref).Pull = &request
	}
	switch refusal := node.Refusal(create); {
	case pod == nil && issued && refusal != event.NoReason:
		why.Code, why.Detail = event.PrepareRefused, refusal.Detail
	case pod == nil:
	case pod.Pull == event.PullDone:
		return event.NoReason
	case !pod.Terminating && (pod.Pull != "" || pod.Finished):
		why.Code, why.Detail = event.PrepareFailed, pod.Problem
	}
	return why
}

// pullsID hashes the DaemonSets' names. It leaves out their UIDs, so that recreating a DaemonSet with the same template needs no new pull.
func pullsID(requests []event.PullRequest) event.ID {
	var names []string
	for _, request := range requests {
		names = append(names, request.DaemonSet.String())
	}
	return event.NewID("", 0, strings.Join(names, " "), "")[:8]
}

// podPrefix is how the names of all the pull pods of one preparation begin.
func podPrefix(p *event.Preparation) string {
	return event.PullPodPrefix + string(p.Task.ID)[:min(len(p.Task.ID), 14)]
}

// Cleanup returns the commands that delete a node's pull pods which no row needs.
func Cleanup(s *state.State, name string) (deletions []*event.Command) {
	for _, pod := range s.PodsOn(name) {
		if !pod.IsPullPod() || pod.Terminating {
			continue
		}
		_, rollout := pod.Owner.Split()
		if row := s.Progress.Get(rollout, name); row != nil {
			if p := row.Preparation; p != nil && p.Stage == event.Pulling && strings.HasPrefix(pod.Name, podPrefix(p)) {
				continue
			}
		}
		deletion := &event.Command{Action: event.DeletePullPod, Rollout: rollout, Node: event.Ref{Name: name}, Object: pod.Ref}
		if n := s.Node(name); n != nil {
			deletion.Node = n.Ref
		}
		issued, _ := s.CommandFor(name, deletion.Purpose())
		deletions = append(deletions, cmp.Or(issued.Command, deletion))
	}
	return deletions
}
