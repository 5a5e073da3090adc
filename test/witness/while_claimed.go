package witness

import (
	"maps"
	"slices"
	"strconv"

	appsv1 "k8s.io/api/apps/v1"
	"k8s.io/apimachinery/pkg/types"
)

// whileClaimedAnnotation is where rollbook keeps the old values. The witness takes them from its own record.
const whileClaimedAnnotation = "rollbook.dev/while-claimed"

type whileClaimedSpec struct {
	Labels      map[string]string `json:"labels"`
	Annotations map[string]string `json:"annotations"`
}

// checkPutBack requires that a release leaves each key of whileClaimed as someone other than rollbook last had it.
func (c *checker) checkPutBack(w write) {
	claimVersions := w.node.streak(node.hasClaim)
	if c.Rewritten || w.after.hasClaim() || len(claimVersions) == 0 || len(claimVersions) == len(w.node) {
		return
	}
	versions := w.node[len(w.node)-len(claimVersions)-1:]
	if versions[0].Gone || versions[0].Object.Annotations[whileClaimedAnnotation] != "" || len(othersWrote(versions, annotationOf(whileClaimedAnnotation))) > 0 {
		// An earlier claim's values were still there, or someone has edited rollbook's record of them.
		return
	}
	wanted := whileClaimedSpec{map[string]string{}, map[string]string{}}
	for _, rollout := range holdersOf(claimVersions) {
		for _, v := range c.rollout[rollout].before(w.revision) {
			maps.Copy(wanted.Labels, v.Object.Spec.WhileClaimed.Labels)
			maps.Copy(wanted.Annotations, v.Object.Spec.WhileClaimed.Annotations)
		}
	}
	check := func(kind string, set map[string]string, reader func(string) func(node) string) {
		for _, key := range slices.Sorted(maps.Keys(set)) {
			read := reader(key)
			theirs := othersWrote(versions, read)
			want := read(versions[0].Object)
			if len(theirs) > 0 {
				want = theirs[len(theirs)-1]
			}
			// rollbook cannot tell its own value from the same one written by someone else.
			sameAsOurs := len(theirs) > 0 && want == strconv.Quote(set[key])
			if got := read(w.after); got != want && !sameAsOurs {
				c.violationf(Undone, w.action, "released the node with the %s %s %s, which had been %s", kind, key, got, want)
			}
		}
	}
	check("label", wanted.Labels, labelOf)
	check("annotation", wanted.Annotations, annotationOf)
}

func labelOf(key string) func(node) string {
	return func(n node) string { return describeValue(n.Labels, key) }
}

func annotationOf(key string) func(node) string {
	return func(n node) string { return describeValue(n.Annotations, key) }
}

func describeValue(values map[string]string, key string) string {
	if value, found := values[key]; found {
		return strconv.Quote(value)
	}
	return "absent"
}

// othersWrote returns the values that someone other than rollbook changed a key to, in order.
func othersWrote(versions timeline[node], read func(node) string) (values []string) {
	for i := 1; i < len(versions); i++ {
		if value := read(versions[i].Object); value != read(versions[i-1].Object) && !versions[i].byRollbook() {
			values = append(values, value)
		}
	}
	return values
}

// sentAway returns the DaemonSets that were meant for the node until it was claimed, and that the labels of whileClaimed keep off it now.
func (c *checker) sentAway(a action) (sets []types.UID) {
	unclaimed := a.node[:len(a.node)-len(a.node.streak(node.hasClaim))]
	now := a.node.last()
	if len(unclaimed) == 0 || now.Annotations[whileClaimedAnnotation] == "" {
		return nil
	}
	for _, set := range c.daemonSets {
		if set.ever(a.window, func(set *appsv1.DaemonSet) bool { return meantFor(set, unclaimed.last()) && !meantFor(set, now) }) {
			sets = append(sets, set.last().UID)
		}
	}
	return sets
}
