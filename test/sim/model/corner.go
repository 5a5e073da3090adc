package model

// Corner is a behaviour of Kubernetes that a rollout has to survive.
type Corner string

// The corners that the model counts.
const (
	staleSuccessor     Corner = "successor from a stale template"
	earlySuccessor     Corner = "successor beside the ended pod"
	lateBinding        Corner = "binding after the cordon"
	wastedBudget       Corner = "budget spent by a wrong UID"
	preconditionFailed Corner = "precondition failed"
	pendingEvicted     Corner = "Pending pod evicted past its budget"
	unreadyEvicted     Corner = "unready pod evicted by AlwaysAllow"
	terminalPhase      Corner = "terminal phase before the pod goes"
	volumeOutlasts     Corner = "volume outlasts its pod"
	claimsForbidden    Corner = "read of a claim forbidden"
	gracefulShutdown   Corner = "pod ended by a graceful shutdown"
	endedPodDeleted    Corner = "ended pod deleted by its DaemonSet"
	successorKeptAway  Corner = "successor kept off a node that is down"
	taintEviction      Corner = "pod evicted from a node that is down"
	staleReady         Corner = "stale Ready after a boot"
	staleMirror        Corner = "stale Ready of a mirror pod"
	quietRestart       Corner = "restart that is never seen unready"
	mirrorReplaced     Corner = "mirror pod replaced"
	outOfCPU           Corner = "pod refused by its kubelet"
	pullFailed         Corner = "pull fails"
	jobPullFailed      Corner = "pull fails for a Job"
	pullRecovered      Corner = "pull succeeds after failing"
	secondRevision     Corner = "second revision of a template"
	newDefault         Corner = "template gains a default"
	jobLingers         Corner = "Job runs on after its work"
)

// Corners lists them all, with each Damage.
var Corners = []Corner{
	staleSuccessor, earlySuccessor, lateBinding, wastedBudget, preconditionFailed, pendingEvicted, unreadyEvicted,
	terminalPhase, volumeOutlasts, claimsForbidden, gracefulShutdown, endedPodDeleted, successorKeptAway, taintEviction,
	staleReady, staleMirror, quietRestart, mirrorReplaced, outOfCPU, pullFailed, jobPullFailed, pullRecovered,
	secondRevision, newDefault, jobLingers,
	Corner(DaemonPodsCrash), Corner(MirrorCrashes), Corner(MirrorAbsent), Corner(NetworkDown), Corner(DevicesLost),
}
