package responder

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/dynamic"

	"github.com/rollbook/rollbook/internal/event"
	"github.com/rollbook/rollbook/internal/query"
	"github.com/rollbook/rollbook/internal/slim"
	"github.com/rollbook/rollbook/internal/state"
)

const (
	fieldManager   = "rollbook"
	readyCondition = "Ready"
	answerTimeout  = 10 * time.Second
)

var (
	rightToGet       = event.Right{Verb: "get", Resource: string(event.NodeMaintenances)}
	rightToFinalizer = event.Right{Verb: "patch", Resource: string(event.NodeMaintenances)}
	rightToStatus    = event.Right{Verb: "patch", Resource: string(event.NodeMaintenances) + "/status"}
)

var errBehind = errors.New("the state is behind the cluster")

// result is how one attempt to answer a request went.
type result struct {
	// seen is the condition Ready that the object has now. It is empty if there is none, and nil if that is not known.
	seen    *metav1.Condition
	foreign bool
	// used are the rights of the calls that succeeded, and needs is that of the call which gave err.
	used  []event.Right
	needs event.Right
	err   error
}

// failed is false for the errors that only mean that something else came first.
func (r result) failed() bool {
	return r.err != nil && !errors.Is(r.err, errBehind) && !apierrors.IsConflict(r.err)
}

// writer brings one object in line with the latest state.
type writer struct {
	client dynamic.NamespaceableResourceInterface
	latest func() *state.State
	mayAct func() bool
}

// attempt is one call of [writer.answer]. live is the object as the API server last returned it.
type attempt struct {
	writer
	result
	live *unstructured.Unstructured
}

func (w writer) answer(ctx context.Context, fact *event.NodeMaintenance) result {
	ctx, cancel := context.WithTimeout(ctx, answerTimeout)
	defer cancel()
	a := attempt{writer: w}
	live, err := w.client.Namespace(fact.Namespace).Get(ctx, fact.Name, metav1.GetOptions{})
	if apierrors.IsNotFound(err) || err == nil && (event.UID(live.GetUID()) != fact.UID || live.GetGeneration() != fact.Generation) {
		return result{err: errBehind}
	}
	if a.note(rightToGet, live, err) {
		a.write(ctx)
	}
	return a.result
}

// note records the outcome of a call, and reports whether it succeeded.
func (a *attempt) note(right event.Right, live *unstructured.Unstructured, err error) bool {
	if err == nil {
		a.live, a.used = live, append(a.used, right)
	} else if a.err == nil {
		a.needs, a.err = right, err
	}
	return err == nil
}

// current is asked again after each call, so that a grant rests on the newest state.
func (a *attempt) current() query.RequestAnswer {
	return query.NewRequestAnswers(a.latest()).To(slim.NodeMaintenance(a.live))
}

func (a *attempt) write(ctx context.Context) {
	answer := a.current()
	if a.foreign = answer.Leftover && !answeredByRollbook(a.live); a.foreign {
		return
	}
	others := slices.DeleteFunc(a.live.GetFinalizers(), func(name string) bool { return name == slim.NodeMaintenanceFinalizer })
	had := len(others) < len(a.live.GetFinalizers())
	if answer.Finalizer && !had {
		// If this fails, the condition says that the finalizer is missing.
		a.setFinalizers(ctx, append(others, slim.NodeMaintenanceFinalizer))
		answer = a.current()
	}
	if answer.Reason == "" {
		a.err = cmp.Or(a.err, errBehind)
		return
	}
	a.setCondition(ctx, answer)
	// An object that someone else's finalizer keeps must not be left saying Ready.
	if had && !answer.Finalizer && (a.err == nil || len(others) == 0) {
		a.setFinalizers(ctx, others)
	}
}

// answeredByRollbook reports whether rollbook was the last to set the reason of the condition Ready.
func answeredByRollbook(live *unstructured.Unstructured) bool {
	return slices.ContainsFunc(live.GetManagedFields(), func(entry metav1.ManagedFieldsEntry) bool {
		var fields struct {
			Status struct {
				Conditions map[string]struct {
					Reason *struct{} `json:"f:reason"`
				} `json:"f:conditions"`
			} `json:"f:status"`
		}
		return entry.Manager == fieldManager && entry.FieldsV1 != nil && json.Unmarshal(entry.FieldsV1.GetRawBytes(), &fields) == nil &&
			fields.Status.Conditions[`k:{"type":"Ready"}`].Reason != nil
	})
}

// mergePatch applies only to the version of the object that it was made from, because it replaces a whole list.
type mergePatch struct {
	Metadata struct {
		UID             types.UID `json:"uid"`
		ResourceVersion string    `json:"resourceVersion"`
		Finalizers      *[]string `json:"finalizers,omitempty"`
	} `json:"metadata"`
	Status *status `json:"status,omitempty"`
}

type status struct {
	Conditions []metav1.Condition `json:"conditions"`
}

func (a *attempt) setFinalizers(ctx context.Context, finalizers []string) {
	var p mergePatch
	p.Metadata.Finalizers = &finalizers
	a.patch(ctx, rightToFinalizer, p)
}

func (a *attempt) setCondition(ctx context.Context, answer query.RequestAnswer) {
	var typed struct {
		Status status `json:"status"`
	}
	if err := runtime.DefaultUnstructuredConverter.FromUnstructured(a.live.Object, &typed); err != nil {
		a.note(rightToStatus, nil, err)
		return
	}
	a.seen = new(*cmp.Or(meta.FindStatusCondition(typed.Status.Conditions, readyCondition), &metav1.Condition{}))
	ready := metav1.Condition{
		Type: readyCondition, Status: metav1.ConditionFalse, Reason: string(answer.Reason), Message: answer.Message(), ObservedGeneration: a.live.GetGeneration(),
	}
	if answer.Reason == query.RequestReady {
		ready.Status = metav1.ConditionTrue
	}
	if meta.SetStatusCondition(&typed.Status.Conditions, ready) && a.patch(ctx, rightToStatus, mergePatch{Status: &typed.Status}, "status") {
		a.seen = &ready
	}
}

func (a *attempt) patch(ctx context.Context, right event.Right, p mergePatch, subresource ...string) bool {
	p.Metadata.UID, p.Metadata.ResourceVersion = a.live.GetUID(), a.live.GetResourceVersion()
	body, err := json.Marshal(p)
	if err != nil {
		return a.note(right, nil, err)
	}
	if !a.mayAct() {
		return a.note(right, nil, errBehind)
	}
	live, err := a.client.Namespace(a.live.GetNamespace()).Patch(ctx, a.live.GetName(), types.MergePatchType, body, metav1.PatchOptions{FieldManager: fieldManager}, subresource...)
	if apierrors.IsNotFound(err) {
		err = errBehind
	}
	return a.note(right, live, err)
}
