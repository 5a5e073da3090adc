package sim

import (
	"context"
	"errors"
	"net/http"

	"github.com/rollbook/rollbook/internal/event"
	"github.com/rollbook/rollbook/internal/guard"
	"github.com/rollbook/rollbook/test/sim/check"
	"github.com/rollbook/rollbook/test/sim/model"
)

// CallHook sends a hook's request over the same network as any other. What that answers in the API server's name, a proxy answers here.
func (c client) CallHook(_ context.Context, r guard.RolloutCopy, command *event.Command) (guard.HookReply, error) {
	try := check.HookTry{Rollout: r.Rollout.UID, Node: command.Node, HookCall: command.Hook, ID: string(command.Object.UID)}
	awaited := true
	defer func() { awaited = false }()
	reply, err := call(c.task, request{write: true, onSend: func() { c.hookBegan(try) }}, func() (guard.HookReply, error) {
		reply := c.Cluster.AnswerHook(command.Object.UID, try.Stage)
		c.tracef("cluster", "%s of %s for %s: %s", try.Stage, try.Name, try.Node.Name, reply.Message)
		c.checker.HookAnswered(try, reply.Status == http.StatusOK, awaited)
		return reply, nil
	})
	if answer, ok := errors.AsType[*guard.StatusError](err); ok {
		return model.HookReply(answer.Status), nil
	}
	return reply, err
}

func (w *World) hookJobBegan(step *model.Step) {
	w.tracef("cluster", "%s of %s for %s begins on %s as %s", step.Hook.Stage, step.Hook.Name, step.Job.Node.Name, step.Node.Name, step.Job.Name)
	w.hookBegan(check.HookTry{Rollout: step.Job.Rollout.UID, Node: step.Job.Node, HookCall: step.Hook, ID: step.Job.Name, Job: step})
}

func (w *World) hookBegan(try check.HookTry) {
	kind := "a request"
	if try.Job != nil && try.Job.Job.Anywhere {
		kind = "a scheduled Job"
	} else if try.Job != nil {
		kind = "a Job on the node"
	}
	w.cover(Feature(words(string(try.Stage), string(try.Outcome), "by", kind)))
	if w.onHook != nil {
		w.onHook(try)
	}
	w.checker.HookBegan(try)
}

func (c client) CheckReferences(_ context.Context, r guard.RolloutCopy) error {
	if c.MissingCredentials {
		return &guard.StatusError{Status: http.StatusNotFound, Message: "spec.hooks[0].before.http.credentials: it is not mounted"}
	}
	c.checker.ReferencesFound(r.Rollout)
	return nil
}
