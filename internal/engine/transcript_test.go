package engine_test

import (
	"cmp"
	"fmt"
	"iter"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/cockroachdb/datadriven"
	"github.com/stretchr/testify/require"

	"github.com/rollbook/rollbook/api/v1alpha1"
	"github.com/rollbook/rollbook/internal/audit"
	"github.com/rollbook/rollbook/internal/engine"
	"github.com/rollbook/rollbook/internal/event"
	"github.com/rollbook/rollbook/internal/guard"
	"github.com/rollbook/rollbook/internal/planner"
	"github.com/rollbook/rollbook/internal/planner/explain"
	"github.com/rollbook/rollbook/internal/planner/forecast"
	"github.com/rollbook/rollbook/internal/query"
	"github.com/rollbook/rollbook/internal/query/wording"
	"github.com/rollbook/rollbook/internal/state"
	"github.com/rollbook/rollbook/projector"
)

// TestTranscripts runs the stories in testdata. "story" begins one in a new cluster, and "then" continues it. Each line under
// them is something that happens; actions_test.go has the verbs. After the last line, rollbook gets ten seconds to act. The
// expected text is what it sent, followed by the status of each rollout and node.
//
// To rewrite them: go test ./internal/engine -rewrite. Read the difference before keeping it.
func TestTranscripts(t *testing.T) {
	datadriven.Walk(t, "testdata", func(t *testing.T, path string) {
		var s *story
		datadriven.RunTest(t, path, func(t *testing.T, d *datadriven.TestData) string {
			if d.Cmd == "story" {
				s = newStory(t)
			}
			s.t = t
			for line := range strings.Lines(d.Input) {
				s.applyLine(strings.TrimSpace(line))
			}
			s.run(10 * time.Second)
			require.Empty(t, s.auditor.Report().Findings, "%s: rollbook audit raises an alarm", d.Pos)
			return s.summary()
		})
	})
}

type story struct {
	*fakeCluster
	t      *testing.T
	specs  map[string]*v1alpha1.NodeRolloutSpec
	log    *memoryLog
	engine *engine.Engine
	// auditor audits every event that is written to log.
	auditor *audit.Auditor
	out     engine.Output
	// now is the true time, and skew how far the wall clock is off.
	now, skew time.Duration
	tasks     map[event.ID]*task
	// unsentAction is an action whose commands are not sent.
	unsentAction event.Action
	showMarks    bool
	// lastStatus holds each rollout's last status.
	lastStatus map[string]event.RolloutStatus
	// annotatedVersion is the version in the rollouts' annotation.
	annotatedVersion string
	// gates holds the answer of each gate that does not pass.
	gates map[string]string
	// placement is what each process finds of its own pod.
	placement *event.OwnPlacement
	// unseen are changes that the watches deliver late.
	unseen []event.Input
	lines  []string
}

type task struct {
	guard.Task
	due  time.Duration
	over bool
}

func newStory(t *testing.T) *story {
	s := &story{t: t, log: &memoryLog{}, auditor: audit.New(audit.Scope{}), specs: map[string]*v1alpha1.NodeRolloutSpec{}, gates: map[string]string{}, lastStatus: map[string]event.RolloutStatus{}}
	s.fakeCluster = &fakeCluster{
		objects: map[string]event.Object{}, newPodState: map[string]string{}, onRemoval: map[string]string{}, jobPurposes: map[string]string{},
		deployments: map[string]*deployment{}, registry: map[string]string{}, labelsBefore: map[string]event.Labels{},
		hookServers: hookServers{answers: map[string]int{}, lastAnswers: map[event.UID]int{}},
	}
	s.say = func(format string, args ...any) { s.lines = append(s.lines, fmt.Sprintf(format, args...)) }
	s.start()
	return s
}

func (s *story) wall() event.Time {
	return 1_800_000_000_000 + event.Time((s.now + s.skew).Milliseconds())
}

// start is a new process: it replays the log and lists the cluster.
func (s *story) start() {
	s.engine, s.tasks = engine.New(s.log.replay(s.t), s.log), map[event.ID]*task{}
	s.changes = []event.Input{{Body: &event.Started{Self: event.Ref{Namespace: "ns", Name: "rollbook-0"}, Rules: event.CurrentRules}}, {Body: &event.Lease{Held: true}}}
	if s.placement != nil {
		s.changes = append(s.changes, event.Input{Body: s.placement})
	}
	listed := map[event.UID]struct{}{}
	for _, o := range all[event.Object](s.fakeCluster) {
		listed[o.Identity().UID] = struct{}{}
		s.changes = append(s.changes, event.Input{Body: o, Version: s.version})
	}
	for _, kind := range event.Kinds {
		s.changes = append(s.changes, event.Input{Body: &event.View{Kind: kind, Synced: true}, Listed: listed})
	}
}

// run lets rollbook and the cluster react to each other for a span of time.
func (s *story) run(span time.Duration) {
	end := s.now + span
	for turns := 0; ; turns++ {
		require.Less(s.t, turns, 5000, "rollbook does not come to rest")
		s.step()
		next := end
		if s.out.Wake != 0 {
			next = min(next, s.now+s.out.Wake)
		}
		next = min(next, s.execute())
		s.undoPatches()
		s.checkGates()
		s.reconcile()
		if len(s.changes) == 0 {
			if s.now == end {
				return
			}
			s.now = next
		}
	}
}

func (s *story) step() {
	inputs := s.changes
	s.changes = nil
	var err error
	s.out, err = s.engine.Step(engine.Instant{Wall: s.wall(), Elapsed: s.now}, inputs)
	require.NoError(s.t, err)
	if len(s.out.Batch) == 0 {
		return
	}
	for _, e := range s.out.Batch {
		s.auditor.Apply(e)
		if run, ok := e.Body.(*event.Run); ok && run.Outcome == "" {
			s.say("run %d of %s to %s", run.Number, run.Rollout, cmp.Or(strings.Join(images(run.Target), "+"), run.Target.Name))
		}
		if c, ok := e.Body.(*event.Control); ok {
			s.say("%s hears %s", c.Rollout, wording.ControlText(c))
		}
		if status, ok := e.Body.(*event.RolloutStatus); ok {
			if was := s.lastStatus[status.Rollout]; was.Digest == status.Digest && s.hashSuffix != "" {
				require.Equal(s.t, was.Target.Name, status.Target.Name, "the target keeps its name")
			}
			s.lastStatus[status.Rollout] = *status
		}
	}
	replayed := s.log.replay(s.t)
	require.Equal(s.t, slices.Collect(projector.Restate(s.out.State)), slices.Collect(projector.Restate(replayed)), "Replay")
	planner.New().Decide(replayed, func(_ uint64, b event.Body) {
		s.t.Fatalf("a full pass finds more to decide after:\n%s\n%T %+v", strings.Join(s.lines, "\n"), b, b)
	})
	if rotate := s.engine.Rotation(); rotate != nil {
		require.NoError(s.t, rotate())
	}
}

func images(t event.Target) (list []string) {
	for _, set := range t.DaemonSets {
		list = append(list, set.Images...)
	}
	return list
}

// execute tries the commands that are due, and returns when the next is.
func (s *story) execute() time.Duration {
	next := time.Duration(1 << 62)
	for c := range s.out.Commands() {
		if c.Action == s.unsentAction {
			continue
		}
		if s.tasks[c.ID] == nil {
			receivedAt := s.now
			s.tasks[c.ID] = &task{Task: guard.Task{
				Command: c, Cluster: s.fakeCluster, Jobs: s.fakeCluster, Pulls: s.fakeCluster, Hooks: s.fakeCluster, References: s.fakeCluster,
				Newest: s.engine.Newest, Age: func() time.Duration { return s.now - receivedAt },
			}}
		}
		t := s.tasks[c.ID]
		if !t.over && t.due <= s.now {
			report, again := t.Try(s.t.Context())
			s.changes = append(s.changes, report...)
			t.due, t.over = s.now+again, again == 0
		}
		if !t.over {
			next = min(next, t.due)
		}
	}
	return next
}

// summary returns what was sent since the last call, and the status of each rollout and node.
func (s *story) summary() string {
	view := s.out.State
	for status := range view.RolloutStatuses.All() {
		explainer := explain.New(view, status.Rollout)
		s.say("= %s %s %s", status.Rollout, status.Phase, describe(explainer.Rollout()))
		var request []string
		nodes := map[string][]string{}
		for row := range view.Progress.In(status.Rollout) {
			require.True(s.t, row.Phase == event.Current || row.Reason.Code != "", "Explained: %s has no reason", row.Node)
			text := strings.TrimSpace(string(row.Phase) + " " + describe(explainer.Node(row)))
			if nodes[text] == nil {
				request = append(request, text)
			}
			nodes[text] = append(nodes[text], row.Node)
		}
		for _, text := range request {
			s.say("    %s %s", strings.Join(nodes[text], ","), text)
		}
	}
	for _, node := range all[*event.Node](s.fakeCluster) {
		if m := node.Marks; s.showMarks {
			s.say("  %s: cordon=%t label=%q taint=%t shields=%v request=%q", node.Name, m.Cordoned, m.State, m.Outdated, m.ScaleDownGuards, m.Requested)
		}
	}
	for _, line := range s.leftovers() {
		s.say("  %s", line)
	}
	text := strings.Join(s.lines, "\n")
	s.lines, s.showMarks = nil, false
	return targetHash.ReplaceAllString(text, "$1")
}

// targetHash is the end of the name of a run's own target, which transcripts leave out.
var targetHash = regexp.MustCompile(`((?:reboot|hold)-\d+)-[0-9a-f]{6}`)

// leftovers lists rollbook's Jobs and pull pods by node, since their names are hashes.
func (s *story) leftovers() (lines []string) {
	for _, job := range all[*event.Job](s.fakeCluster) {
		lines = append(lines, job.Node.Name+" has a Job")
	}
	for _, pod := range all[*event.Pod](s.fakeCluster) {
		if pod.IsPullPod() {
			lines = append(lines, pod.Node+" has a pull pod")
		}
	}
	slices.Sort(lines)
	return lines
}

// sayPlan prints a rollout's forecast. Like `rollbook plan`, it starts from the cluster's objects, without the journal.
func (s *story) sayPlan(rollout string) {
	cluster := state.New()
	// With no time set, the first event would advance the clock by decades, and end every timeout.
	cluster.Leading, cluster.Time = true, s.wall()
	for i, kind := range event.Kinds {
		cluster.Views[i] = event.View{Kind: kind, Synced: true}
	}
	for _, o := range all[event.Object](s.fakeCluster) {
		cluster.Put(o)
	}
	record := func(cause uint64, b event.Body) {
		projector.Apply(cluster, event.Event{Sequence: cluster.Sequence + 1, Time: s.wall(), Cause: cause, Body: b})
	}
	for b := range cluster.NodeBudgets.All() {
		record(0, new(b.FreezeAt(s.wall())))
	}
	plan := query.DescribeForecast(cluster, forecast.Rollouts(cluster, record, []string{rollout})[0])
	s.say("plan of %s: blocked=%t batches=%d evictions=%d", plan.Name, plan.Blocked, plan.Batches, plan.Evictions)
	for _, node := range plan.Nodes {
		s.say("    %s", strings.TrimSpace(fmt.Sprintf("%s %s batch=%d %s", node.Name, node.Phase, node.Batch, node.Reason)))
	}
	for _, finding := range plan.Findings {
		s.say("    %s %s %v %v", finding.Effect, finding.Reason, finding.Nodes, finding.Pods)
	}
}

func describe(x explain.Explanation) string {
	r := x.Reason
	if strings.HasPrefix(r.Object.Name, event.PullPodPrefix) {
		r.Object.Name = "(its pull pod)"
	} else if strings.HasPrefix(r.Object.Name, event.NodeTask{}.JobName()) && r.Object.Name != "rollbook-0" {
		r.Object.Name = "(its Job)"
	}
	parts := []string{string(r.Code), string(r.Cause), r.Object.Name, r.Via, r.Detail}
	if r.Until != 0 {
		parts = append(parts, r.Until.UTC().Format("until Mon 15:04"))
	}
	names := slices.Clone(x.Nodes)
	for _, pod := range x.Pods {
		names = append(names, pod.Name)
	}
	if len(names) > 0 {
		parts = append(parts, "["+strings.Join(names, " ")+"]")
	}
	return strings.Join(strings.Fields(strings.Join(parts, " ")), " ")
}

// memoryLog is a log that takes a snapshot every few events, so that each story
// also shows that a snapshot and its tail are as good as the whole.
type memoryLog struct {
	snapshot, tail [][]byte
	before         uint64
}

func (m *memoryLog) Append(records [][]byte) error {
	m.tail = append(m.tail, records...)
	return nil
}

func (m *memoryLog) Full() bool { return len(m.tail) > 20 }

func (m *memoryLog) Rotate(through uint64, snapshot iter.Seq2[[]byte, error]) error {
	m.snapshot, m.tail, m.before = nil, m.tail[through-m.before:], through
	for record, err := range snapshot {
		if err != nil {
			return err
		}
		m.snapshot = append(m.snapshot, slices.Clone(record))
	}
	return nil
}

func (m *memoryLog) replay(t *testing.T) *state.State {
	s := state.New()
	for i, record := range slices.Concat(m.snapshot, m.tail) {
		e, err := event.Decode(m.before+uint64(max(0, i+1-len(m.snapshot))), record)
		require.NoError(t, err)
		projector.Apply(s, e)
	}
	return s
}
