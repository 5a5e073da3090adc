package slim

import (
	"encoding/json"
	"fmt"

	"github.com/rollbook/rollbook/api/v1alpha1"
)

// Reference is something outside the spec that a rollout cannot do without: credentials, or a kind of object.
type Reference struct {
	// Field is where the spec names it, such as spec.notify[0].credentials.
	Field       string
	Credentials string
	// NeedsURL is set if the credentials must have the file url.
	NeedsURL bool
	// Objects has only the fields that a right can depend on.
	Objects *v1alpha1.ObjectsGate
}

// References returns all that the spec refers to.
func References(s v1alpha1.NodeRolloutSpec) (all []Reference) {
	addEndpoint := func(field string, e *v1alpha1.Endpoint) {
		if e != nil && e.Credentials != "" {
			all = append(all, Reference{Field: field + ".credentials", Credentials: e.Credentials})
		}
	}
	for i, g := range s.Gates {
		field := fmt.Sprintf("spec.gates[%d]", i)
		addEndpoint(field+".http", g.HTTP)
		if g.Prometheus != nil {
			addEndpoint(field+".prometheus", &g.Prometheus.Endpoint)
		}
		if o := g.Objects; o != nil {
			listed := &v1alpha1.ObjectsGate{APIVersion: o.APIVersion, Kind: o.Kind, Namespace: o.Namespace, Name: o.Name}
			all = append(all, Reference{Field: field + ".objects", Objects: listed})
		}
	}
	for i, h := range s.Hooks {
		if h.Before != nil {
			addEndpoint(fmt.Sprintf("spec.hooks[%d].before.http", i), h.Before.HTTP)
		}
		if h.After != nil {
			addEndpoint(fmt.Sprintf("spec.hooks[%d].after.http", i), h.After.HTTP)
		}
	}
	for i, n := range s.Notify {
		all = append(all, Reference{Field: fmt.Sprintf("spec.notify[%d].credentials", i), Credentials: n.Credentials, NeedsURL: true})
	}
	return all
}

func referencesHash(s v1alpha1.NodeRolloutSpec) string {
	all := References(s)
	if len(all) == 0 {
		return ""
	}
	// Marshalling structs of strings cannot fail.
	encoded, _ := json.Marshal(all)
	return digest(encoded)
}
