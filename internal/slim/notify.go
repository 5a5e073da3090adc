package slim

import (
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/rollbook/rollbook/api/v1alpha1"
	"github.com/rollbook/rollbook/internal/event"
)

// maxNotify is the CRD's limit.
const maxNotify = 8

// notifyOf reads only spec.notify, from a rollout whose other fields may not be valid.
func notifyOf(u *unstructured.Unstructured) []event.Notify {
	var typed struct {
		Spec struct {
			Notify []v1alpha1.Notify `json:"notify"`
		} `json:"spec"`
	}
	if runtime.DefaultUnstructuredConverter.FromUnstructured(u.Object, &typed) != nil {
		return nil
	}
	return notify(typed.Spec.Notify)
}

func notify(typed []v1alpha1.Notify) (entries []event.Notify) {
	for _, n := range typed[:min(len(typed), maxNotify)] {
		entry := event.Notify{Credentials: n.Credentials}
		for _, e := range n.Events {
			entry.Events = append(entry.Events, event.NotifyEvent(e))
		}
		if entry.Events == nil {
			entry.Events = []event.NotifyEvent{event.NotifyStalled, event.NotifyHalted, event.NotifyNodeFailed, event.NotifyAwaitingApproval, event.NotifyComplete}
		}
		entries = append(entries, entry)
	}
	return entries
}
