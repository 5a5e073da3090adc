package slim

import (
	"crypto/sha256"
	"encoding/hex"
	"maps"
	"slices"
	"strconv"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/rollbook/rollbook/internal/event"
)

// Ref returns an object's identity.
func Ref(o metav1.Object) event.Ref {
	return event.Ref{Namespace: event.Intern(o.GetNamespace()), Name: o.GetName(), UID: event.UID(o.GetUID())}
}

// Version returns an object's resourceVersion, or 0 if that is not a number.
func Version(o metav1.Object) uint64 {
	version, _ := strconv.ParseUint(o.GetResourceVersion(), 10, 64)
	return version
}

func labels(byKey map[string]string) event.Labels {
	if len(byKey) == 0 {
		return nil
	}
	list := make(event.Labels, 0, len(byKey))
	for key, value := range byKey {
		list = append(list, event.Label{Key: event.Intern(key), Value: event.Intern(value)})
	}
	slices.SortFunc(list, func(a, b event.Label) int { return strings.Compare(a.Key, b.Key) })
	return list
}

func selector(s *metav1.LabelSelector) *event.Selector {
	if s == nil {
		return nil
	}
	requirements := matchLabels(s.MatchLabels)
	for _, r := range s.MatchExpressions {
		requirements = append(requirements, event.Requirement{Key: r.Key, Operator: event.Operator(r.Operator), Values: orNil(r.Values)})
	}
	return &event.Selector{Requirements: requirements}
}

func matchLabels(byKey map[string]string) []event.Requirement {
	var requirements []event.Requirement
	for _, key := range slices.Sorted(maps.Keys(byKey)) {
		requirements = append(requirements, event.Requirement{Key: key, Operator: event.In, Values: []string{byKey[key]}})
	}
	return requirements
}

func orNil[S ~[]T, T any](list S) S {
	if len(list) == 0 {
		return nil
	}
	return list
}

func sortedSet(list []string) []string {
	slices.Sort(list)
	return orNil(slices.Compact(list))
}

// digest returns a short hash, to record in place of data that must not enter the journal.
func digest(data []byte) string {
	sum := sha256.Sum256(data)
	return hex.EncodeToString(sum[:12])
}

// maxText limits the length of a message from the cluster.
const maxText = 400

// Text truncates a message from the cluster for the journal, and makes it valid UTF-8.
func Text(message string) string { return clip(message, maxText) }

func clip(text string, length int) string {
	if len(text) > length {
		text = text[:length] + "…"
	}
	return strings.ToValidUTF8(text, "")
}
