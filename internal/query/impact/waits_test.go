package impact

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/rollbook/rollbook/internal/event"
	"github.com/rollbook/rollbook/internal/query/querytest"
)

var training = event.Label{Key: "kind", Value: "training"}

// waitForTraining gives the rollout a waitFor, and starts the Job long on n1 and n2, and the Job short on n1.
func (s *story) waitForTraining() *story {
	r := querytest.Rollout("gpu")
	r.Spec.WaitFor = &event.WaitFor{Pods: &event.Selector{Requirements: []event.Requirement{{Key: training.Key, Operator: event.In, Values: []string{training.Value}}}}}
	s.add(r).create("short-a", "Job/short", on("n1"), labelled(training), ready)
	s.create("long-a", "Job/long", on("n1"), labelled(training), ready).create("long-b", "Job/long", on("n1"), labelled(training), ready)
	return s.create("long-c", "Job/long", on("n2"), labelled(training), ready)
}

func TestBlockersAreChargedWithTheTimeThatNodesWait(t *testing.T) {
	evicting, waiting := event.Evicting.Reason(), event.WaitingForPods.Reason()
	status := func(phase event.RolloutPhase, why event.Reason) event.Body {
		return querytest.RolloutStatus("gpu", phase, why)
	}
	for name, c := range map[string]struct {
		tell func(*story)
		want []string
	}{
		"a budget holds two drains": {func(s *story) {
			s.row("gpu", "n1", event.Draining, s.blockedBy("web", "web-1")).wait(10).row("gpu", "n2", event.Draining, s.blockedBy("web", "web-2")).wait(5)
			s.row("gpu", "n1", event.Draining, evicting)
		}, []string{"PodDisruptionBudget shop/web 120s"}},
		"a shared drain waits once": {func(s *story) {
			s.begin("os").row("gpu", "n1", event.Draining, s.blockedBy("web", "web-1")).row("os", "n1", event.Draining, s.blockedBy("web", "web-1"))
		}, []string{"PodDisruptionBudget shop/web 100s"}},
		"a node that was set aside waits, but not during a pause": {func(s *story) {
			s.row("gpu", "n1", event.Pending, event.DrainTimeout.CausedBy(s.blockedBy("web", "web-1"))).wait(10).add(status(event.Paused, event.RolloutPaused.Reason()))
		}, []string{"PodDisruptionBudget shop/web 10s"}},
		"jobs, until each has finished": {func(s *story) {
			s.waitForTraining().row("gpu", "n1", event.Pending, waiting).row("gpu", "n2", event.Waiting, waiting).wait(10).edit("short-a", finished).wait(20).gone("long-c")
		}, []string{"Job shop/long 160s", "Job shop/short 10s"}},
		"the queue waits for a NodeBudget, and then for a workload": {func(s *story) {
			s.add(status(event.RolloutWaiting, event.AtBudgetLimit(event.Ref{Name: "fleet"}, event.BudgetScope{}, 1))).wait(7)
			s.add(status(event.Progressing, event.AtWorkloadLimit(s.pods["web-1"], 1))).wait(3).add(status(event.Progressing, event.InProgress.Reason()))
		}, []string{"NodeBudget /fleet 7s", "Deployment shop/web 3s"}},
		"a pod that may not be evicted, until the run ends": {func(s *story) {
			s.create("debug", "", on("n1")).row("gpu", "n1", event.Pending, event.NoController.About(s.pods["debug"].Ref)).wait(9).end("gpu", event.RunDeleted)
		}, []string{"Pod shop/debug 9s"}},
		"a hold is no blocker": {func(s *story) { s.row("gpu", "n1", event.Held, event.OnHold.Reason()) }, nil},
	} {
		t.Run(name, func(t *testing.T) {
			s := newStory(t)
			c.tell(s)
			assert.Equal(t, c.want, blockersOf(s.wait(100).total("", "")))
		})
	}
}
