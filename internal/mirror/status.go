package mirror

import (
	"cmp"
	"encoding/json"
	"reflect"
	"strings"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/rollbook/rollbook/api/client"
	"github.com/rollbook/rollbook/api/v1alpha1"
	"github.com/rollbook/rollbook/internal/event"
	"github.com/rollbook/rollbook/internal/printable"
	"github.com/rollbook/rollbook/internal/state"
)

// maxMessage is far below the API server's limit on a condition's message, beyond which it would refuse the whole status.
const maxMessage = 4096

// statusOf returns a rollout's status. A condition whose status is the same as in previous keeps its transition time.
func statusOf(r client.Rollout, decided *event.RolloutStatus, head string, previous []metav1.Condition) v1alpha1.NodeRolloutStatus {
	status := v1alpha1.NodeRolloutStatus{
		ObservedGeneration: decided.Generation,
		Phase:              r.Phase, Reason: r.Reason, Message: printable.Clip(r.Message, maxMessage),
		Run: int32(r.Run), Target: r.Target, Wave: r.Wave,
		Nodes: int32(r.Nodes), Counts: make(map[string]int32, len(r.Counts)),
		Blocked: nodeStatuses(r.Blocked), Failed: nodeStatuses(r.Failed),
		JournalHead: head,
	}
	if c := r.LastControl; c != nil {
		status.LastControl = &v1alpha1.ControlStatus{
			Action: c.Action, Target: c.Target, Wave: c.Wave, Ignored: c.Ignored, Manager: c.Manager, ClaimedBy: c.ClaimedBy, Reason: c.Reason,
			Time: metav1.NewTime(c.Time),
		}
	}
	for phase, count := range r.Counts {
		status.Counts[phase] = int32(count)
	}
	for _, set := range r.DaemonSets {
		history, _ := decided.Revisions.Of(event.UID(set.UID))
		status.DaemonSets = append(status.DaemonSets, v1alpha1.DaemonSetStatus{
			Namespace: set.Namespace, Name: set.Name, UID: set.UID, Generation: set.Generation, Revision: set.Revision,
			GoodRevisions: history.Good, FailedRevisions: history.Failed,
		})
	}
	condition := func(kind string, isTrue bool) metav1.Condition {
		c := metav1.Condition{
			Type: kind, Status: metav1.ConditionFalse, ObservedGeneration: decided.Generation,
			LastTransitionTime: metav1.NewTime(decided.Since.UTC()), Reason: cmp.Or(r.Reason, r.Phase),
		}
		if isTrue {
			c.Status = metav1.ConditionTrue
		}
		if isTrue || kind == "Ready" {
			c.Message = status.Message
		}
		if before := meta.FindStatusCondition(previous, kind); before != nil && before.Status == c.Status {
			c.LastTransitionTime = before.LastTransitionTime
		}
		return c
	}
	status.Conditions = []metav1.Condition{
		condition("Ready", decided.Phase == event.Complete),
		condition("Reconciling", decided.Phase == event.Progressing || decided.Phase == event.RolloutWaiting),
		condition("Stalled", decided.Phase == event.Stalled || decided.Phase == event.Halted || decided.Phase == event.Aborted),
	}
	return status
}

func nodeStatuses(nodes []client.Node) (statuses []v1alpha1.NodeStatus) {
	for _, n := range nodes {
		statuses = append(statuses, v1alpha1.NodeStatus{Name: n.Name, Phase: n.Phase, Reason: n.Reason, Message: printable.Clip(n.Message, maxMessage)})
	}
	return statuses
}

// moreFailed names the failed nodes after the first few. A node can fail without a claim, and
// the status is then the only place in the cluster where rollbook retry can find it.
func moreFailed(s *state.State, rollout string, listed int) (names []string) {
	for row := range s.Notable(rollout) {
		if row.Phase == event.Failed {
			names = append(names, row.Node)
		}
	}
	if len(names) <= listed {
		return nil
	}
	return names[listed:]
}

// operation is one operation of a JSON patch.
type operation struct {
	Op    string          `json:"op"`
	Path  string          `json:"path"`
	Value json.RawMessage `json:"value,omitempty"`
}

// statusPatch returns a JSON patch that sets the status of the rollout with
// this UID. It fails on a newer rollout of the same name.
//
// It sets each field separately, in order to keep a journalHead that an earlier process wrote.
// Replacing that with the current head would hide that the journal was rewritten since.
func statusPatch(uid event.UID, status v1alpha1.NodeRolloutStatus) ([]byte, error) {
	encoded, err := json.Marshal(status)
	if err != nil {
		return nil, err
	}
	var fields map[string]json.RawMessage
	if err := json.Unmarshal(encoded, &fields); err != nil {
		return nil, err
	}
	guard, err := json.Marshal(uid)
	if err != nil {
		return nil, err
	}
	patch := []operation{{"test", "/metadata/uid", guard}}
	for field := range reflect.TypeOf(status).Fields() {
		name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
		path := "/status/" + name
		if value, set := fields[name]; set {
			patch = append(patch, operation{"add", path, value})
		} else if name != "journalHead" {
			// Removing a field that is not there would fail the patch.
			patch = append(patch, operation{"add", path, json.RawMessage("0")}, operation{Op: "remove", Path: path})
		}
	}
	return json.Marshal(patch)
}
