package sim_test

import (
	"runtime"
	"runtime/debug"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rollbook/rollbook/test/sim"
)

const (
	// ciSeeds is how many seeds may be tried to catch a planted fault. sweptSeeds is how many are run without one.
	ciSeeds    = 2000
	sweptSeeds = 1500
	traceLines = 80
)

func TestMain(m *testing.M) {
	debug.SetGCPercent(800)
	m.Run()
}

// reached is what the seeds must reach, besides every fault, action and edge case. Several seeds reach each, so that a change
// in the use of random numbers does not lose one by chance.
var reached = []sim.Feature{
	"changed in mode Drain", "changed in mode Replace", "changed in mode WhenDrained", "node Pending AwaitingRollout",
	"changed without a slot", "ordered groups", "several pods replaced", "orphans", "orphans adopted", "drain.only", "drain.except",
	"control-plane node claimed", "shared claim", "repair", "rollout recreated", "unselected DaemonSet deleted",
	"cordon ours", "cordon theirs", "cordon none", "fence",

	"snapshot", "start from a snapshot", "Lease lost", "jump journalled", "write held back",
	"freeze journalled", "Lease lost in a freeze", "attempt held back", "list waits for an attempt", "etcd went back", "restore journalled",
	"late request took effect", "late request outlived its process",
	"successor from a stale template", "binding after the cordon", "budget spent by a wrong UID", "precondition failed",

	"PatchNode AlreadyDone", "PatchNode Expired", "PatchNode PremiseFalse", "PatchNode Refused", "PatchNode Unknown",
	"Evict AlreadyDone", "Evict Refused", "Evict Unknown", "Confirm Unknown",
	"DeletePod Expired", "DeletePod Refused", "DeletePod Unknown", "RemoveFinalizer Done",

	"node Deferred BeingRemoved", "node Deferred Conflict", "node Deferred Cordoned", "node Deferred JoinedLate",
	"node Deferred NoSuccessor", "node Deferred NodeNotReady", "node Deferred Orphaned", "node Deferred Skipped",
	"node Pending CordonContested", "node Pending DrainTimeout", "node Pending EmptyDir", "node Pending NoController",
	"node Pending NotDrained", "node Pending ReplacedOutOfTurn", "node Pending WaitingForPods",
	"node Cordoning Recordoning", "node Waiting AnotherRollout", "node Waiting Paused", "node Waiting WaitingForPods",
	"node Draining DisruptionBudget", "node Draining NodeNotReady", "node Draining PodReturns",
	"node Upgrading NoSuccessor", "node Upgrading SuccessorRefused", "node Upgrading TargetUnknown",
	"node Verifying MinReady", "node Verifying NoValidator", "node Verifying ValidatorNotReady", "node Verifying ValidatorStale",
	"node Failed Adopted", "node Failed CrashLoop", "node Failed DrainTimeout", "node Failed ReadyTimeout",
	"node Releasing Abandoned", "node Releasing AlreadyCurrent", "node Releasing MaxFailed", "node Releasing ModeChanged",
	"node Releasing NotDrained", "node Releasing RolloutDeleted", "node Releasing Skipped", "node Releasing Verified",

	"rollout Progressing MaxParallel", "rollout Progressing Repairing", "rollout Paused Paused", "rollout Halted MaxFailed",
	"rollout Waiting MaxUnavailable", "rollout Waiting Quorum", "rollout Waiting NotDrained",
	"rollout Stalled Conflict", "rollout Stalled NoDaemonSet", "rollout Stalled NodesBlocked", "rollout Stalled NodesFailed",
	"run Complete", "run Superseded", "run Deleted",

	"Job runs for Kubelet", "Job runs for Reboot", "Job runs for Step", "agent runs for Kubelet", "agent runs for Reboot", "agent runs for Step",
	"validation Job runs", "version beside a DaemonSet", "reboot takes the API server", "reboot takes rollbook",
	"late CreateJob took effect", "late ResumeJob took effect", "CreateJob AlreadyDone", "ResumeJob Unknown", "DeleteJob Unknown",
	"node Upgrading StaleHold", "node Upgrading RemovingJob", "node Verifying AwaitingReboot", "node Verifying AwaitingVersion",
	"node Failed StepFailed", "node Failed ValidationFailed", "rollout Progressing ControlPlaneFirst", "rollout Stalled ControlPlaneBehind",
	"rollout Waiting AwaitingControlPlane",

	"old restarts", "autoscaler annotation overwritten", "rollbook in the cluster, its volume attached", "rollbook in the cluster, its volume local",
	"rollbook ends with its pod", "keep-off", "node Draining MovingSelf", "node Draining VolumeInUse", "node Upgrading PodFailed", "node Failed ImagePullFailed",
	"node Verifying PodStatusStale", "node Verifying MirrorPodMissing", "node Verifying DevicesMissing", "node Verifying NetworkUnavailable",
	"rollout Stalled AheadOfServer",

	"watched while blocked", "rollout Stalled PatchAltered", "rollout Stalled WriteReverted", "rollout Stalled ClaimLost", "PatchNode Altered",

	"two waves passed", "rollout Progressing LaterWave", "rollout Waiting Soaking", "rollout Waiting AwaitingApproval",
	"rollout Halted SoakFailed", "rollout Stalled WaveEmpty", "rollout Stalled WaveFailed", "node Failed SoakFailed", "node Releasing LaterWave",
	"rollout Progressing AnotherDomain", "rollout Waiting TopologyLimit", "rollout Waiting OutsideWindow",
	"rollout Progressing CheckingGates", "rollout Waiting GateClosed", "node Waiting CheckingGates", "node Waiting SharingDrain",
	"rollout Aborted Aborted", "node Releasing Aborted", "run Aborted",
	"node Deferred BrokenBefore", "rollout Halted MaxUnavailable", "broken before, and failed", "skipped, and failed", "target kept", "abort outlasts its target",
	"promote heard", "promote heard and ignored", "abort heard", "abort heard and ignored", "pause heard", "resume heard",

	"prepare Job runs", "node Pending Preparing", "node Releasing Preparing", "late CreatePullPod took effect", "DeletePullPod Unknown",
	"rollout Stalled PrepareFailed", "rollout Stalled PrepareRefused", "set aside for PrepareFailed", "set aside for PrepareTimeout",
	"eviction of a replica journalled", "rollout Waiting WorkloadLimit", "rollout Stalled ReplicasNotBack", "rollout Waiting AwaitingBudget",
	"node Waiting AwaitingGang", "node Releasing AwaitingGang", "rollout Progressing GangNeedsRoom", "rollout Stalled GangTooLarge", "rollout Stalled GangBlocked",
	"set aside for ClaimRefused", "CheckClaim Refused", "set aside for Unschedulable", "set aside for DisruptionBudget that the cordon closed",
	"node Waiting DrainDelay", "pods listed again for an annotation",

	"before by a request", "before by a Job on the node", "before by a scheduled Job",
	"after Upgraded by a request", "after Upgraded by a Job on the node", "after Upgraded by a scheduled Job",
	"after Released by a request", "after Released by a Job on the node", "after Failed by a request", "after Failed by a Job on the node",
	"CallHook Accepted", "CallHook Rejected", "CallHook Unknown", "CallHook PremiseFalse", "late CallHook took effect",
	"set aside for BeforeHookFailed", "set aside for BeforeHookTimeout", "rollout Stalled BeforeHookFailing",
	"node Failed AfterHookTimeout", "node Waiting AnotherHook", "rollout Stalled MissingReference",
	"node Deferred StaleSentinel", "rollout Stalled KuredLock",

	"rollout Waiting NodeBudgetLimit", "rollout Waiting NodeBudgetTurn", "rollout Waiting ChangeFreeze", "rollout Stalled NodeBudgetInvalid", "rollout Stalled NodeBudgetClash",
	"room reserved", "room reserved for gates", "room reserved for a gang",
	"node Held OnHold", "node Held HeldForRequest", "node Held RequestorFailed", "node Deferred InMaintenance", "node Deferred OwnPodCannotLeave",
	"rollout Waiting NodesHeld", "rollout Stalled RequestorFailed", "held node powered off", "released too early", "long hold",
}

func sweep(t *testing.T, s sim.Sweep) sim.Summary {
	t.Helper()
	s.Workers, s.MaxFailures, s.Options.Audit = runtime.GOMAXPROCS(0), 3, true
	summary := s.Run()
	for _, failure := range summary.Failures {
		t.Error(sim.Report(failure, s.Options, traceLines))
	}
	return summary
}

func TestEveryPromiseHolds(t *testing.T) {
	summary := sweep(t, sim.Sweep{From: 1, Seeds: sweptSeeds})
	if t.Failed() {
		return
	}
	for _, include := range slices.Concat(sim.Injected(), reached) {
		assert.Positive(t, summary.Coverage[include], "no seed reached %q", include)
	}
}

func TestReplayAndAFullPassAgreeAfterEveryBatch(t *testing.T) {
	sweep(t, sim.Sweep{From: sweptSeeds + 1, Seeds: 100, Options: sim.Options{Thorough: true}})
}

func TestTheSameSeedGivesTheSameRun(t *testing.T) {
	journals := map[uint64]bool{}
	for seed := uint64(1); seed <= 20; seed++ {
		var first, second strings.Builder
		unwatched := sim.Run(seed, sim.Options{})
		traced := sim.Run(seed, sim.Options{Trace: &first})
		sim.Run(seed, sim.Options{Trace: &second, Thorough: true})

		require.Equal(t, unwatched, traced, "seed %d", seed)
		require.Equal(t, first.String(), second.String(), "seed %d", seed)
		journals[traced.Digest] = true
	}
	assert.Len(t, journals, 20, "different seeds wrote the same journal")
}

func BenchmarkSeed(b *testing.B) {
	for seed := uint64(1); b.Loop(); seed++ {
		sim.Run(seed, sim.Options{})
	}
}
