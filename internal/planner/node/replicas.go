package node

import (
	"iter"

	"github.com/rollbook/rollbook/internal/event"
	"github.com/rollbook/rollbook/internal/state"
)

// maxNamePrefix is where the API server cuts a generateName, to leave room for the random part.
const maxNamePrefix = 58

// PodsOf yields a workload's pods that have not finished.
//
// Controllers name a pod after its owner, so these stand together in the table, and 150,000 pods need no index
// by owner. A pod that was adopted under another name is left out, which makes its workload look smaller and its limit lower.
func PodsOf(s *state.State, w event.Workload) iter.Seq[*event.Pod] {
	_, name := w.Owner.Split()
	prefix := (name + "-")[:min(len(name)+1, maxNamePrefix)]
	return func(yield func(*event.Pod) bool) {
		for pod := range s.Pods.WithPrefix(w.Namespace, prefix) {
			if pod.Owner == w.Owner && !pod.Finished && !yield(pod) {
				return
			}
		}
	}
}
