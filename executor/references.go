package executor

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"

	"k8s.io/client-go/rest"

	"github.com/rollbook/rollbook/api/v1alpha1"
	"github.com/rollbook/rollbook/internal/guard"
	"github.com/rollbook/rollbook/internal/objects"
	"github.com/rollbook/rollbook/internal/outbound"
	"github.com/rollbook/rollbook/internal/references"
	"github.com/rollbook/rollbook/internal/slim"
)

// referenceChecker implements guard.References.
type referenceChecker struct{ checker references.Checker }

func newReferenceChecker(config *rest.Config, client outbound.Client) (referenceChecker, error) {
	reader, err := objects.NewClient(config)
	return referenceChecker{references.Checker{
		Objects: reader, MayList: reader.Probe,
		Credentials: func(ref slim.Reference) error { return client.CheckCredentials(ref.Credentials, ref.NeedsURL) },
	}}, err
}

func (c referenceChecker) CheckReferences(ctx context.Context, r guard.RolloutCopy) error {
	var rollout v1alpha1.NodeRollout
	if err := json.Unmarshal(r.JSON, &rollout); err != nil {
		return err
	}
	err := c.checker.Check(ctx, slim.References(rollout.Spec))
	if missing, is := errors.AsType[references.Missing](err); is {
		return &guard.StatusError{Status: http.StatusUnprocessableEntity, Message: string(missing)}
	} else if err != nil {
		return errors.New(slim.Text(err.Error()))
	}
	return nil
}
