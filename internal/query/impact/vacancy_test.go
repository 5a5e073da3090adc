package impact

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/rollbook/rollbook/internal/event"
)

const web = "Deployment/web"

type workloadCase struct {
	tell func(*story)
	want string
}

// checkWorkloads tells each story, lets two minutes pass, and compares what run 1 has cost.
func checkWorkloads(t *testing.T, cases map[string]workloadCase) {
	for name, c := range cases {
		t.Run(name, func(t *testing.T) {
			s := newStory(t)
			c.tell(s)
			assert.Equal(t, c.want, strings.Join(workloadsOf(s.wait(120).impactOf("gpu", 1)), "\n"))
		})
	}
}

func TestAWorkloadIsShortUntilAnEvictedReplicaIsBack(t *testing.T) {
	const db, job = "StatefulSet/db", "Job/train"
	checkWorkloads(t, map[string]workloadCase{
		"one after the other": {func(s *story) {
			s.evict("web-1").replace("web-4", web, 5).wait(10).evict("web-2").replace("web-5", web, 7)
		}, "Deployment/web: 2 evicted, 12s short, 2 Ready, 0 not back"},
		"two at once count their time once": {func(s *story) {
			s.evict("web-1").create("web-4", web).wait(2).evict("web-2").replace("web-5", web, 3).wait(4).edit("web-4", ready)
		}, "Deployment/web: 2 evicted, 9s short, 1 Ready, 0 not back"},
		"it comes back after the run's end": {func(s *story) {
			s.evict("web-1").create("web-4", web).wait(5).end("gpu", event.RunComplete).wait(60).edit("web-4", ready)
		}, "Deployment/web: 1 evicted, 65s short, 2 Ready, 0 not back"},
		"the kubelet refuses the first replacement": {func(s *story) {
			s.evict("web-1").create("web-4", web).wait(1).edit("web-4", on("n3"), finished).replace("web-5", web, 9)
		}, "Deployment/web: 1 evicted, 10s short, 2 Ready, 0 not back"},
		"it is not back yet": {func(s *story) {
			s.evict("web-1").create("web-4", web)
		}, "Deployment/web: 1 evicted, 120s short, 2 Ready, 1 not back"},
		"a scale-down ends the wait, and a later scale-up is no replacement": {func(s *story) {
			s.evict("web-1").create("web-4", web).wait(8).gone("web-4").wait(31).replace("web-5", web, 5)
		}, "Deployment/web: 1 evicted, 8s short, 2 Ready, 1 not back"},
		"a scale-down does not take the next eviction's replacement": {func(s *story) {
			s.evict("web-1").wait(20).evict("web-2").replace("web-4", web, 5)
		}, "Deployment/web: 2 evicted, 5s short, 1 Ready, 1 not back"},
		"a workload that is deleted later was not that weak": {func(s *story) {
			s.evict("web-1").wait(20).gone("web-2").gone("web-3")
		}, "Deployment/web: 1 evicted, 0s short, 2 Ready, 1 not back"},
		"a redeploy's pod is Ready before the replacement": {func(s *story) {
			s.evict("web-1").create("web-4", web).wait(3).replace("web-new", web, 4).wait(50).gone("web-4")
		}, "Deployment/web: 1 evicted, 7s short, 2 Ready, 0 not back"},
		"a replacement is itself replaced": {func(s *story) {
			s.evict("web-1").create("web-4", web).wait(3).gone("web-4").wait(1).replace("web-5", web, 4)
		}, "Deployment/web: 1 evicted, 8s short, 2 Ready, 0 not back"},
		"a replacement is evicted before it is Ready": {func(s *story) {
			s.evict("web-1").create("web-4", web, on("n2")).wait(3).evict("web-4").replace("web-5", web, 4)
		}, "Deployment/web: 2 evicted, 7s short, 2 Ready, 0 not back"},
		"an old replica that recovers is no replacement": {func(s *story) {
			s.edit("web-2", unready).wait(1).evict("web-1").create("web-4", web).wait(3).edit("web-2", ready).wait(3).edit("web-4", ready)
		}, "Deployment/web: 1 evicted, 6s short, 1 Ready, 0 not back"},
		"a replica that fails meanwhile lowers the fewest": {func(s *story) {
			s.evict("web-1").create("web-4", web).edit("web-2", unready).wait(3).edit("web-4", ready).edit("web-3", unready).edit("web-4", unready)
		}, "Deployment/web: 1 evicted, 3s short, 1 Ready, 0 not back"},
		"a replica that was not Ready costs no time": {func(s *story) {
			s.edit("web-1", unready).evict("web-1").replace("web-4", web, 5)
		}, "Deployment/web: 1 evicted, 0s short, 2 Ready, 0 not back"},
		"a StatefulSet's pod comes back under its name": {func(s *story) {
			s.create("db-0", db, on("n1"), ready).ask("db-0").answer("db-0", event.Done).wait(40).replace("db-1", db, 1).gone("db-0").replace("db-0", db, 5)
		}, "StatefulSet/db: 1 evicted, 46s short, 0 Ready, 0 not back"},
		"a StatefulSet creates its pods in order": {func(s *story) {
			s.create("db-0", db, on("n1"), ready).create("db-1", db, on("n1"), ready).evict("db-0").evict("db-1").replace("db-0", db, 100).replace("db-1", db, 100)
		}, "StatefulSet/db: 2 evicted, 200s short, 0 Ready, 0 not back"},
		"a Job backs off before it replaces its pod": {func(s *story) {
			s.create("train-a", job, on("n1"), ready).evict("train-a").wait(300).replace("train-b", job, 5)
		}, "Job/train: 1 evicted, 305s short, 0 Ready, 0 not back"},
		"a Job's replacement finishes before it is seen Ready": {func(s *story) {
			s.create("train-a", job, on("n1"), ready).evict("train-a").create("train-b", job).wait(4).edit("train-b", finished)
		}, "Job/train: 1 evicted, 4s short, 0 Ready, 0 not back"},
		"a JobSet's Jobs are one workload": {func(s *story) {
			set := labelled(event.Label{Key: "jobset.sigs.k8s.io/jobset-name", Value: "llm"}, event.Label{Key: "jobset.sigs.k8s.io/replicatedjob-name", Value: "w"})
			s.create("a", "Job/llm-w-0", set, on("n1"), ready).create("b", "Job/llm-w-1", set, on("n1"), ready).evict("a").evict("b")
			s.wait(2).create("c", "Job/llm-w-0", set, ready).create("d", "Job/llm-w-1", set, ready)
		}, "JobSet/llm: 2 evicted, 2s short, 0 Ready, 0 not back"},
		"a bare pod never comes back": {func(s *story) {
			s.create("debug", "", on("n1"), ready).ask("debug").answer("debug", event.Done).wait(30).gone("debug").wait(1).create("debug", "", ready)
		}, "Pod/debug: 1 evicted, 0s short, 0 Ready, 1 not back"},
		"a jump of the clock is no time": {func(s *story) {
			s.evict("web-1").create("web-4", web).wait(3602).add(&event.ClockJumped{By: time.Hour}).wait(3).edit("web-4", ready)
		}, "Deployment/web: 1 evicted, 5s short, 2 Ready, 0 not back"},
		"it comes back while rollbook is down": {func(s *story) {
			s.evict("web-1").wait(600).restart(func() {
				s.create("web-4", web, ready, func(p *event.Pod) { p.ReadyAt = s.now.Unix() - 590 })
			})
		}, "Deployment/web: 1 evicted, 10.5s short, 2 Ready, 0 not back"},
		"a restart does not make a scale-up the replacement": {func(s *story) {
			s.evict("web-1").wait(600).add(&event.Stopped{}).wait(5).restart(func() {}).replace("web-4", web, 5)
		}, "Deployment/web: 1 evicted, 0s short, 2 Ready, 1 not back"},
		"the run spans two segments": {func(s *story) {
			s.ask("web-1").rotate().answer("web-1", event.Done).gone("web-1").replace("web-4", web, 5)
		}, "Deployment/web: 1 evicted, 5s short, 2 Ready, 0 not back"},
	})
}

func TestAnImpactIsOpenUntilTheReplicasAreBackOrADayHasPassed(t *testing.T) {
	s := newStory(t).evict("web-1").create("web-4", web).end("gpu", event.RunComplete).wait(60)
	assert.True(t, s.impactOf("gpu", 1).Open)

	for _, step := range []func(){func() { s.wait(48 * 3600) }, func() { s.edit("web-4", ready) }} {
		step()
		impact := s.impactOf("gpu", 1)
		assert.False(t, impact.Open)
		assert.Equal(t, []string{"Deployment/web: 1 evicted, 86400s short, 2 Ready, 1 not back"}, workloadsOf(impact))
		assert.Contains(t, strings.Join(impact.Missing, ""), "still not back a day after")
	}

	scaledDown := newStory(t).evict("web-1").end("gpu", event.RunComplete)
	assert.True(t, scaledDown.wait(30).impactOf("gpu", 1).Open)
	assert.False(t, scaledDown.wait(1).impactOf("gpu", 1).Open)
	assert.False(t, scaledDown.add(&event.Stopped{}).impactOf("gpu", 1).Open)
}
