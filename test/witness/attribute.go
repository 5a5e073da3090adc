package witness

import (
	"cmp"
	"net/http"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/rollbook/rollbook/test/lab"
)

// attribute uses rollbook's requests in the audit log to mark its actions in the history. began is when the witness started to record.
func (h *History) attribute(requests lab.Requests, began time.Time) {
	if len(requests) == 0 {
		if slices.ContainsFunc(h.Nodes, func(v Version[*corev1.Node]) bool { return !v.Seen.IsZero() && readNode(v.Object).hasClaim() }) {
			h.Gaps = append(h.Gaps, "nodes were claimed, but the user rollbook sent no request; run rollbook with that user's kubeconfig")
		}
		return
	}
	h.FirstRequestAt = requests[0].Time
	for _, r := range requests.Where(func(r lab.Request) bool { return r.Verb == "list" && r.Resource == lab.NodeRollouts.Resource }) {
		h.ListedAt = append(h.ListedAt, r.Time)
	}
	h.PVCsUnreadable = slices.ContainsFunc(requests, func(r lab.Request) bool {
		return strings.HasPrefix(r.Resource, "persistentvolume") && refused(r)
	})
	for _, r := range requests.Where(func(r lab.Request) bool {
		return r.Resource == lab.NodeBudgets.Resource && (r.Verb == "list" || r.Verb == "watch")
	}) {
		h.NodeBudgetReads = append(h.NodeBudgetReads, Read{r.Time, refused(r)})
	}
	writes := requests.Where(func(r lab.Request) bool { return r.Writes() && r.Time.After(began) })
	h.attributeNodes(writes.Where(func(r lab.Request) bool { return r.Resource == "nodes" }))
	h.attributePods(writes.Where(func(r lab.Request) bool { return r.DeletesPod() || r.Evicts() }))
}

func refused(r lab.Request) bool {
	return r.Code == http.StatusForbidden || r.Code == http.StatusNotFound
}

// outcomeUnknown reports whether the request may have taken effect with no answer to
// say so, because the API server or the client died first.
func outcomeUnknown(r lab.Request) bool {
	const clientWentAway = 499
	if r.Evicts() && r.Code == http.StatusInternalServerError {
		return false // Two PodDisruptionBudgets select the pod.
	}
	return !r.DryRun && (r.Code == 0 || r.Code >= clientWentAway)
}

func sent(r lab.Request) time.Time { return r.Time.Add(-r.ProxyDelay) }

func (h *History) attributeNodes(writes lab.Requests) {
	byNode := map[string]lab.Requests{}
	for _, r := range writes {
		byNode[r.Name] = append(byNode[r.Name], r)
	}
	claims := map[string]string{}
	for i, v := range h.Nodes {
		name, claim := v.Object.Name, v.Object.Annotations[claimAnnotation]
		claimChanged := claim != claims[name]
		claims[name] = claim
		for j, r := range byNode[name] {
			// A write that changes nothing returns someone else's version, which is older than the write.
			made := r.Accepted() && revisionOf(r.ResourceVersion) == v.Revision
			if v.Seen.After(r.Time) && (made || (outcomeUnknown(r) && claimChanged && !answered(byNode[name], v.Revision))) {
				h.Nodes[i].Sent = sent(r)
				byNode[name] = slices.Delete(byNode[name], j, j+1)
				break
			}
		}
	}
}

func answered(writes lab.Requests, revision int64) bool {
	return slices.ContainsFunc(writes, func(r lab.Request) bool { return r.Accepted() && revisionOf(r.ResourceVersion) == revision })
}

func (h *History) attributePods(removals lab.Requests) {
	byName := map[types.NamespacedName][]*pod{}
	for _, versions := range timelines(h.Pods, (*corev1.Pod).GetUID) {
		name := types.NamespacedName{Namespace: versions.last().Namespace, Name: versions.last().Name}
		byName[name] = append(byName[name], &pod{timeline: versions})
	}
	removed := map[types.UID]bool{}
	for _, r := range slices.Concat(removals.Where(lab.Request.Accepted), removals.Where(outcomeUnknown)) {
		p := targetPod(r, byName[types.NamespacedName{Namespace: r.Namespace, Name: r.Name}])
		if p == nil || (outcomeUnknown(r) && removed[p.last().UID]) {
			continue
		}
		removed[p.last().UID] = true
		h.Removals = append(h.Removals, Removal{Pod: p.last().UID, Evicted: r.Evicts(), Sent: sent(r), Arrived: r.Time, Answered: r.Answered})
	}
	slices.SortStableFunc(h.Removals, func(a, b Removal) int { return a.Arrived.Compare(b.Arrived) })
}

// targetPod picks the pod that a request removed, among those that have had its name. It returns nil if the request came after
// the end of the history.
func targetPod(r lab.Request, sameName []*pod) *pod {
	uid := cmp.Or(r.UID, r.PreconditionUID)
	for _, p := range sameName {
		_, ended := p.end()
		last := p.timeline[len(p.timeline)-1]
		wasThere := !last.Gone || last.Seen.After(r.Time)
		if ended && (uid == last.Object.UID || (uid == "" && wasThere)) {
			return p
		}
	}
	return nil
}
