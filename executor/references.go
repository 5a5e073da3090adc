package executor

import (
	"context"
	"encoding/json"
	"net/http"

	"k8s.io/client-go/rest"

	"github.com/rollbook/rollbook/api/v1alpha1"
	"github.com/rollbook/rollbook/internal/guard"
	"github.com/rollbook/rollbook/internal/outbound"
	"github.com/rollbook/rollbook/internal/slim"
)

// referenceChecker implements guard.References.
type referenceChecker struct{ client outbound.Client }

func newReferenceChecker(_ *rest.Config, client outbound.Client) (referenceChecker, error) {
	return referenceChecker{client}, nil
}

func (c referenceChecker) CheckReferences(_ context.Context, r guard.RolloutCopy) error {
	var rollout v1alpha1.NodeRollout
	if err := json.Unmarshal(r.JSON, &rollout); err != nil {
		return err
	}
	for _, ref := range slim.References(rollout.Spec) {
		if err := c.client.CheckCredentials(ref.Credentials, ref.NeedsURL); err != nil {
			return &guard.StatusError{Status: http.StatusUnprocessableEntity, Message: slim.Text(ref.Field + ": " + err.Error())}
		}
	}
	return nil
}
