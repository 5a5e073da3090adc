package sim

import (
	"context"
	"iter"
	"slices"
	"time"

	"github.com/rollbook/rollbook/internal/engine"
	"github.com/rollbook/rollbook/internal/event"
	"github.com/rollbook/rollbook/internal/guard"
)

const (
	// attemptTimeout ends an attempt that gets no answer.
	attemptTimeout = 10 * time.Second
	// maySendPoll is how often a command that may not be attempted asks again.
	maySendPoll = 100 * ms
)

// task is the executor's goroutine for one command. Each attempt is a coroutine
// that yields its requests, so that anything can happen between any two of them.
type task struct {
	*term
	guard     guard.Task
	withdrawn bool

	// resume and stop are set during an attempt.
	resume   func() (request, bool)
	stop     func()
	yield    func(request) bool
	deadline time.Duration
	began    event.Time
	// onReport is called once the attempt is reported.
	onReport []func()
	// answer is the outcome of the request that was last yielded.
	answer error
	// inputs and again are the outcome of the attempt.
	inputs []event.Input
	again  time.Duration
}

// sync starts the commands that are new, and withdraws those that are no longer open. decided is when their batch began.
func (t *term) sync(commands iter.Seq[*event.Command], decided engine.Instant) {
	open := slices.Collect(commands)
	for _, k := range t.tasks {
		k.withdrawn = k.withdrawn || !slices.ContainsFunc(open, k.isFor)
	}
	t.tasks = slices.DeleteFunc(t.tasks, func(k *task) bool { return k.withdrawn && k.resume == nil })
	for _, c := range open {
		if slices.ContainsFunc(t.tasks, func(k *task) bool { return k.isFor(c) }) {
			continue
		}
		k := &task{term: t}
		k.guard = guard.Task{
			Command: c, Cluster: applyHook[guard.Cluster](t.options.Hooks.Cluster, client{k}), Newest: t.engine.Newest,
			Jobs: applyHook[guard.Jobs](t.options.Hooks.Jobs, jobClient{k}), Pulls: client{k},
			Hooks: applyHook[guard.Hooks](t.options.Hooks.Calls, client{k}), References: client{k},
			Age: func() time.Duration { return t.instant().Since(decided) },
		}
		t.tasks = append(t.tasks, k)
		t.after(t.random.Between(0, 5*ms), k.attempt)
	}
}

func (k *task) isFor(c *event.Command) bool { return !k.withdrawn && k.guard.Command.ID == c.ID }

func (k *task) attempt() {
	if k.withdrawn {
		return
	}
	if !k.maySend() {
		k.cover("attempt held back")
		k.after(maySendPoll, k.attempt)
		return
	}
	k.began, k.deadline = k.wall(), k.clock.Now()+attemptTimeout
	k.resume, k.stop = iter.Pull(func(yield func(request) bool) {
		k.yield = yield
		k.inputs, k.again = k.guard.Try(context.Background())
	})
	k.proceed(nil)
}

// proceed gives the attempt an answer, and runs it until its next request or its end.
func (k *task) proceed(answer error) {
	k.answer = answer
	if next, more := k.resume(); more {
		k.send(next)
		return
	}
	k.resume, k.stop = nil, nil
	for i := range k.inputs {
		k.inputs[i].Began = k.began
	}
	k.report(k.inputs...)
	for _, do := range k.onReport {
		do()
	}
	k.onReport = nil
	if k.again != 0 {
		k.after(k.again, k.attempt)
	}
}

// flush calls then once the attempts that have begun are reported.
func (t *term) flush(then func()) {
	left := 1
	reported := func() {
		if left--; left == 0 {
			then()
		}
	}
	for _, k := range t.tasks {
		if k.resume != nil {
			t.cover("list waits for an attempt")
			left++
			k.onReport = append(k.onReport, reported)
		}
	}
	reported()
}

func (k *task) abort() {
	if k.stop != nil {
		k.stop()
	}
}

// call sends a request from inside an attempt, and returns when the answer is there.
func call[T any](k *task, r request, do func() (T, error)) (T, error) {
	var reply, none T
	if r.write && (k.withdrawn || !k.maySend()) {
		k.cover("write held back")
		return none, guard.ErrUnsent
	}
	r.do = func() (err error) {
		if err := k.Cluster.Admission.Admit(k.guard.Command.Action); err != nil && r.write {
			return err
		}
		if reply, err = do(); err == nil && r.write && !r.dryRun {
			k.neighbourSees(k.guard.Command)
		}
		return err
	}
	k.requests++
	if !k.yield(r) {
		return none, context.Canceled
	}
	if k.answer != nil {
		return none, k.answer
	}
	return reply, nil
}

// change is a write whose answer has no body.
func (k *task) change(do func() error) error {
	_, err := call(k, write, func() (struct{}, error) { return struct{}{}, do() })
	return err
}

// client is guard.Cluster, guard.Pulls, guard.Hooks and guard.References on the model.
type client struct{ *task }

var write = request{write: true}

func (c client) Node(_ context.Context, name string) (event.NodeCopy, error) {
	return call(c.task, request{kind: event.Nodes, ref: event.Ref{Name: name}}, func() (event.NodeCopy, error) { return c.Cluster.GetNode(name) })
}

func (c client) PatchNode(_ context.Context, node event.NodeCopy, to event.Marks) (event.NodeCopy, error) {
	return call(c.task, write, func() (event.NodeCopy, error) { return c.Cluster.PatchNode(node, to) })
}

func (c client) DryRunPatch(_ context.Context, node event.NodeCopy, to event.Marks) (event.Marks, error) {
	return call(c.task, request{write: true, dryRun: true}, func() (event.Marks, error) { return c.Cluster.DryRunPatch(node, to) })
}

func (c client) Pod(_ context.Context, pod event.Ref) (*event.Pod, error) {
	return call(c.task, request{}, func() (*event.Pod, error) { return c.Cluster.GetPod(pod) })
}

func (c client) PodsOn(_ context.Context, node string) ([]*event.Pod, error) {
	return call(c.task, request{kind: event.Pods, ref: event.Ref{Name: node}}, func() ([]*event.Pod, error) { return c.Cluster.ListPods(node), nil })
}

func (c client) DaemonSet(_ context.Context, ds event.Ref) (*event.DaemonSet, error) {
	return call(c.task, request{kind: event.DaemonSets, ref: ds}, func() (*event.DaemonSet, error) { return c.Cluster.GetDaemonSet(ds) })
}

func (c client) VolumeOf(_ context.Context, claim event.Ref) (name string, known bool, err error) {
	name, err = call(c.task, request{}, func() (string, error) { return c.Cluster.VolumeOf(claim) })
	return name, err == nil, err
}

func (c client) Evict(_ context.Context, pod event.Ref) error {
	return c.change(func() error {
		p := c.Cluster.Pod(pod.Namespace, pod.Name)
		counts := p != nil && !p.Terminating && p.DaemonSet == ""
		err := c.Cluster.Evict(pod)
		if err == nil && counts {
			c.evicted = append(c.evicted, p.Ref)
		}
		return err
	})
}

func (c client) DeletePod(_ context.Context, pod event.Ref) error {
	return c.change(func() error { return c.Cluster.DeletePod(pod) })
}

func (c client) CreatePullPod(_ context.Context, pod event.Ref, r guard.RolloutCopy, node event.Ref, order event.PullRequest) error {
	return c.change(func() error { return c.Cluster.CreatePullPod(pod, r.Rollout, node.Name, order) })
}

func (c client) Rollout(_ context.Context, name string) (guard.RolloutCopy, error) {
	return call(c.task, request{}, func() (guard.RolloutCopy, error) { return c.Cluster.GetRollout(name) })
}

func (c client) SetFinalizer(_ context.Context, r guard.RolloutCopy, present bool) (guard.RolloutCopy, error) {
	return call(c.task, write, func() (guard.RolloutCopy, error) { return c.Cluster.SetFinalizer(r, present) })
}
