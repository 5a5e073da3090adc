package impact

import (
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/rollbook/rollbook/api/client"
	"github.com/rollbook/rollbook/internal/event"
	"github.com/rollbook/rollbook/internal/query/wording"
)

// limitations are the ways in which the journal falls short of the whole story.
type limitations struct {
	// unwatched is the time during the runs in which rollbook did not see pods change.
	unwatched event.Time
	// oldRules is set if a release that records neither owners nor devices worked on the runs.
	oldRules bool
	gap      bool
}

// report returns the cost up to a time on the wall clock. It does not change the fold.
func (f *fold) report(wall event.Time) *client.Impact {
	until := max(f.now, wall-f.jumped)
	cutOff := false
	if f.runs.left == 0 && until > f.deadline() {
		until, cutOff = f.deadline(), f.isOpen(f.deadline())
	}
	impact := newImpact()
	impact.Runs = slices.AppendSeq(impact.Runs, maps.Keys(f.runs.measured))
	impact.Open = f.isOpen(until) && !cutOff
	for _, w := range f.workloads.byOwner {
		if w.evictions == 0 {
			continue
		}
		short, notBack := w.shortage(until)
		if w.kind == kindPod {
			short = 0
		}
		impact.Workloads = append(impact.Workloads, client.WorkloadImpact{
			Namespace: w.namespace, Kind: w.kind, Name: w.name, Evictions: w.evictions, SecondsShort: seconds(short), FewestReady: w.fewestReady, NotBack: notBack,
		})
	}
	f.cordons.report(until, impact)
	for blocker, length := range f.waits.lengths(until) {
		impact.Blockers = append(impact.Blockers, client.BlockerImpact{Kind: blocker.kind, Namespace: blocker.namespace, Name: blocker.name, NodeSeconds: seconds(length)})
	}
	impact.Missing = f.sentences(f.evictions.unanswered, cutOff)
	return sorted(impact)
}

func (l limitations) sentences(unanswered int, cutOff bool) (missing []string) {
	add := func(applies bool, sentence string) {
		if applies {
			missing = append(missing, sentence)
		}
	}
	add(l.oldRules, "An earlier release of rollbook did not record the nodes' devices, so its work adds no device time.")
	add(l.oldRules, "That release recorded neither a pod's owner nor pods that wait for a node. Workloads are named after their pods, "+
		"and a replica that found no node in 15 minutes counts as not back.")
	add(l.gap, "The journal has a gap, because it was lost or restored from a backup. What happened in the gap is not counted.")
	unwatched := (time.Duration(l.unwatched) * time.Millisecond).Round(time.Second)
	add(unwatched > 0, fmt.Sprintf("rollbook did not watch the cluster for up to %s. Changes in that time may be missed, or dated late.", unwatched))
	add(unanswered > 0, fmt.Sprintf("%s had no answer, and %s counted because the pod then left.", wording.Count(unanswered, "eviction"), wording.Plural(unanswered, "is", "are")))
	add(cutOff, "A node or a replica was still not back a day after the run. Its time is counted only up to then.")
	return missing
}
