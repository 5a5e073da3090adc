package wording

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/rollbook/rollbook/internal/event"
)

// prepareAdvice covers spec.prepare. As a rollout's reason, each has the details of its first node.
func prepareAdvice(s Situation) advice {
	byJob, timeout := s.Via == event.ViaPrepareJob, cmp.Or(s.Spec().Prepare, &event.Prepare{}).Timeout
	work := "the pull of the images"
	if byJob {
		work = "prepare.job"
	}
	where := cmp.Or(Prefixed(" on ", Names(s.Nodes)), If(s.Node != "", " on the node"))
	notCordoned := cmp.Or(If(len(s.Nodes) > 1, "These nodes stay"), "The node stays") + " in service. "
	switch s.Code {
	case event.Preparing:
		if s.Via == "" {
			return advice{cause: "spec.prepare has to succeed" + where + " before a cordon"}
		}
		return advice{cause: work + " is under way, and the node stays in service meanwhile"}
	case event.PrepareRefused:
		return prepareRefused(s, byJob)
	case event.PrepareFailed:
		a := advice{work + " has failed" + where + s.detail(), notCordoned + "Correct the image or its pull secret; the kubelet keeps trying."}
		// The pull pod is not named, so that nodes with the same trouble have the same message.
		if pull, fails := s.cannotPull(""); fails && !byJob {
			a.cause = cmp.Or(Prefixed(Plural(len(s.Nodes), "node ", "nodes "), Names(s.Nodes)), If(s.Node != "", "the node"), "a node") + " " + pull
		}
		// A pull pod that the kubelet has rejected is deleted.
		if pod := s.known().Pods.Get(s.Object.Namespace, s.Object.Name); byJob || pod == nil || pod.Finished {
			a.next = notCordoned + "It is tried again in an hour, after an edit of the rollout, or with rollbook retry." + If(byJob, " "+seeJobLogs(s.Object))
		}
		return a
	case event.PrepareTimeout:
		if len(s.Nodes) > 0 {
			// The situation is that of the rollout, or of a queued node, which has nothing to retry.
			s.Node = s.Nodes[0]
		}
		return advice{work + " did not end" + where + " within " + setting("prepare.timeout", timeout) + s.detail(), notCordoned + "It is tried again in an hour, or with: " + retryCommand(s)}
	}
	return advice{}
}

func prepareRefused(s Situation, byJob bool) advice {
	if byJob {
		return advice{"the API server refuses prepare.job" + s.detail(), "Correct the template, or the policy that refuses it. The request is repeated."}
	}
	a := advice{cause: fmt.Sprintf("the API server refuses the pod that would pull the images, in namespace %s%s", s.Object.Namespace, s.detail())}
	a.next = "Let that pod into the namespace, or take prepare.images out. The request is repeated."
	if strings.Contains(s.Detail, "cannot create resource") {
		a.next = fmt.Sprintf("Add %s to the chart's value prepare.namespaces, and upgrade the release. The rollout then goes on by itself.", s.Object.Namespace)
	}
	return a
}
