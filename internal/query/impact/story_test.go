package impact

import (
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/rollbook/rollbook/api/client"
	"github.com/rollbook/rollbook/internal/event"
	"github.com/rollbook/rollbook/internal/query/history"
	"github.com/rollbook/rollbook/internal/query/querytest"
	"github.com/rollbook/rollbook/internal/state"
	"github.com/rollbook/rollbook/journal"
	"github.com/rollbook/rollbook/projector"
)

const gpuResource = "nvidia.com/gpu"

// story writes a journal, one step at a time. It begins with the nodes n1 to n3 of eight GPUs each,
// the Deployment web with a Ready replica on each, and run 1 of the rollout gpu.
type story struct {
	t       *testing.T
	dir     string
	journal *journal.Journal
	state   *state.State
	now     time.Time
	// pods has the last fact about each name, and commands the last command.
	pods     map[string]*event.Pod
	commands map[string]*event.Command
}

func newStory(t *testing.T) *story {
	s := &story{t: t, dir: t.TempDir(), state: state.New(), now: querytest.Start, pods: map[string]*event.Pod{}, commands: map[string]*event.Command{}}
	var err error
	s.journal, err = journal.Open(s.dir, journal.Options{})
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, s.journal.Close()) })
	s.restart(func() {
		for _, n := range []string{"1", "2", "3"} {
			s.uncordon("n" + n)
			s.create("web-"+n, "Deployment/web", on("n"+n), ready)
		}
	})
	s.add(querytest.Rollout("gpu"))
	return s.wait(1).begin("gpu")
}

func (s *story) add(bodies ...event.Body) *story {
	var records [][]byte
	for _, body := range bodies {
		e := event.Event{Sequence: s.state.Sequence + 1, Time: event.TimeOf(s.now), Body: body}
		record, err := event.Encode(e)
		require.NoError(s.t, err)
		projector.Apply(s.state, e)
		records = append(records, record)
	}
	require.NoError(s.t, s.journal.Append(records))
	return s
}

func (s *story) wait(seconds int) *story {
	s.now = s.now.Add(time.Duration(seconds) * time.Second)
	return s
}

// restart starts a process, whose first lists show what list adds.
func (s *story) restart(list func()) *story {
	s.add(&event.Started{Rules: event.CurrentRules}, &event.Lease{Held: true})
	list()
	for _, kind := range event.Kinds[:event.RequiredKinds] {
		s.add(&event.View{Kind: kind, Synced: true})
	}
	return s
}

func (s *story) begin(rollout string) *story {
	run := &event.Run{Rollout: rollout, Number: len(s.state.Runs.Get("", rollout)) + 1, Target: querytest.Target, Started: event.TimeOf(s.now)}
	return s.add(run, querytest.RolloutStatus(rollout, event.Progressing, event.InProgress.Reason()))
}

func (s *story) end(rollout string, outcome event.RunOutcome) *story {
	run := *s.state.LastRun(rollout)
	run.Ended, run.Outcome = event.TimeOf(s.now), outcome
	return s.add(&run)
}

func (s *story) uncordon(name string) *story {
	n := querytest.Node(name)
	n.Devices = []event.Device{{Resource: gpuResource, Count: 8}}
	return s.add(n)
}

// cordon claims a node, which offers no devices from then on.
func (s *story) cordon(name string, owner event.CordonOwner, rollouts ...string) *story {
	n := querytest.Node(name)
	n.Marks.Cordoned, n.Marks.Claim = owner != event.CordonNone, &event.Claim{Cordon: owner}
	for _, rollout := range rollouts {
		n.Marks.Claim.Holders = append(n.Marks.Claim.Holders, event.Holder{Rollout: rollout, UID: querytest.UID(rollout)})
	}
	return s.add(n)
}

type podEdit = func(*event.Pod)

func ready(p *event.Pod)       { p.Ready = true }
func unready(p *event.Pod)     { p.Ready = false }
func terminating(p *event.Pod) { p.Terminating = true }
func finished(p *event.Pod)    { p.Finished, p.Ready = true, false }

func on(node string) podEdit { return func(p *event.Pod) { p.Node = node } }

func labelled(labels ...event.Label) podEdit { return func(p *event.Pod) { p.Labels = labels } }

func (s *story) create(name string, owner event.Owner, edits ...podEdit) *story {
	controller, _ := owner.Split()
	s.pods[name] = &event.Pod{Ref: event.Ref{Namespace: "shop", Name: name, UID: event.UID(strconv.FormatUint(s.state.Sequence, 10))}, Controller: controller, Owner: owner}
	return s.edit(name, edits...)
}

func (s *story) edit(name string, edits ...podEdit) *story {
	s.pods[name] = new(*s.pods[name])
	for _, edit := range edits {
		edit(s.pods[name])
	}
	return s.add(s.pods[name])
}

func (s *story) gone(name string) *story {
	return s.add(&event.Gone{Ref: s.pods[name].Ref, Kind: event.Pods, Node: s.pods[name].Node})
}

func (s *story) command(action event.Action, rollout, name string) *story {
	s.commands[name] = &event.Command{
		ID: event.ID(strconv.FormatUint(s.state.Sequence, 10)), Action: action, Rollout: rollout, Run: s.state.LastRun(rollout).Number,
		Node: querytest.Node(s.pods[name].Node).Ref, Object: s.pods[name].Ref,
	}
	return s.add(s.commands[name])
}

func (s *story) ask(name string) *story { return s.command(event.Evict, "gpu", name) }

func (s *story) answer(name string, outcome event.Outcome) *story {
	return s.add(&event.Result{CommandRef: s.commands[name].Ref(), Outcome: outcome, Detail: "the server's words"})
}

func (s *story) withdraw(name string) *story {
	return s.add(&event.Withdrawn{CommandRef: s.commands[name].Ref()})
}

// evict is an eviction that succeeds, of a pod that is gone at once.
func (s *story) evict(name string) *story { return s.ask(name).answer(name, event.Done).gone(name) }

// replace creates a pod that is Ready on n3 some seconds later.
func (s *story) replace(name string, owner event.Owner, seconds int) *story {
	return s.create(name, owner).wait(seconds).edit(name, on("n3"), ready)
}

func (s *story) row(rollout, node string, phase event.NodePhase, why event.Reason) *story {
	return s.add(querytest.Progress(rollout, node, phase, why))
}

func (s *story) blockedBy(pdb, pod string) event.Reason {
	return event.Reason{Code: event.DisruptionBudget, Object: s.pods[pod].Ref, Via: pdb}
}

func (s *story) rotate() *story {
	require.NoError(s.t, s.journal.Rotate(s.state.Sequence, event.EncodeAll(projector.Restate(s.state))))
	return s
}

// dropFirstSegment does what retention does.
func (s *story) dropFirstSegment() {
	require.NoError(s.t, s.journal.Close())
	require.NoError(s.t, os.Remove(filepath.Join(s.dir, "0000000001.segment")))
	var err error
	s.journal, err = journal.Open(s.dir, journal.Options{})
	require.NoError(s.t, err)
}

// moment returns the present of a running rollbook, or the past at a position.
func (s *story) moment(position string) *history.Moment {
	frozen := s.state.Freeze()
	m, err := history.NewReader(s.journal, func() *state.State { return frozen }).At(s.t.Context(), position, s.now)
	require.NoError(s.t, err)
	return m
}

func (s *story) impactOf(rollout string, run int) *client.Impact {
	impact, err := NewReader(s.journal).Run(s.t.Context(), s.moment(""), rollout, strconv.Itoa(run), s.now)
	require.NoError(s.t, err)
	return impact
}

func (s *story) total(rollout, since string) *client.Impact {
	impact, err := NewReader(s.journal).Total(s.t.Context(), s.moment(""), rollout, since, s.now)
	require.NoError(s.t, err)
	return impact
}

func workloadsOf(impact *client.Impact) (lines []string) {
	for _, w := range impact.Workloads {
		lines = append(lines, fmt.Sprintf("%s/%s: %d evicted, %gs short, %d Ready, %d not back", w.Kind, w.Name, w.Evictions, w.SecondsShort, w.FewestReady, w.NotBack))
	}
	return lines
}

func blockersOf(impact *client.Impact) (lines []string) {
	for _, b := range impact.Blockers {
		lines = append(lines, fmt.Sprintf("%s %s/%s %gs", b.Kind, b.Namespace, b.Name, b.NodeSeconds))
	}
	return lines
}
