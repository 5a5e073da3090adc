package model

// EdgeCase is a behaviour of Kubernetes that a rollout has to survive.
type EdgeCase string

// The edge cases that the model counts.
const (
	staleSuccessor     EdgeCase = "successor from a stale template"
	earlySuccessor     EdgeCase = "successor beside the ended pod"
	lateBinding        EdgeCase = "binding after the cordon"
	wastedDisruption   EdgeCase = "budget spent by a wrong UID"
	preconditionFailed EdgeCase = "precondition failed"
	pendingEvicted     EdgeCase = "Pending pod evicted past its budget"
	unreadyEvicted     EdgeCase = "unready pod evicted by AlwaysAllow"
	terminalPhase      EdgeCase = "terminal phase before the pod goes"
	volumeOutlasts     EdgeCase = "volume outlasts its pod"
	pvcsForbidden      EdgeCase = "read of a claim forbidden"
	gracefulShutdown   EdgeCase = "pod ended by a graceful shutdown"
	endedPodDeleted    EdgeCase = "ended pod deleted by its DaemonSet"
	successorKeptAway  EdgeCase = "successor kept off a node that is down"
	taintEviction      EdgeCase = "pod evicted from a node that is down"
	staleReady         EdgeCase = "stale Ready after a boot"
	staleMirror        EdgeCase = "stale Ready of a mirror pod"
	quietRestart       EdgeCase = "restart that is never seen unready"
	mirrorReplaced     EdgeCase = "mirror pod replaced"
	outOfCPU           EdgeCase = "pod refused by its kubelet"
	pullFailed         EdgeCase = "pull fails"
	jobPullFailed      EdgeCase = "pull fails for a Job"
	pullRecovered      EdgeCase = "pull succeeds after failing"
	secondRevision     EdgeCase = "second revision of a template"
	newDefault         EdgeCase = "template gains a default"
	jobOutlastsWork    EdgeCase = "Job runs on after its work"
	deletionUndone     EdgeCase = "deletion undone by a restore"
	podCameBack        EdgeCase = "pod brought back by a restore"
	pullPodFailed      EdgeCase = "pull fails for a pull pod"
	pullPodRecovered   EdgeCase = "pull pod succeeds after failing"
	pullPodRejected    EdgeCase = "pull pod rejected by its kubelet"
	podUnschedulable   EdgeCase = "pod finds no node"
	replicaCrashes     EdgeCase = "replica crashes on an upgraded node"
	replicaRedeployed  EdgeCase = "replica replaced by a redeploy"
	helperLeft         EdgeCase = "helper pod leaves by itself"
	labelVanished      EdgeCase = "label vanishes with the driver"
)

// EdgeCases lists them all, including each BootFailure, Operator and HookFault.
var EdgeCases = []EdgeCase{
	staleSuccessor, earlySuccessor, lateBinding, wastedDisruption, preconditionFailed, pendingEvicted, unreadyEvicted,
	terminalPhase, volumeOutlasts, pvcsForbidden, gracefulShutdown, endedPodDeleted, successorKeptAway, taintEviction,
	staleReady, staleMirror, quietRestart, mirrorReplaced, outOfCPU, pullFailed, jobPullFailed, pullRecovered,
	secondRevision, newDefault, jobOutlastsWork, deletionUndone, podCameBack,
	pullPodFailed, pullPodRecovered, pullPodRejected, podUnschedulable, replicaCrashes, replicaRedeployed, helperLeft, labelVanished,
	EdgeCase(HookFails), EdgeCase(HookHangs), EdgeCase(HookIsSlow), EdgeCase(HookIsBusy),
	EdgeCase(OpensAfterCordon), EdgeCase(ClosesWithCordon),
	EdgeCase(DaemonPodsCrash), EdgeCase(MirrorCrashes), EdgeCase(MirrorAbsent), EdgeCase(NetworkDown), EdgeCase(DevicesLost),
}
