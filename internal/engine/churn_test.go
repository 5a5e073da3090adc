package engine_test

import (
	"fmt"
	"reflect"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/rollbook/rollbook/internal/engine"
	"github.com/rollbook/rollbook/internal/event"
	"github.com/rollbook/rollbook/internal/planner/plannertest"
	"github.com/rollbook/rollbook/internal/state"
	"github.com/rollbook/rollbook/journal"
)

const (
	churnNodes    = 10
	podsPerRound  = 100
	roundsPerHalf = 30
)

func TestNothingIsKeptOfPodsThatAreGone(t *testing.T) {
	for name, c := range map[string]struct {
		revision string
		// spec is nil for a cluster without a rollout.
		spec func(*event.Spec)
	}{
		"no rollout":         {"new", nil},
		"a complete rollout": {"new", func(*event.Spec) {}},
		"a paused rollout that drains the users of a DRA driver": {"old", func(s *event.Spec) {
			s.Paused, s.Drain.Only = true, &event.PodFilter{ClaimDrivers: []string{"gpu.example.com"}}
		}},
	} {
		t.Run(name, func(t *testing.T) {
			cluster := plannertest.New(t)
			driver := cluster.AddDaemonSet("driver")
			for i := range churnNodes {
				cluster.Node = cluster.AddNode(fmt.Sprint("n", i+1))
				cluster.AddDaemonPod(driver, c.revision)
			}
			if c.spec == nil {
				cluster.Delete(cluster.Rollout.Rollout)
			} else {
				c.spec(cluster.Spec)
			}
			ch := startChurn(t, cluster.State)
			before, after := ch.run(roundsPerHalf), ch.run(roundsPerHalf)
			require.Greater(t, ch.journal.Info().First, uint64(1), "retention has dropped a segment")
			require.Less(t, after-before, roundsPerHalf*podsPerRound/10, "it held %d things before", before)
		})
	}
}

// churn feeds an engine with objects whose names, UIDs, labels and namespaces are never used again.
type churn struct {
	t       *testing.T
	engine  *engine.Engine
	journal *journal.Journal
	elapsed time.Duration
	pods    int
}

func startChurn(t *testing.T, cluster *state.State) *churn {
	j, err := journal.Open(t.TempDir(), journal.Options{SegmentSize: 32 << 10, RetainSize: 256 << 10})
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, j.Close()) })
	c := &churn{t: t, engine: engine.New(state.New(), j), journal: j}
	inputs := []event.Input{{Body: &event.Started{Rules: event.CurrentRules}}, {Body: &event.Lease{Held: true}}}
	for _, kind := range event.Kinds {
		inputs = append(inputs, event.Input{Body: &event.View{Kind: kind, Synced: true}})
		for o := range cluster.Objects(kind) {
			inputs = append(inputs, event.Input{Body: o})
		}
	}
	require.True(t, c.step(inputs).Synced())
	return c
}

func (c *churn) step(inputs []event.Input) *state.State {
	c.elapsed += time.Second
	out, err := c.engine.Step(engine.Instant{Wall: event.TimeOf(time.Unix(1e9, 0).Add(c.elapsed)), Elapsed: c.elapsed}, inputs)
	require.NoError(c.t, err)
	if rotate := c.engine.Rotation(); rotate != nil {
		require.NoError(c.t, rotate())
	}
	return out.State
}

// run adds and removes pods, each with a ResourceClaim and a PDB. The watches are independent, so those can be seen to go before their pod.
// It returns the most that the engine held after a round.
func (c *churn) run(rounds int) (mostHeld int) {
	for range rounds {
		var added, othersGone, podsGone []event.Input
		for range podsPerRound {
			c.pods++
			name := fmt.Sprintf("ci-%06d", c.pods)
			ref := plannertest.Ref(name, name)
			added = append(added,
				event.Input{Body: &event.Pod{
					Ref: ref, Node: fmt.Sprint("n", c.pods%churnNodes+1), Labels: plannertest.Labels("job=" + name),
					Controller: "Job", Ready: true, ResourceClaims: []string{name},
				}},
				event.Input{Body: &event.ResourceClaim{Ref: ref, Drivers: []string{"gpu.example.com"}}},
				event.Input{Body: &event.Budget{Ref: ref, Selector: plannertest.Selector("job", name)}})
			othersGone = append(othersGone, event.Input{Body: &event.Gone{Kind: event.ResourceClaims, Ref: ref}}, event.Input{Body: &event.Gone{Kind: event.Budgets, Ref: ref}})
			podsGone = append(podsGone, event.Input{Body: &event.Gone{Kind: event.Pods, Ref: ref}})
		}
		c.step(added)
		c.step(othersGone)
		c.step(podsGone)
		mostHeld = max(mostHeld, countReachable(reflect.ValueOf(c.engine), map[uintptr]bool{}))
	}
	return mostHeld
}

// countReachable counts the pointers, map entries and slice elements that a value leads to, except bytes. It
// finds a leak in any field, and unlike the size of the heap it does not depend on the garbage collector.
func countReachable(v reflect.Value, seen map[uintptr]bool) (count int) {
	switch v.Kind() {
	case reflect.Pointer:
		if !v.IsNil() && !seen[v.Pointer()] {
			seen[v.Pointer()] = true
			count = 1 + countReachable(v.Elem(), seen)
		}
	case reflect.Interface:
		count = countReachable(v.Elem(), seen)
	case reflect.Struct:
		for i := range v.NumField() {
			count += countReachable(v.Field(i), seen)
		}
	case reflect.Slice:
		for i := 0; i < v.Len() && v.Type().Elem().Kind() != reflect.Uint8; i++ {
			count += 1 + countReachable(v.Index(i), seen)
		}
	case reflect.Map:
		for _, value := range v.Seq2() {
			count += 1 + countReachable(value, seen)
		}
	}
	return count
}
