package wording

import (
	"cmp"
	"strings"

	"github.com/rollbook/rollbook/internal/event"
)

// Topic is the type of an event and what the event is about.
type Topic struct {
	// Type is the event's class and name, such as result.evict.
	Type    string
	Rollout string
	Run     int
	Node    string
	// Object is the resource and name of the object that a fact is about.
	Object string
}

// TopicOf returns the topic of an event.
func TopicOf(body event.Body) Topic {
	switch b := body.(type) {
	case *event.Pod:
		return objectTopic("seen", event.Pods, b.Ref, b.Node)
	case *event.Job:
		return objectTopic("seen", event.Jobs, b.Ref, b.Node.Name)
	case *event.NodeMaintenance:
		return objectTopic("seen", event.NodeMaintenances, b.Ref, b.Node)
	case event.Object:
		return objectTopic("seen", b.Kind(), b.Identity(), "")
	case *event.Gone:
		return objectTopic("gone", b.Kind, b.Ref, b.Node)
	case *event.Started:
		return Topic{Type: "fact.started"}
	case *event.Stopped:
		return Topic{Type: "fact.stopped"}
	case *event.Lease:
		return Topic{Type: "fact.lease"}
	case *event.JournalGap:
		return Topic{Type: "fact.journal-gap"}
	case *event.View:
		return Topic{Type: "fact.view"}
	case *event.Rights:
		return Topic{Type: "fact.rights"}
	case *event.Server:
		return Topic{Type: "fact.server"}
	case *event.OwnPlacement:
		return Topic{Type: "fact.own-placement"}
	case *event.Reverted:
		return Topic{Type: "fact.reverted", Node: If(b.Mark != event.MarkFinalizer, b.Object.Name), Rollout: If(b.Mark == event.MarkFinalizer, b.Object.Name)}
	case *event.TimeReached:
		return Topic{Type: "fact.time-reached"}
	case *event.ClockJumped:
		return Topic{Type: "fact.clock-jumped"}
	case *event.Frozen:
		return Topic{Type: "fact.frozen"}
	case *event.EtcdRestored:
		return Topic{Type: "fact.etcd-restored"}
	case *event.Summary:
		return Topic{Type: "fact.summary", Rollout: b.Rollout, Run: b.Run}
	case *event.Checkpoint:
		return Topic{Type: "fact.checkpoint"}
	case *event.WindowState:
		return Topic{Type: "fact.window", Rollout: b.Rollout.Name}
	case *event.FreezeState:
		return Topic{Type: "fact.freeze", Object: "nodebudgets/" + b.Budget.Name}
	case *event.GateAnswer:
		return Topic{Type: "fact.gate", Rollout: b.Rollout.Name}
	case *event.Control:
		return Topic{Type: "decision.control", Rollout: b.Rollout, Run: b.Run}
	case *event.Progress:
		return Topic{Type: "decision.progress", Rollout: b.Rollout, Run: b.Run, Node: b.Node}
	case *event.NodeLeft:
		return Topic{Type: "decision.node-left", Rollout: b.Rollout, Run: b.Run, Node: b.Node}
	case *event.RolloutStatus:
		return Topic{Type: "decision.standing", Rollout: b.Rollout, Run: b.Run}
	case *event.RolloutLeft:
		return Topic{Type: "decision.rollout-left", Rollout: b.Rollout}
	case *event.Disruption:
		return Topic{Type: "decision.disruption"}
	case *event.LoopLimit:
		return Topic{Type: "decision.loop-limit", Node: b.Node}
	case *event.Run:
		if b.Outcome != "" {
			return Topic{Type: "decision.run-ended", Rollout: b.Rollout, Run: b.Number}
		}
		return Topic{Type: "decision.run-started", Rollout: b.Rollout, Run: b.Number}
	case *event.Withdrawn:
		return commandTopic("decision.withdrawn", b.CommandRef)
	case *event.Command:
		return commandTopic("command."+hyphenated(string(b.Action)), b.Ref())
	case *event.Result:
		return commandTopic("result."+hyphenated(string(b.Action)), b.CommandRef)
	}
	return Topic{Type: "fact.unknown"}
}

func commandTopic(kind string, a event.CommandRef) Topic {
	return Topic{Type: kind, Rollout: a.Rollout, Run: a.Run, Node: a.Node}
}

func objectTopic(what string, kind event.Kind, ref event.Ref, node string) Topic {
	resource, _, _ := strings.Cut(string(kind), ".")
	t := Topic{Type: "fact." + strings.ToLower(strings.ReplaceAll(noun(kind), " ", "-")) + "-" + what, Node: node, Object: resource + "/" + ref.String()}
	switch kind {
	case event.Nodes:
		t.Node = ref.Name
	case event.Rollouts:
		t.Rollout = ref.Name
	}
	return t
}

// nouns has the word for one object of each kind. CloudEvent types are made from them, so they must never change.
var nouns = map[event.Kind]string{
	event.Nodes:          "node",
	event.Pods:           "pod",
	event.DaemonSets:     "DaemonSet",
	event.Revisions:      "revision",
	event.Budgets:        "disruption budget",
	event.Rollouts:       "rollout",
	event.ResourceClaims: "resource claim",
	event.Jobs:           "Job",
	event.CreateFailures: "create failure",

	event.NodeBudgets:      "node budget",
	event.NodeMaintenances: "maintenance request",
}

func noun(kind event.Kind) string { return cmp.Or(nouns[kind], "object") }

// hyphenated turns DeletePod into delete-pod.
func hyphenated(name string) string {
	var b strings.Builder
	for _, r := range name {
		switch {
		case r >= 'a' && r <= 'z':
			b.WriteRune(r)
		case r >= 'A' && r <= 'Z':
			b.WriteString(If(b.Len() > 0, "-") + strings.ToLower(string(r)))
		}
	}
	return b.String()
}
