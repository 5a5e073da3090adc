package manifest

import (
	"encoding/json"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/rollbook/rollbook/api/v1alpha1"
)

// RolloutKind is the kind that Rollout reads.
var RolloutKind = v1alpha1.GroupVersion.WithKind("NodeRollout")

// Rollout returns a NodeRollout as the API server would store it, or the reason why the server would
// refuse to create it. It needs no server: it runs the server's own code on the built-in CRD.
func Rollout(o Object) (*unstructured.Unstructured, error) {
	u, err := rolloutSchema().store(o)
	if err != nil {
		return nil, err
	}
	if err := checkPodTemplates(u); err != nil {
		return nil, err
	}
	return u, nil
}

// checkPodTemplates finds the mistakes in the Jobs' templates, which the schema leaves open. The server would
// store such a rollout, and rollbook would then stall it.
func checkPodTemplates(u *unstructured.Unstructured) error {
	data, err := json.Marshal(u.Object["spec"])
	if err == nil {
		_, err = DecodeField[v1alpha1.NodeRolloutSpec]("spec", data)
	}
	return err
}
