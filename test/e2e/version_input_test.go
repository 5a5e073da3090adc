package e2e

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/rollbook/rollbook/test/lab"
)

func TestABadVersionOrTemplateStallsTheRolloutBeforeAnyNodeIsTouched(t *testing.T) {
	c := newVersionCluster(t, 1, 1)
	c.rollbook.start()
	for _, bad := range []struct{ nodeVersion, fields, reason, want string }{
		{stepAgent, "", "InvalidVersion", "no version"},
		{"version: latest, " + stepJob, "", "InvalidVersion", `"latest"`},
		{"version: v1.33.4, " + stepJob, "", "Downgrade", oldVersion},
		{"version: v1.35.0, " + stepAgent, "", "SkippedMinor", oldVersion},
		{toNewVersion + "job: {spec: {containers: [{name: Not_A_Name, image: upgrade}]}}", "", "JobRefused", "Not_A_Name"},
		{toNewVersion + "job: {spec: {containers: [{name: upgrade, image: upgrade, comand: [sh]}]}}", "", "InvalidSpec", "comand"},
		{toNewVersion + stepAgent, "validation: {job: {spec: {containers: [{name: check}]}}}", "JobRefused", "image"},
	} {
		r := c.applyVersionRollout(bad.nodeVersion, bad.fields)
		r.waitStatus("Stalled")
		assert.Contains(t, r.waitPhase("Stalled", bad.reason).Message, bad.want)
	}
	c.barrier()
	assert.Empty(t, c.witnessReport().Started)
	assert.Empty(t, c.witnessReport().Cordons)
	assert.Empty(t, c.requests(func(r lab.Request) bool { return r.Resource == "jobs" && r.Writes() && r.Accepted() }))

	c.applyVersionRollout("version: v1.35.0, allowSkew: true, "+stepAgent, "")
	agentRunner{c}.waitStepRequested("cp-01")
}

func TestTheAPIServerRejectsAnInvalidNodeVersionSpec(t *testing.T) {
	c := newCluster(t)
	const byVersion = "nodeVersion: {" + toNewVersion + stepAgent + "}"
	for spec, want := range map[string]string{
		"{paused: true}":                                      "exactly one of spec.daemonSets, spec.nodeVersion and spec.maintenance",
		driverSpec(byVersion):                                 "exactly one of spec.daemonSets, spec.nodeVersion and spec.maintenance",
		"{nodeVersion: {" + toNewVersion + "}}":               "exactly one of job and agent",
		"{nodeVersion: {" + stepJob + ", " + stepAgent + "}}": "exactly one of job and agent",
		"{mode: Observe, " + byVersion + "}":                  "spec.mode",
		"{nodeVersion: {agent: {}, verify: Hope}}":            "spec.nodeVersion.verify",
		"{nodeVersion: {agent: {}, maxAttempts: 0}}":          "spec.nodeVersion.maxAttempts",
		"{nodeVersion: {agent: {}, retryAfter: 1d}}":          "spec.nodeVersion.retryAfter",
	} {
		assert.ErrorContains(t, c.tryApplyRollout("wrong", spec), want, spec)
	}

	assert.ErrorContains(t, c.tryApplyRollout(c.applyDriverRollout("").name, "{"+byVersion+"}"), "cannot change between")
	assert.ErrorContains(t, c.tryApplyRollout(c.applyVersionRollout(stepAgent, "").name, driverSpec("")), "cannot change between")
}

func TestAReleaseCandidateIsOutdatedAndAVendorsBuildIsNot(t *testing.T) {
	c := newVersionCluster(t, 0, 4)
	runner := agentRunner{c}
	for node, suffix := range map[string]string{"app-01": "-rc.1", "app-02": "-rc1+k3s1", "app-03": "-eks-113cf36", "app-04": "+k0s"} {
		c.setKubeletVersion(node, newVersion+suffix)
	}
	c.rollbook.start()
	r := c.applyVersionRollout(toNewVersion+stepAgent, looseLimits)

	c.completeSteps(runner, "app-01", "app-02")
	r.waitCleanedUp()
	assert.ElementsMatch(t, []string{"app-01", "app-02"}, runner.startedSteps())
}

func TestWorkersAreNotUpgradedBeyondAHostedAPIServersVersion(t *testing.T) {
	c := newVersionCluster(t, 0, 1)
	c.setKubeletVersion("app-01", newVersion)
	const ahead = "version: v1.35.1, " + stepAgent
	assert.Equal(t, []string{"Blocks AheadOfServer app-01"}, c.runPlan(rolloutYAML("k8s", "{nodeVersion: {"+ahead+"}}"), 1).findings())

	c.rollbook.start()
	r := c.applyVersionRollout(ahead, "")
	message := r.waitPhase("Stalled", "AheadOfServer").Message
	assert.Contains(t, message, "which has v1.34")
	assert.Empty(t, c.witnessReport().Started)

	c.runSuggestedCommand(message)
	agentRunner{c}.waitStepRequested("app-01")
}
