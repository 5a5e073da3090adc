package impact

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rollbook/rollbook/api/client"
	"github.com/rollbook/rollbook/internal/event"
	"github.com/rollbook/rollbook/internal/query/querytest"
)

func (s *story) why(name string) *client.PodDetail {
	detail, err := NewReader(s.journal).Pod(s.t.Context(), s.moment(""), "shop", name, s.now)
	require.NoError(s.t, err)
	return detail
}

func waitsOf(pod client.Pod) (lines []string) {
	for _, w := range pod.Waits {
		lines = append(lines, fmt.Sprintf("%s %gs", w.Reason, w.Seconds))
	}
	return lines
}

func TestAPodThatIsLongGoneHasItsEvictionItsWaitAndItsReplacement(t *testing.T) {
	s := newStory(t)
	s.ask("web-1").answer("web-1", event.Denied).row("gpu", "n1", event.Draining, s.blockedBy("web", "web-1")).wait(60).rotate().evict("web-1")
	evicted := s.now
	s.replace("web-4", web, 5).end("gpu", event.RunComplete).wait(30 * 86400).rotate().gone("web-4")

	pods := s.why("web-1").Pods
	require.Len(t, pods, 1)
	assert.Equal(t, "Gone", pods[0].State)
	assert.Equal(t, "rollbook evicted it from n1, in run 1 of gpu.", pods[0].Message)
	assert.Equal(t, &client.Removal{
		Action: "Evict", Time: evicted, Rollout: "gpu", Run: 1, Target: "6f7d9c", Images: []string{"driver:v2"},
		Replacement: &client.Replacement{Name: "web-4", Node: "n3", Ready: evicted.Add(5 * time.Second)},
	}, pods[0].Removal)
	assert.Equal(t, []string{"DisruptionBudget 60s"}, waitsOf(pods[0]))
	assert.Empty(t, pods[0].Blocks)
}

func TestAPodThatWasEvictedForAHoldHasItsReason(t *testing.T) {
	s := newStory(t)
	hw := querytest.Rollout("hw")
	hw.Spec.Maintenance = &event.MaintenanceSpec{}
	s.add(hw, querytest.HeldNode("n1", "a", event.Hold{Annotation: true}), querytest.Request("nic", "n1")).begin("hw")
	s.command(event.Evict, "hw", "web-1").answer("web-1", event.Done).uncordon("n1")
	s.create("web-4", web, func(p *event.Pod) { p.Problem = "Unschedulable: no room" })

	pod := s.why("web-1").Pods[0]
	assert.Equal(t, "Terminating", pod.State)
	assert.Equal(t, "fan and NodeMaintenance ops/nic of nic.example.com", pod.Removal.Hold)
	assert.Empty(t, pod.Removal.Target)
	assert.Equal(t, &client.Replacement{Name: "web-4", Problem: "Unschedulable: no room"}, pod.Removal.Replacement)
}

func TestPodsOfOneNameAreListedNewestFirst(t *testing.T) {
	s := newStory(t).create("db-0", "StatefulSet/db", on("n1"), ready)
	for i := range 6 {
		s.wait(100).evict("db-0").replace("db-0", "StatefulSet/db", i+1)
	}

	detail := s.why("db-0")
	assert.Equal(t, 2, detail.Unlisted)
	require.Len(t, detail.Pods, 5)
	assert.Equal(t, "Ready", detail.Pods[0].State)
	assert.Nil(t, detail.Pods[0].Removal)
	for i, pod := range detail.Pods[1:] {
		assert.Equal(t, time.Duration(6-i)*time.Second, pod.Removal.Replacement.Ready.Sub(pod.Removal.Time))
	}
}

func TestADaemonSetsPodIsReplacedOnItsOwnNode(t *testing.T) {
	daemon := func(p *event.Pod) { p.Controller, p.DaemonSet = "DaemonSet", "uid" }
	s := newStory(t).create("driver-a", "", daemon, on("n1"), ready)
	s.command(event.DeletePod, "gpu", "driver-a").answer("driver-a", event.Done).gone("driver-a")
	s.create("driver-b", "", daemon, on("n2"), ready).create("cni-c", "", daemon, on("n1"), ready).create("driver-d", "", daemon, on("n1")).wait(9).edit("driver-d", ready)

	pod := s.why("driver-a").Pods[0]
	assert.Equal(t, "rollbook deleted it from n1, in run 1 of gpu.", pod.Message)
	assert.Equal(t, &client.Replacement{Name: "driver-d", Node: "n1", Ready: s.now}, pod.Removal.Replacement)
}

func TestAPodThatRollbookDidNotRemoveSaysSo(t *testing.T) {
	const others = "rollbook did not evict or delete it: something else removed it."
	for want, tell := range map[string]func(*story){
		"rollbook has not evicted or deleted it.": func(*story) {},
		others: func(s *story) { s.gone("web-1") },
		"rollbook did not evict or delete it: it had finished, and something else removed it.": func(s *story) { s.edit("web-1", finished).gone("web-1") },
		others + " Run 1 of gpu had asked to, without success.":                                func(s *story) { s.ask("web-1").answer("web-1", event.Denied).gone("web-1") },
		others + " Its node was Upgrading in gpu at the time.": func(s *story) {
			s.row("gpu", "n1", event.Upgrading, event.AwaitingReboot.Reason()).gone("web-1")
		},
	} {
		s := newStory(t)
		tell(s)
		pod := s.why("web-1").Pods[0]
		assert.Equal(t, want, pod.Message)
		assert.Nil(t, pod.Removal)
	}
}

func TestAPodThatIsStillThereSaysWhichNodeItBlocks(t *testing.T) {
	s := newStory(t).waitForTraining().create("web-5", web, on("n3"), ready).create("web-6", web, func(p *event.Pod) { p.Problem = "Unschedulable: no room" })
	s.row("gpu", "n1", event.Waiting, event.WaitingForPods.Reason())
	s.row("gpu", "n2", event.Draining, event.Reason{Code: event.Unschedulable, Object: s.pods["web-6"].Ref, Via: "web"})
	s.ask("web-3").answer("web-3", event.Denied).ask("web-5").answer("web-5", event.Denied).row("gpu", "n3", event.Draining, s.blockedBy("web", "web-3")).wait(40)

	for name, want := range map[string]struct {
		node  string
		waits []string
	}{"long-a": {"n1", []string{"WaitingForPods 40s"}}, "web-6": {"n2", nil}, "web-3": {"n3", []string{"DisruptionBudget 40s"}}, "web-5": {"n3", []string{"Refused 40s"}}} {
		pod := s.why(name).Pods[0]
		require.Len(t, pod.Blocks, 1, name)
		assert.Equal(t, want.node, pod.Blocks[0].Node, name)
		assert.Equal(t, want.waits, waitsOf(pod), name)
	}
	assert.Empty(t, s.why("web-1").Pods[0].Blocks)
}

func TestAnUnknownPodSaysHowFarBackTheJournalGoes(t *testing.T) {
	s := newStory(t).evict("web-1").rotate().wait(59).edit("web-2", unready)
	s.dropFirstSegment()

	_, err := NewReader(s.journal).Pod(t.Context(), s.moment(""), "shop", "web-1", s.now)
	require.EqualError(t, err, `the journal has no pod "shop/web-1"; it goes back to 2026-01-31T22:01:00Z, so for an earlier pod read a backup, with --journal; the nearest name is web-2`)
	assert.Equal(t, "Ready", s.why("web-3").Pods[0].State)
}
