package sim_test

import (
	"context"
	"iter"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/rollbook/rollbook/internal/engine"
	"github.com/rollbook/rollbook/internal/event"
	"github.com/rollbook/rollbook/internal/guard"
	"github.com/rollbook/rollbook/internal/state"
	"github.com/rollbook/rollbook/projector"
	"github.com/rollbook/rollbook/test/sim"
	"github.com/rollbook/rollbook/test/sim/check"
	"github.com/rollbook/rollbook/test/sim/model"
)

var planted = []struct {
	name    string
	promise check.Promise
	hooks   sim.Hooks
}{
	{"send before append", check.WriteAhead, sim.Hooks{Log: func(l engine.Log) engine.Log { return &unflushed{Log: l} }}},
	{"no UID guard", check.Once, withWrappedCluster(func(c guard.Cluster) guard.Cluster { return noUID{c} })},
	{"no version guard", check.Once, withWrappedCluster(func(c guard.Cluster) guard.Cluster { return noVersion{c} })},
	{"a deletion sent twice", check.Once, withWrappedCluster(func(c guard.Cluster) guard.Cluster { return resending{c} })},
	{"a dropped unknown outcome", check.Once, withChangedInput(func(r *event.Result) {
		if r.Action == event.PatchNode && r.Outcome == event.Unknown {
			r.Outcome = event.Expired
		}
	})},
	{"ignoreLabels ignored", check.Once, withChangedInput(func(r *event.Rollout) {
		r.Spec.Groups = slices.Clone(r.Spec.Groups)
		r.Spec.Groups[0].IgnoreLabels = nil
	})},
	{"a slot freed between pods", check.Budget, sim.Hooks{Inputs: freeSlotsBetweenPods}},
	{"maxUnavailable ignored", check.Budget, withChangedInput(func(r *event.Rollout) { r.Spec.MaxUnavailable = event.Amount{Value: 99} })},
	{"maxFailed ignored", check.Budget, withChangedInput(func(r *event.Rollout) { r.Spec.MaxFailed = 99 })},
	{"control plane taken for workers", check.Quorum, withChangedInput(func(n *event.Node) { n.ControlPlane = false })},
	{"delete without confirm", check.DrainedFirst, withWrappedCluster(func(c guard.Cluster) guard.Cluster { return &cachedPods{Cluster: c} })},
	{"terminating taken for gone", check.DrainedFirst, withChangedInput(func(p *event.Pod) {
		if p.Terminating && p.Namespace == model.Apps {
			p.Finished, p.Terminating = true, false
		}
	})},
	{"taints ignored", check.Successor, sim.Hooks{
		Inputs:  withChangedInput(tolerateAll).Inputs,
		Cluster: func(c guard.Cluster) guard.Cluster { return tolerant{c} },
	}},
	{"release before verified", check.HealthyFirst, withChangedInput(func(p *event.Pod) { p.Ready = p.Ready || p.DaemonSet != "" && p.Revision != "v1+c1" })},
	{"minReady ignored", check.HealthyFirst, withChangedInput(func(r *event.Rollout) { r.Spec.MinReady = 0 })},
	{"a foreign cordon lifted", check.OwnCordon, onRelease(func(bool) bool { return false })},
	{"a cordon left behind", check.OwnCordon, onRelease(func(cordoned bool) bool { return cordoned })},
	{"a reason lost", check.Explained, sim.Hooks{Output: loseReasons}},
	{"a field not journalled", check.Replay, sim.Hooks{Log: func(l engine.Log) engine.Log { return dropsField{l} }}},
	{"a timer not set", check.Progress, sim.Hooks{Output: func(out engine.Output) engine.Output {
		out.Wake = 0
		return out
	}}},
	{"pause ignored", check.Permitted, withChangedInput(func(r *event.Rollout) { r.Spec.Paused = false })},
	{"timeouts on the wall clock", check.FairClock, sim.Hooks{Instant: func(at engine.Instant) engine.Instant {
		at.Elapsed = time.Duration(at.Wall-model.Epoch) * time.Millisecond
		return at
	}}},
	{"a snapshot without the open commands", check.Snapshot, sim.Hooks{Log: func(l engine.Log) engine.Log { return snapshotsWithoutCommands{l} }}},
	{"a Job not created suspended", check.DrainedFirst, unsuspended},
	{"a finished Job run again", check.Once, sim.Hooks{Inputs: forgetFinishedJobs}},
	{"a failed Job taken for done", check.HealthyFirst, withChangedInput(func(j *event.Job) { j.Succeeded, j.Failed = j.Succeeded || j.Failed, false })},
	{"a node not visited", check.Incremental, sim.Hooks{Output: skipANode}},
}

// A planted fault has side effects, and one of those may break another promise first. So the test requires only that some seed,
// of the first ciSeeds, breaks the right one.
func TestPlantedFaultsAreCaught(t *testing.T) {
	for _, p := range planted {
		t.Run(p.name, func(t *testing.T) {
			t.Parallel()
			var others []check.Promise
			for seed := uint64(1); seed <= ciSeeds; seed++ {
				v := sim.Run(seed, sim.Options{Hooks: p.hooks}).Violation
				if v == nil {
					continue
				}
				if v.Promise == p.promise {
					t.Logf("seed %d: %v", seed, v)
					require.Nil(t, sim.Run(seed, sim.Options{}).Violation, "the seed fails without the fault too")
					return
				}
				others = append(others, v.Promise)
			}
			t.Fatalf("no seed named %s; they named %v", p.promise, others)
		})
	}
}

func withWrappedCluster(wrap func(guard.Cluster) guard.Cluster) sim.Hooks {
	return sim.Hooks{Cluster: wrap}
}

// withChangedInput changes each input of one type on its way to the engine.
func withChangedInput[T any, P interface {
	*T
	event.Body
}](change func(P)) sim.Hooks {
	return sim.Hooks{Inputs: func(_ *state.State, inputs []event.Input) []event.Input {
		for i, in := range inputs {
			if body, ok := in.Body.(P); ok {
				changed := P(new(*body))
				change(changed)
				inputs[i].Body = changed
			}
		}
		return inputs
	}}
}

// freeSlotsBetweenPods makes room for another node once one has lost its pod and has no new one.
func freeSlotsBetweenPods(before *state.State, inputs []event.Input) []event.Input {
	for row := range before.Progress.All() {
		if r := before.Rollout(row.Rollout); r != nil && row.Slot && row.Reason.Code == event.AwaitingPod {
			raised := *r
			raised.Spec.MaxParallel.Value++
			return append([]event.Input{{Body: &raised}}, inputs...)
		}
	}
	return inputs
}

func loseReasons(out engine.Output) engine.Output {
	return withRows(out, func(row *event.Progress) {
		if row.Phase == event.Deferred {
			row.Reason = event.Reason{}
		}
	})
}

func skipANode(out engine.Output) engine.Output {
	return withRows(out, func(row *event.Progress) {
		if row.Phase == event.Pending {
			row.Phase, row.Reason = event.Current, event.Reason{}
		}
	})
}

func withRows(out engine.Output, change func(*event.Progress)) engine.Output {
	view := state.New()
	for e := range projector.Restate(out.State) {
		if row, ok := e.Body.(*event.Progress); ok {
			changed := *row
			change(&changed)
			e.Body = &changed
		}
		projector.Apply(view, e)
	}
	out.State = view.Freeze()
	return out
}

// unflushed acknowledges a batch, and writes it only with the next.
type unflushed struct {
	engine.Log
	claimed [][]byte
}

func (l *unflushed) Append(records [][]byte) error {
	records, l.claimed = l.claimed, records
	return l.Log.Append(records)
}

type dropsField struct{ engine.Log }

func (l dropsField) Append(records [][]byte) error {
	for i, record := range records {
		const anySequence = 1 << 30
		e, err := event.Decode(anySequence, record)
		if err != nil {
			return err
		}
		if row, ok := e.Body.(*event.Progress); ok {
			row.Work.StepAt = 0
			if records[i], err = event.Encode(e); err != nil {
				return err
			}
		}
	}
	return l.Log.Append(records)
}

type snapshotsWithoutCommands struct{ engine.Log }

func (l snapshotsWithoutCommands) Rotate(through uint64, snapshot iter.Seq2[[]byte, error]) error {
	return l.Log.Rotate(through, func(yield func([]byte, error) bool) {
		for record, err := range snapshot {
			if _, command := event.Peek(record, []event.Body{&event.Command{}}); !command && !yield(record, err) {
				return
			}
		}
	})
}

type noUID struct{ guard.Cluster }

func (c noUID) Evict(ctx context.Context, pod event.Ref) error {
	pod.UID = ""
	return c.Cluster.Evict(ctx, pod)
}

type noVersion struct{ guard.Cluster }

func (c noVersion) PatchNode(ctx context.Context, node event.NodeCopy, to event.Marks) (event.NodeCopy, error) {
	node.Version = 0
	return c.Cluster.PatchNode(ctx, node, to)
}

// resending is a client that retries by itself.
type resending struct{ guard.Cluster }

func (c resending) DeletePod(ctx context.Context, pod event.Ref) error {
	if c.Cluster.DeletePod(ctx, pod) == nil {
		return nil
	}
	return c.Cluster.DeletePod(ctx, pod)
}

// cachedPods answers a confirmation from what the claim lists, without reading the node's pods.
type cachedPods struct {
	guard.Cluster
	claim *event.Claim
}

func (c *cachedPods) Node(ctx context.Context, name string) (event.NodeCopy, error) {
	node, err := c.Cluster.Node(ctx, name)
	if err == nil {
		c.claim = node.Node.Marks.Claim
	}
	return node, err
}

func (c *cachedPods) PodsOn(ctx context.Context, node string) (pods []*event.Pod, err error) {
	if len(c.claim.Holders[0].Replacing) == 0 {
		return c.Cluster.PodsOn(ctx, node)
	}
	for _, r := range c.claim.Holders[0].Replacing {
		pods = append(pods, &event.Pod{Ref: event.Ref{UID: r.Pod}})
	}
	return pods, nil
}

func tolerateAll(ds *event.DaemonSet) {
	ds.Placement.Tolerations = []event.Toleration{{AnyValue: true}}
}

type tolerant struct{ guard.Cluster }

func (c tolerant) DaemonSet(ctx context.Context, ref event.Ref) (*event.DaemonSet, error) {
	ds, err := c.Cluster.DaemonSet(ctx, ref)
	if err == nil {
		tolerateAll(ds)
	}
	return ds, err
}

// onRelease decides, from the cordon that a node has, the one that its release leaves.
func onRelease(cordon func(bool) bool) sim.Hooks {
	return withWrappedCluster(func(c guard.Cluster) guard.Cluster { return releasing{c, cordon} })
}

type releasing struct {
	guard.Cluster
	cordon func(bool) bool
}

func (c releasing) PatchNode(ctx context.Context, node event.NodeCopy, to event.Marks) (event.NodeCopy, error) {
	if node.Node.Marks.Claim != nil && to.Claim == nil {
		to.Cordoned = c.cordon(node.Node.Marks.Cordoned)
	}
	return c.Cluster.PatchNode(ctx, node, to)
}
