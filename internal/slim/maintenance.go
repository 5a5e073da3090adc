package slim

import (
	"errors"
	"slices"

	"github.com/rollbook/rollbook/api/v1alpha1"
	"github.com/rollbook/rollbook/internal/event"
)

// maintenance needs the rest of the spec, to refuse what a hold has no use for. The cluster may have a CRD that lacks these rules.
func (r *specReader) maintenance(typed *v1alpha1.Maintenance, spec *event.Spec) {
	if typed == nil {
		return
	}
	oneAtATime := slices.ContainsFunc(spec.Topology, func(t event.Topology) bool { return t.OneAtATime })
	if spec.Mode != event.Drain || spec.Waves != nil || spec.Prepare != nil || spec.Nvidia != nil || oneAtATime {
		r.problem("maintenance", errors.New("needs mode Drain, and cannot be used with waves, prepare, compat or oneAtATime"))
	}
	// Whoever asks for a node may well have cordoned it first.
	spec.Maintenance, spec.UpgradeCordoned = &event.MaintenanceSpec{NodeMaintenance: typed.NodeMaintenance}, true
}

// holdReason is never empty for a node that has the annotation, whatever its value.
func holdReason(annotations map[string]string) string {
	value, held := annotations[v1alpha1.Hold]
	if reason := Text(value); reason != "" || !held {
		return reason
	}
	return "no reason given"
}
