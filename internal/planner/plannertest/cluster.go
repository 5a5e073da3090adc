// Package plannertest builds the small states on which the planner's stages are tested, each alone.
package plannertest

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/rollbook/rollbook/internal/event"
	"github.com/rollbook/rollbook/internal/planner/node"
	"github.com/rollbook/rollbook/internal/state"
	"github.com/rollbook/rollbook/projector"
)

// ClaimID is the ID of every claim that [Cluster.Claim] makes.
const ClaimID event.ID = "claim"

// Cluster is a synced state with one node, n1, and one rollout, r, whose target is called "new".
//
// The Add methods return the object that the state holds, so a test can edit it in place. The state indexes
// a node by its role and labels, and a row by its phase. After an edit of those, put a copy into the state.
type Cluster struct {
	*state.State
	Node    *event.Node
	Rollout *node.Rollout
	// Spec is the rollout's.
	Spec *event.Spec
	// Select, if set, fills in each view's Selection.
	Select func(*node.View) node.Selection
	// Watches has the topics that the views have watched.
	Watches node.Watches

	t testing.TB
}

// New returns a cluster that has no pods and no DaemonSets.
func New(t testing.TB) *Cluster {
	c := &Cluster{State: state.New(), Watches: node.Watches{}, t: t}
	c.Time, c.Leading = event.TimeOf(time.Date(2026, time.January, 5, 12, 0, 0, 0, time.UTC)), true
	c.Process.Self = event.Ref{Namespace: "rollbook", Name: "rollbook-0"}
	for i, kind := range event.Kinds {
		c.Views[i] = event.View{Kind: kind, Synced: true}
	}
	c.Node, c.Rollout = c.AddNode("n1"), c.AddRollout("r")
	c.Spec = &c.Rollout.Spec
	return c
}

// Ref returns the reference of an object whose UID is its name.
func Ref(namespace, name string) event.Ref {
	return event.Ref{Namespace: namespace, Name: name, UID: event.UID(name)}
}

// Labels returns labels that are given as key=value.
func Labels(pairs ...string) (labels event.Labels) {
	for _, pair := range pairs {
		key, value, _ := strings.Cut(pair, "=")
		labels = append(labels, event.Label{Key: key, Value: value})
	}
	slices.SortFunc(labels, func(a, b event.Label) int { return strings.Compare(a.Key, b.Key) })
	return labels
}

// Selector returns a selector for one label.
func Selector(key, value string) *event.Selector {
	return &event.Selector{Requirements: []event.Requirement{{Key: key, Operator: event.In, Values: []string{value}}}}
}

// Anywhere returns a placement that selects every node, and tolerates no taint.
func Anywhere() event.Placement { return event.Placement{Terms: []event.Term{{}}} }

func put[T event.Object](c *Cluster, o T) T {
	c.Put(o)
	return o
}

// AddNode adds a Ready worker.
func (c *Cluster) AddNode(name string, labels ...string) *event.Node {
	return put(c, &event.Node{Ref: Ref("", name), Labels: Labels(labels...), Ready: true, Version: "v1.34.2", BootID: "first boot"})
}

// AddControlPlane adds a Ready control-plane node.
func (c *Cluster) AddControlPlane(name string) *event.Node {
	n := *c.AddNode(name)
	n.ControlPlane = true
	return put(c, &n)
}

// AddRollout adds a rollout of the DaemonSet gpu/driver, with the default spec. It is younger than the others.
func (c *Cluster) AddRollout(name string) *node.Rollout {
	r := &node.Rollout{
		Rollout: put(c, &event.Rollout{Ref: Ref("", name), Generation: 1, Created: event.Time(c.Rollouts.Len()), HasFinalizer: true, Spec: event.Spec{
			Groups: []event.Group{{Namespace: "gpu", Names: []string{"driver"}}}, Mode: event.Drain,
			MaxParallel: event.Amount{Value: 1}, MaxUnavailable: event.Amount{Value: 25, Percent: true},
			Drain: event.DrainRules{Timeout: 10 * time.Minute}, ReadyTimeout: 30 * time.Minute, MaxRestarts: 5,
		}}),
		Policy:     node.PolicyOf(event.Drain),
		Target:     node.Target{Target: event.Target{Name: "new"}, Digest: "new"},
		Conditions: node.Conditions{ChecksHealth: true, SharesDrains: true},
	}
	if c.Rollout != nil {
		c.Rollout.Others, r.Others = append(c.Rollout.Others, r), []*node.Rollout{c.Rollout}
	}
	return r
}

// SetMode sets the rollout's mode, and the policy that goes with it.
func (c *Cluster) SetMode(mode event.Mode) { c.Spec.Mode, c.Rollout.Policy = mode, node.PolicyOf(mode) }

// SetStatus records that the last pass saw the rollout with this target.
func (c *Cluster) SetStatus(digest string) *event.RolloutStatus {
	status := &event.RolloutStatus{Rollout: c.Rollout.Name, UID: c.Rollout.UID, Digest: digest}
	c.RolloutStatuses.Set("", status.Rollout, status)
	return status
}

// AddPod adds a Ready pod of a ReplicaSet to Node, with the label app=name.
func (c *Cluster) AddPod(name string) *event.Pod {
	return put(c, &event.Pod{Ref: Ref("default", name), Node: c.Node.Name, Labels: Labels("app=" + name), Controller: "ReplicaSet", Ready: true})
}

// AddOwnPod adds rollbook's pod to Node. It can run on any node.
func (c *Cluster) AddOwnPod() *event.Pod {
	c.OwnPlacement = &event.OwnPlacement{Pod: Anywhere()}
	self := c.Process.Self
	return put(c, &event.Pod{Ref: Ref(self.Namespace, self.Name), Node: c.Node.Name, Controller: "StatefulSet", Ready: true, IgnoresCordon: true})
}

// AddPDB adds a PodDisruptionBudget that protects the pods with the label app=app, and allows no eviction for now.
func (c *Cluster) AddPDB(name, app string) *event.Budget {
	return put(c, &event.Budget{Ref: Ref("default", name), Selector: Selector("app", app), Version: "1"})
}

// AddDaemonSet adds an OnDelete DaemonSet to the namespace gpu. It has the revisions "old" and "new", and the template of "new".
func (c *Cluster) AddDaemonSet(name string) *event.DaemonSet {
	ds := put(c, &event.DaemonSet{
		Ref: Ref("gpu", name), Generation: 2, TemplateGeneration: "2", Observed: true, OnDelete: true,
		Template: event.Template{Digest: "new"}, Placement: Anywhere(),
	})
	c.AddRevision(ds, 1, "old")
	c.AddRevision(ds, 2, "new")
	return ds
}

// AddRevision adds a ControllerRevision whose template's digest is its hash.
func (c *Cluster) AddRevision(ds *event.DaemonSet, number int64, hash string) *event.Revision {
	return put(c, &event.Revision{Ref: Ref(ds.Namespace, ds.Name+"-"+hash), DaemonSet: ds.UID, Number: number, Hash: hash, Template: event.Template{Digest: hash}})
}

// AddDaemonPod adds a Ready pod of the DaemonSet to Node. Its name is like driver-old-n1.
func (c *Cluster) AddDaemonPod(ds *event.DaemonSet, revision string) *event.Pod {
	return put(c, &event.Pod{
		Ref: Ref(ds.Namespace, ds.Name+"-"+revision+"-"+c.Node.Name), Node: c.Node.Name,
		Controller: "DaemonSet", DaemonSet: ds.UID, Revision: revision, Ready: true,
	})
}

// AddJob adds the task's Job, running on Node. Its UID is the task's ID.
func (c *Cluster) AddJob(task event.NodeTask) *event.Job {
	return put(c, &event.Job{Ref: event.Ref{Namespace: c.Process.Self.Namespace, Name: task.JobName(), UID: event.UID(task.ID)}, Node: c.Node.Ref, Rollout: c.Rollout.Ref})
}

// AddJobPod adds the Job's running pod.
func (c *Cluster) AddJobPod(j *event.Job) *event.Pod {
	return put(c, &event.Pod{Ref: Ref(j.Namespace, j.Name+"-pod"), Node: j.Node.Name, Controller: "Job", Job: j.UID})
}

// Delete removes an object.
func (c *Cluster) Delete(o event.Object) { c.Remove(o.Kind(), o.Identity()) }

// AddRow adds a node's row. Unless the row names them, it is that of Node in Rollout.
func (c *Cluster) AddRow(row event.Progress) *event.Progress {
	if row.Rollout == "" {
		row.Rollout = c.Rollout.Name
	}
	if row.Node == "" {
		row.Node = c.Node.Name
	}
	row.NodeUID = event.UID(row.Node)
	c.PutProgress(&row)
	return &row
}

// Claim puts the rollout's claim on Node, with rollbook's cordon if the mode drains. It returns the rollout's entry.
func (c *Cluster) Claim(progress event.ClaimState) *event.Holder {
	r, marks := c.Rollout, &c.Node.Marks
	marks.Claim = &event.Claim{ID: ClaimID, Cordon: event.CordonNone, Holders: []event.Holder{{
		Rollout: r.Name, UID: r.UID, State: progress, Mode: r.Spec.Mode, Target: r.Target.Digest,
		Repair: progress == event.StateFailed, Rules: event.CurrentRules,
	}}}
	if marks.State = progress; r.Policy.NeedsDrain {
		marks.Cordoned, marks.Claim.Cordon = true, event.CordonOurs
	}
	return &marks.Claim.Holders[0]
}

// AddCommand adds a command of the rollout's, on Node and under its claim. A result, which may be nil, is stamped with the present time.
func (c *Cluster) AddCommand(action event.Action, object event.Ref, result *event.Result) *event.Command {
	command := &event.Command{
		ID: event.ID(action) + event.ID(object.UID), Action: action, Object: object,
		Rollout: c.Rollout.Name, Node: c.Node.Ref, Claim: ClaimID, Holder: c.Rollout.UID,
	}
	if result != nil {
		result.CommandRef, result.At = command.Ref(), c.Time
	}
	c.PutCommand(state.IssuedCommand{Command: command, Result: result})
	return command
}

// Advance lets time pass on both clocks.
func (c *Cluster) Advance(d time.Duration) {
	c.Time, c.Steady = c.Time+event.Time(d.Milliseconds()), c.Steady.Add(d)
}

// Record folds an event into the state. It is a planner.Recorder.
func (c *Cluster) Record(cause uint64, b event.Body) {
	projector.Apply(c.State, event.Event{Sequence: c.Sequence + 1, Time: c.Time, Cause: cause, Body: b})
}
