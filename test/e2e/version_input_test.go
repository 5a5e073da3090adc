package e2e

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/rollbook/rollbook/test/lab"
)

func TestABadVersionOrTemplateStallsTheRolloutBeforeAnyNodeIsTouched(t *testing.T) {
	c := newVersionCluster(t, 1, 1)
	c.rollbook.start()
	for _, bad := range []struct{ nodeVersion, fields, reason, says string }{
		{stepAgent, "", "InvalidVersion", "no version"},
		{"version: latest, " + stepJob, "", "InvalidVersion", `"latest"`},
		{"version: v1.33.4, " + stepJob, "", "Downgrade", oldVersion},
		{"version: v1.35.0, " + stepAgent, "", "SkippedMinor", oldVersion},
		{toNewVersion + "job: {spec: {containers: [{name: Not_A_Name, image: upgrade}]}}", "", "JobRefused", "Not_A_Name"},
		{toNewVersion + "job: {spec: {containers: [{name: upgrade, image: upgrade, comand: [sh]}]}}", "", "InvalidSpec", "comand"},
		{toNewVersion + stepAgent, "validation: {job: {spec: {containers: [{name: check}]}}}", "JobRefused", "image"},
	} {
		r := c.rollVersion(bad.nodeVersion, bad.fields)
		r.waitStatus("Stalled")
		assert.Contains(t, r.waitPhase("Stalled", bad.reason).Message, bad.says)
	}
	c.barrier()
	assert.Empty(t, c.report().Started)
	assert.Empty(t, c.report().Cordons)
	assert.Empty(t, c.requests(func(r lab.Request) bool { return r.Resource == "jobs" && r.Writes() && r.Accepted() }))

	c.rollVersion("version: v1.35.0, allowSkew: true, "+stepAgent, "")
	byAgent{c}.waitAsked("cp-01")
}

func TestTheAPIServerRefusesARolloutOfBothKindsOrWithTwoWaysOrNone(t *testing.T) {
	c := newCluster(t)
	const byVersion = "nodeVersion: {" + toNewVersion + stepAgent + "}"
	for spec, says := range map[string]string{
		"{paused: true}":                                      "exactly one of spec.daemonSets and spec.nodeVersion",
		driverSpec(byVersion):                                 "exactly one of spec.daemonSets and spec.nodeVersion",
		"{nodeVersion: {" + toNewVersion + "}}":               "exactly one of job and agent",
		"{nodeVersion: {" + stepJob + ", " + stepAgent + "}}": "exactly one of job and agent",
		"{mode: Observe, " + byVersion + "}":                  "spec.mode",
		"{nodeVersion: {agent: {}, verify: Hope}}":            "spec.nodeVersion.verify",
		"{nodeVersion: {agent: {}, maxAttempts: 0}}":          "spec.nodeVersion.maxAttempts",
		"{nodeVersion: {agent: {}, retryAfter: 1d}}":          "spec.nodeVersion.retryAfter",
	} {
		assert.ErrorContains(t, c.tryApply("wrong", spec), says, spec)
	}

	assert.ErrorContains(t, c.tryApply(c.rollDriver("").name, "{"+byVersion+"}"), "cannot change between")
	assert.ErrorContains(t, c.tryApply(c.rollVersion(stepAgent, "").name, driverSpec("")), "cannot change between")
}

func TestAReleaseCandidateIsOutdatedAndAVendorsBuildIsNot(t *testing.T) {
	c := newVersionCluster(t, 0, 4)
	w := byAgent{c}
	for node, suffix := range map[string]string{"app-01": "-rc.1", "app-02": "-rc1+k3s1", "app-03": "-eks-113cf36", "app-04": "+k0s"} {
		c.setKubelet(node, newVersion+suffix)
	}
	c.rollbook.start()
	r := c.rollVersion(toNewVersion+stepAgent, noBudget)

	c.upgrade(w, "app-01", "app-02")
	r.waitTidy()
	assert.ElementsMatch(t, []string{"app-01", "app-02"}, w.steps())
}

func TestWorkersAreNotTakenPastAHostedAPIServer(t *testing.T) {
	c := newVersionCluster(t, 0, 1)
	c.setKubelet("app-01", newVersion)
	const ahead = "version: v1.35.1, " + stepAgent
	assert.Equal(t, []string{"Blocks AheadOfServer app-01"}, c.planOf(plannedRollout("k8s", "{nodeVersion: {"+ahead+"}}"), 1).findings())

	c.rollbook.start()
	r := c.rollVersion(ahead, "")
	message := r.waitPhase("Stalled", "AheadOfServer").Message
	assert.Contains(t, message, "which has v1.34")
	assert.Empty(t, c.report().Started)

	c.follow(message)
	byAgent{c}.waitAsked("app-01")
}
