package slim

import (
	"cmp"
	"encoding/json"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/rollbook/rollbook/api/v1alpha1"
	"github.com/rollbook/rollbook/internal/event"
)

func controlRequests(o metav1.Object) event.ControlRequests {
	return event.ControlRequests{
		Pauser:  managerOf(o, "spec", "paused"),
		Promote: controlRequest(o, v1alpha1.Promote, event.Promote), Abort: controlRequest(o, v1alpha1.Abort, event.Abort), LastControl: controlRequest(o, v1alpha1.LastControl, ""),
		AbortedSets: AbortedSets(o.GetAnnotations()[v1alpha1.Abort]),
	}
}

// AbortRequest is a control annotation that may also list the DaemonSets of its target. A target's name changes when a
// DaemonSet joins or leaves, and the list lets an abort outlast that even if the journal is lost.
type AbortRequest struct {
	v1alpha1.Request
	DaemonSets []AbortedDaemonSet `json:"daemonSets,omitempty"`
}

// AbortedDaemonSet is a DaemonSet, and the controller-revision-hash of its template.
type AbortedDaemonSet struct {
	Namespace string `json:"namespace"`
	Name      string `json:"name"`
	Revision  string `json:"revision"`
}

// AbortedSets returns the DaemonSets that an abort annotation lists, or none if it does not parse.
func AbortedSets(text string) (sets []event.TargetSet) {
	var r AbortRequest
	if json.Unmarshal([]byte(text), &r) != nil {
		return nil
	}
	for _, set := range r.DaemonSets {
		sets = append(sets, event.TargetSet{Ref: event.Ref{Namespace: Text(set.Namespace), Name: Text(set.Name)}, Revision: Text(set.Revision)})
	}
	return sets
}

// Request parses a control annotation. Text that is not a JSON object is read as the name of a target.
func Request(text string) (r v1alpha1.Request) {
	if json.Unmarshal([]byte(text), &r) != nil {
		return v1alpha1.Request{Target: strings.TrimSpace(text)}
	}
	return r
}

func controlRequest(o metav1.Object, key string, verb event.Verb) event.ControlRequest {
	text, present := o.GetAnnotations()[key]
	if !present {
		return event.ControlRequest{}
	}
	r := Request(text)
	return event.ControlRequest{
		Verb: cmp.Or(verb, event.Verb(Text(normalize(r.Action)))), Stamp: digest([]byte(text)), Target: Text(r.Target), Wave: Text(r.Wave),
		Manager: managerOf(o, "metadata", "annotations", key), ClaimedBy: Text(r.By), Reason: Text(r.Reason),
	}
}

// managerOf returns the most recent field manager that owns the field at path, or any part of it.
func managerOf(o metav1.Object, path ...string) string {
	manager, _ := lastWrite(o, path...)
	return manager
}

// lastWrite is managerOf, with the time at which that manager last changed any of its fields.
func lastWrite(o metav1.Object, path ...string) (manager string, at event.Time) {
	var latest *metav1.Time
	for _, entry := range o.GetManagedFields() {
		if entry.FieldsV1 != nil && (latest == nil || !entry.Time.Before(latest)) && owns(entry.FieldsV1.GetRawBytes(), path) {
			manager, latest = Text(entry.Manager), entry.Time
		}
	}
	if latest != nil {
		at = event.TimeOf(latest.Time)
	}
	return manager, at
}

func owns(fields json.RawMessage, path []string) bool {
	for _, name := range path {
		var below map[string]json.RawMessage
		if json.Unmarshal(fields, &below) != nil {
			return false
		}
		fields = below["f:"+name]
	}
	return fields != nil
}
