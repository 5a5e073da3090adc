package model

import "github.com/rollbook/rollbook/internal/event"

// FirstImage is the one that DaemonSets have before any upgrade.
const FirstImage = "v1"

// Images whose pods never become Ready.
const (
	Crashing     = "crash"
	Unpullable   = "unpullable"
	InvalidImage = "misnamed"
)

// ChartLabel is the template label that a chart bump changes.
const ChartLabel = "helm.sh/chart"

// GenerationLabel tells which of its DaemonSet's templates a pod was made from.
const GenerationLabel = "pod-template-generation"

// ManagedLabel is a node label by which whileClaimed can send a DaemonSet away.
const ManagedLabel = "managed"

// Template is a DaemonSet's pod template.
type Template struct {
	Image, Chart string
	// Pool limits the template to the nodes of one pool.
	Pool     string
	Tolerant bool
	// OnlyManaged limits the template to the nodes whose ManagedLabel is true.
	OnlyManaged bool
}

func (t Template) digest() string {
	digest := t.Image
	if t.Pool != "" {
		digest += "@" + t.Pool
	}
	if t.Tolerant {
		digest += "~"
	}
	return digest
}

// encoding is how an API server writes a template: with which defaults, and in which bytes.
type encoding struct{ defaults, bytes string }

func (e encoding) hash(t Template) string { return t.digest() + e.defaults + "+" + t.Chart + e.bytes }

func (e encoding) template(t Template, app string) event.Template {
	return event.Template{Digest: t.digest() + e.defaults, Labels: append(label("app", app), label(ChartLabel, t.Chart)...)}
}

func (t Template) placement() event.Placement {
	p := event.Placement{Terms: []event.Term{{}}, Tolerations: []event.Toleration{
		{Key: unschedulable, AnyValue: true, Effect: noSchedule},
		{Key: notReady, AnyValue: true, Effect: noExecute}, {Key: unreachable, AnyValue: true, Effect: noExecute},
	}}
	if t.Pool != "" {
		p.Terms[0].Labels = *Select("pool", t.Pool)
	}
	if t.OnlyManaged {
		p.Terms[0].Labels.Requirements = append(p.Terms[0].Labels.Requirements, Select(ManagedLabel, "true").Requirements...)
	}
	if t.Tolerant {
		p.Tolerations = append(p.Tolerations, event.Toleration{Key: Dedicated.Key, AnyValue: true})
	}
	return p
}

func (t Template) selects(n *Node) bool {
	managed, _ := n.Labels.Lookup(ManagedLabel)
	return (t.Pool == "" || t.Pool == n.Pool) && (!t.OnlyManaged || managed == "true")
}
