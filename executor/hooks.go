package executor

import (
	"context"
	"encoding/json"
	"errors"

	"github.com/rollbook/rollbook/api/v1alpha1"
	"github.com/rollbook/rollbook/internal/event"
	"github.com/rollbook/rollbook/internal/guard"
	"github.com/rollbook/rollbook/internal/outbound"
)

// hookCaller implements guard.Hooks.
type hookCaller struct {
	client  outbound.Client
	maySend func() bool
}

// hookRequest is the body of a hook's request.
type hookRequest struct {
	ID      event.UID         `json:"id"`
	Rollout string            `json:"rollout"`
	Run     int               `json:"run"`
	Node    string            `json:"node"`
	Hook    string            `json:"hook"`
	Stage   event.HookStage   `json:"stage"`
	Outcome event.HookOutcome `json:"outcome"`
}

func (h hookCaller) CallHook(ctx context.Context, r guard.RolloutCopy, c *event.Command) (guard.HookReply, error) {
	endpoint, err := endpointOf(r, c.Hook)
	if err != nil {
		return guard.HookReply{}, err
	}
	// Marshalling strings and a number cannot fail.
	body, _ := json.Marshal(hookRequest{c.Object.UID, c.Rollout, c.Run, c.Node.Name, c.Hook.Name, c.Hook.Stage, c.Hook.Outcome})
	if !h.maySend() {
		return guard.HookReply{}, guard.ErrUnsent
	}
	reply, err := h.client.PostJSON(ctx, endpoint.URL, endpoint.Credentials, body)
	return guard.HookReply{Status: reply.Status, Message: reply.Message()}, err
}

func endpointOf(r guard.RolloutCopy, call event.HookCall) (*v1alpha1.Endpoint, error) {
	var rollout v1alpha1.NodeRollout
	if err := json.Unmarshal(r.JSON, &rollout); err != nil {
		return nil, err
	}
	for _, hook := range rollout.Spec.Hooks {
		action := hook.Before
		if call.Stage == event.After {
			action = hook.After
		}
		if hook.Name == call.Name && action != nil && action.HTTP != nil {
			return action.HTTP, nil
		}
	}
	return nil, errors.New("the rollout no longer has its URL")
}
