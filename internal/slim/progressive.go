package slim

import (
	"cmp"
	"fmt"

	"github.com/rollbook/rollbook/api/v1alpha1"
	"github.com/rollbook/rollbook/internal/event"
	"github.com/rollbook/rollbook/internal/window"
)

// progressive reads the waves, topology, windows and gates.
func (r *specReader) progressive(spec *event.Spec, s v1alpha1.NodeRolloutSpec) {
	for i, w := range s.Waves {
		field := fmt.Sprintf("waves[%d]", i)
		spec.Waves = append(spec.Waves, event.Wave{
			Name: w.Name, Size: r.amount(field+".size", w.Size, event.Amount{}),
			Nodes: *r.selector(field+".nodeSelector", cmp.Or(w.NodeSelector, &v1alpha1.Selector{})),
			Soak:  duration(w.Soak, 0), Manual: w.Approval == v1alpha1.ApprovalManual,
		})
	}
	for i, t := range s.Topology {
		limit := r.amount(fmt.Sprintf("topology[%d].maxUnavailable", i), t.MaxUnavailable, event.Amount{})
		spec.Topology = append(spec.Topology, event.Topology{Key: t.Key, MaxUnavailable: limit, OneAtATime: t.OneAtATime, Together: t.Together})
	}
	for i, typed := range s.Windows {
		w, field, err := window.Parse(typed)
		if err != nil {
			r.problem(fmt.Sprintf("windows[%d].%s", i, field), err)
		}
		spec.Windows = append(spec.Windows, w)
	}
	for i, g := range s.Gates {
		spec.Gates = append(spec.Gates, r.gate(fmt.Sprintf("gates[%d]", i), g))
	}
}
