package query

import (
	"strings"

	"github.com/rollbook/rollbook/internal/event"
)

// topic is what an event is and what it is about.
type topic struct {
	// kind is the event's class and name.
	kind    string
	rollout string
	run     int
	node    string
	// object is the resource and name of the object that a fact is about.
	object string
}

func topicOf(body event.Body) topic {
	switch b := body.(type) {
	case *event.Pod:
		return objectTopic("seen", event.Pods, b.Ref, b.Node)
	case *event.Job:
		return objectTopic("seen", event.Jobs, b.Ref, b.Node.Name)
	case event.Object:
		return objectTopic("seen", b.Kind(), b.Identity(), "")
	case *event.Gone:
		return objectTopic("gone", b.Kind, b.Ref, b.Node)
	case *event.Started:
		return topic{kind: "fact.started"}
	case *event.Stopped:
		return topic{kind: "fact.stopped"}
	case *event.Lease:
		return topic{kind: "fact.lease"}
	case *event.JournalGap:
		return topic{kind: "fact.journal-gap"}
	case *event.View:
		return topic{kind: "fact.view"}
	case *event.Rights:
		return topic{kind: "fact.rights"}
	case *event.Server:
		return topic{kind: "fact.server"}
	case *event.OwnPlacement:
		return topic{kind: "fact.own-placement"}
	case *event.TimeReached:
		return topic{kind: "fact.time-reached"}
	case *event.ClockJumped:
		return topic{kind: "fact.clock-jumped"}
	case *event.Checkpoint:
		return topic{kind: "fact.checkpoint"}
	case *event.WindowState:
		return topic{kind: "fact.window", rollout: b.Rollout.Name}
	case *event.GateAnswer:
		return topic{kind: "fact.gate", rollout: b.Rollout.Name}
	case *event.Control:
		return topic{kind: "decision.control", rollout: b.Rollout, run: b.Run}
	case *event.Progress:
		return topic{kind: "decision.progress", rollout: b.Rollout, run: b.Run, node: b.Node}
	case *event.NodeLeft:
		return topic{kind: "decision.node-left", rollout: b.Rollout, run: b.Run, node: b.Node}
	case *event.RolloutStatus:
		return topic{kind: "decision.standing", rollout: b.Rollout, run: b.Run}
	case *event.RolloutLeft:
		return topic{kind: "decision.rollout-left", rollout: b.Rollout}
	case *event.Run:
		if b.Outcome != "" {
			return topic{kind: "decision.run-ended", rollout: b.Rollout, run: b.Number}
		}
		return topic{kind: "decision.run-started", rollout: b.Rollout, run: b.Number}
	case *event.Withdrawn:
		return commandTopic("decision.withdrawn", b.CommandRef)
	case *event.Command:
		return commandTopic("command."+hyphenated(string(b.Action)), b.Ref())
	case *event.Result:
		return commandTopic("result."+hyphenated(string(b.Action)), b.CommandRef)
	}
	return topic{kind: "fact.unknown"}
}

func commandTopic(kind string, a event.CommandRef) topic {
	return topic{kind: kind, rollout: a.Rollout, run: a.Run, node: a.Node}
}

func objectTopic(what string, kind event.Kind, ref event.Ref, node string) topic {
	resource, _, _ := strings.Cut(string(kind), ".")
	t := topic{kind: "fact." + strings.ToLower(strings.ReplaceAll(noun(kind), " ", "-")) + "-" + what, node: node, object: resource + "/" + ref.String()}
	switch kind {
	case event.Nodes:
		t.node = ref.Name
	case event.Rollouts:
		t.rollout = ref.Name
	}
	return t
}

// noun is what people call one object of a kind. Event types are made from it, so it never changes.
func noun(kind event.Kind) string {
	switch kind {
	case event.Nodes:
		return "node"
	case event.Pods:
		return "pod"
	case event.DaemonSets:
		return "DaemonSet"
	case event.Revisions:
		return "revision"
	case event.Budgets:
		return "disruption budget"
	case event.Rollouts:
		return "rollout"
	case event.ResourceClaims:
		return "resource claim"
	case event.Jobs:
		return "Job"
	case event.CreateFailures:
		return "create failure"
	}
	return "object"
}

// hyphenated turns DeletePod into delete-pod.
func hyphenated(name string) string {
	var b strings.Builder
	for _, r := range name {
		switch {
		case r >= 'a' && r <= 'z':
			b.WriteRune(r)
		case r >= 'A' && r <= 'Z':
			b.WriteString(when(b.Len() > 0, "-") + strings.ToLower(string(r)))
		}
	}
	return b.String()
}
