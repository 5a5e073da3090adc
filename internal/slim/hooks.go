package slim

import (
	"errors"
	"fmt"
	"time"

	"github.com/rollbook/rollbook/api/v1alpha1"
	"github.com/rollbook/rollbook/internal/event"
)

// maxHooks is the CRD's limit. Hooks are looked up by name, which would be slow in a long list.
const maxHooks = 8

func (r *specReader) hooks(typed []v1alpha1.Hook) (hooks []event.Hook) {
	if len(typed) > maxHooks {
		r.problem("hooks", fmt.Errorf("may have at most %d entries", maxHooks))
		return nil
	}
	for i, h := range typed {
		field := fmt.Sprintf("hooks[%d]", i)
		hooks = append(hooks, event.Hook{
			Name: h.Name, Before: r.hookAction(field+".before", h.Before), After: r.hookAction(field+".after", h.After),
			OnNode: h.OnNode, Timeout: duration(h.Timeout, 10*time.Minute),
		})
	}
	return hooks
}

func (r *specReader) hookAction(field string, a *v1alpha1.HookAction) event.HookAction {
	switch {
	case a == nil:
		return event.HookAction{}
	case (a.Job == nil) == (a.HTTP == nil):
		r.problem(field, errors.New("needs exactly one of job and http"))
		return event.HookAction{}
	case a.HTTP != nil:
		return event.HookAction{Host: r.host(field+".http.url", a.HTTP.URL)}
	}
	return event.HookAction{Job: templateHash(a.Job)}
}
