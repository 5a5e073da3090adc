package guard

import (
	"context"
	"errors"
	"net/http"

	"github.com/rollbook/rollbook/internal/event"
)

// Hooks sends the HTTP requests of a rollout's hooks.
type Hooks interface {
	// CallHook sends one request to the URL that this copy of the rollout has. Its error has no part of that URL.
	CallHook(ctx context.Context, rollout RolloutCopy, c *event.Command) (HookReply, error)
}

// HookReply is what a hook's server has answered. Message is a clause such as "it answered HTTP 500".
type HookReply struct {
	Status  int
	Message string
}

// hookError is a reply other than success.
type hookError struct{ HookReply }

func (e hookError) Error() string { return e.Message }

// unansweredError is why a hook's server gave no reply. Its text is the same for the same cause.
type unansweredError struct{ error }

func (e unansweredError) Unwrap() error { return e.error }

// callHook needs no guard against a repeat, which has the same ID. It reads the claim, so that no before is sent once the work on the node has ended.
func (t *Task) callHook(ctx context.Context) (event.Outcome, error) {
	c := t.Command
	node, found, err := t.readNode(ctx)
	if err != nil || !found {
		return event.PremiseFalse, err
	}
	holder := t.holder(node.Node)
	if holder == nil || !holder.AwaitsHook(c.Object.UID) {
		return event.PremiseFalse, nil
	}
	r, found, err := t.readOwnRollout(ctx)
	if err != nil || !found || r.Rollout.Spec.Hook(c.Hook.Name).Action(c.Hook.Stage).Host == "" {
		return event.PremiseFalse, err
	}
	reply, err := t.Hooks.CallHook(ctx, r, c)
	if err != nil {
		err = unansweredError{err}
	} else if reply.Status/100 != 2 || reply.Status == http.StatusAccepted {
		err = hookError{reply}
	}
	return event.Done, err
}

// hookResult returns the result for an error that is a hook's reply.
func hookResult(err error) (result event.Result, isReply bool) {
	reply, isReply := errors.AsType[hookError](err)
	result = event.Result{Outcome: event.Rejected, Status: reply.Status, Detail: reply.Message}
	switch reply.Status {
	case http.StatusAccepted:
		result.Outcome = event.Accepted
	case http.StatusRequestTimeout, http.StatusTooManyRequests, http.StatusBadGateway, http.StatusServiceUnavailable, http.StatusGatewayTimeout:
		// These come from a proxy, or from a server that is busy, and say nothing about the hook.
		result.Outcome = event.Unknown
	}
	return result, isReply
}
