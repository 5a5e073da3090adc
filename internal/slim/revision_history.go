package slim

import (
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/rollbook/rollbook/internal/event"
)

// revisionHistories reads back what a NodeRollout's status says of its DaemonSets' revisions.
func revisionHistories(u *unstructured.Unstructured) (all event.RevisionHistories) {
	field, _, _ := unstructured.NestedFieldNoCopy(u.Object, "status", "daemonSets")
	entries, _ := field.([]any)
	for _, entry := range entries {
		set, _ := entry.(map[string]any)
		uid, _, _ := unstructured.NestedString(set, "uid")
		h := event.RevisionHistory{DaemonSet: event.UID(Text(uid)), Good: hashes(set, "goodRevisions"), Failed: hashes(set, "failedRevisions")}
		if len(h.Good)+len(h.Failed) > 0 {
			all = append(all, h)
		}
	}
	return all
}

func hashes(set map[string]any, field string) (kept []string) {
	listed, _, _ := unstructured.NestedStringSlice(set, field)
	for _, hash := range listed[:min(len(listed), event.MaxRevisions)] {
		kept = append(kept, Text(hash))
	}
	return kept
}
