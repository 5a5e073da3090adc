package responder

import (
	"errors"
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/rollbook/rollbook/internal/event"
	"github.com/rollbook/rollbook/internal/query"
	"github.com/rollbook/rollbook/internal/query/querytest"
)

// fleet has a request for each of its nodes, all queued. Its clock moves only when a test moves it.
type fleet struct {
	*querytest.Fixture
	schedule
	now time.Time
}

func nodeName(i int) string { return fmt.Sprintf("n%04d", i) }

func requestOf(i int) *event.NodeMaintenance {
	return &event.NodeMaintenance{Ref: event.Ref{Namespace: "nic", Name: nodeName(i), UID: querytest.UID("r" + nodeName(i))}, Generation: 1, Node: nodeName(i)}
}

func newFleet(t testing.TB, nodes int) *fleet {
	f := &fleet{Fixture: querytest.New(t), now: querytest.Start}
	rollout := querytest.Rollout("hw")
	rollout.Spec.Groups, rollout.Spec.NodeSelector, rollout.Spec.Maintenance = nil, event.Selector{}, &event.MaintenanceSpec{NodeMaintenance: true}
	bodies := []event.Body{
		&event.View{Kind: event.NodeMaintenances, Synced: true}, rollout, querytest.RolloutStatus("hw", event.Progressing, event.Reason{Code: event.MaxParallel, Count: 1}),
	}
	for i := range nodes {
		bodies = append(bodies, querytest.Node(nodeName(i)), requestOf(i), querytest.Progress("hw", nodeName(i), event.Pending, event.Queued.Reason()))
	}
	f.Append(bodies...)
	return f
}

// step answers one batch as if each write succeeded and was seen, and returns its names.
func (f *fleet) step() (names []string) {
	batch := f.next(f.View(), f.now)
	answers := query.NewRequestAnswers(f.View())
	var results []result
	var facts []event.Body
	for _, r := range batch {
		answer, fact := answers.To(r.fact), *r.fact
		fact.Answer, fact.HasFinalizer = string(answer.Reason), answer.Finalizer
		results = append(results, result{seen: &metav1.Condition{Reason: fact.Answer, Message: answer.Message(), ObservedGeneration: 1}})
		names, facts = append(names, fact.Name), append(facts, &fact)
	}
	if len(batch) > 0 {
		f.record(batch, results, f.now)
		f.Append(facts...)
	}
	return names
}

func (f *fleet) settle() (names []string) {
	for batch := f.step(); len(batch) > 0; batch = f.step() {
		names = append(names, batch...)
	}
	return names
}

func (f *fleet) after(d time.Duration) []string {
	f.now = f.now.Add(d)
	return f.settle()
}

func (f *fleet) setRow(i int, phase event.NodePhase, reason event.Reason) {
	f.Append(querytest.Progress("hw", nodeName(i), phase, reason))
}

func TestAGrantGoesAheadOfThousandsOfFirstAnswers(t *testing.T) {
	const last = 4999
	f := newFleet(t, last+1)
	require.Len(t, f.step(), batchSize)

	node, request := querytest.Node(nodeName(last)), requestOf(last)
	node.Marks.Cordoned, request.HasFinalizer = true, true
	node.Marks.Claim = &event.Claim{Holders: []event.Holder{{UID: querytest.UID("hw"), Hold: &event.Hold{Requests: []event.UID{request.UID}}}}}
	f.Append(node, request)
	f.setRow(last-1, event.Cordoning, event.Claiming.Reason())
	assert.Equal(t, []string{nodeName(last - 1), nodeName(last)}, f.step())
}

func TestTheQueueIsNotWrittenAgainAsOtherNodesComeAndGo(t *testing.T) {
	const nodes = 400
	f := newFleet(t, nodes)
	f.setRow(0, event.Draining, event.Evicting.Reason())
	require.Len(t, f.settle(), nodes)
	for i := 1; i <= 10; i++ {
		f.setRow(i-1, event.Current, event.NoReason)
		f.setRow(i, event.Draining, event.Evicting.Reason())
		assert.False(t, slices.ContainsFunc(f.after(time.Minute), func(name string) bool { return name > nodeName(i) }))
	}
}

func TestAMessageIsWrittenOnlyOnceItLastsAndABatchASecond(t *testing.T) {
	const nodes = 2 * batchSize
	f := newFleet(t, nodes)
	f.settle()
	block := func(pod string) {
		for i := range nodes {
			f.setRow(i, event.Pending, event.Reason{Code: event.EmptyDir, Object: event.Ref{Name: pod}})
		}
	}
	for _, pod := range []string{"a", "b", "c"} {
		block(pod)
		assert.Empty(t, f.after(watchLag))
	}
	assert.Len(t, f.after(messagePeriod), batchSize)
	assert.Len(t, f.after(messagePeriod), batchSize)

	var reread []string
	for range rereadLooks - 5 {
		reread = append(reread, f.after(messagePeriod)...)
	}
	assert.Empty(t, reread)
	for range 10 {
		reread = append(reread, f.after(messagePeriod)...)
	}
	assert.Len(t, reread, nodes, "each is read again now and then")
}

func TestFailuresSlowTheQueueDownButNotAFinalizer(t *testing.T) {
	f := newFleet(t, 100)
	batch := f.next(f.View(), f.now)
	f.record(batch, slices.Repeat([]result{{err: errors.New("refused")}}, len(batch)), f.now)
	assert.Empty(t, f.settle())

	f.setRow(99, event.Cordoning, event.Claiming.Reason())
	assert.Equal(t, []string{nodeName(99)}, f.settle())
	all := f.after(firstBackoff)
	require.Len(t, all, 99)
	assert.Equal(t, nodeName(batchSize), all[0], "those that have failed go last")
}

func TestARequestThatIsGoneIsForgotten(t *testing.T) {
	f := newFleet(t, 1)
	f.settle()
	require.False(t, f.isEmpty())
	f.Append(&event.Gone{Kind: event.NodeMaintenances, Ref: requestOf(0).Ref})
	f.settle()
	assert.True(t, f.isEmpty())
}

func BenchmarkLookingAt5000Requests(b *testing.B) {
	f := newFleet(b, 5000)
	f.settle()
	f.after(watchLag)
	for b.Loop() {
		f.next(f.View(), f.now)
	}
}
