package guard

import (
	"context"
	"errors"
	"net/http"

	"github.com/rollbook/rollbook/internal/event"
)

// Cluster is the API requests that commands use. Reads are by name, and never from a cache. After
// any error other than a *StatusError, it is unknown whether a write happened.
type Cluster interface {
	Node(ctx context.Context, name string) (event.NodeCopy, error)
	// PatchNode succeeds only if the node still has the resourceVersion of that copy.
	PatchNode(ctx context.Context, node event.NodeCopy, to event.Marks) (event.NodeCopy, error)
	// DryRunPatch returns the marks that PatchNode would leave on the node, and changes nothing.
	DryRunPatch(ctx context.Context, node event.NodeCopy, to event.Marks) (event.Marks, error)
	// Pod returns nil for a pod that rollbook does not record, such as one that the scheduler has yet to look at.
	Pod(ctx context.Context, pod event.Ref) (*event.Pod, error)
	// PodsOn returns the pods bound to a node.
	PodsOn(ctx context.Context, node string) ([]*event.Pod, error)
	DaemonSet(ctx context.Context, ds event.Ref) (*event.DaemonSet, error)
	// VolumeOf returns the name that a PVC's volume has in a node's status.volumesInUse. name is empty
	// for a type of volume that is never listed there. known is false if the name cannot be determined.
	VolumeOf(ctx context.Context, claim event.Ref) (name string, known bool, err error)
	// Evict and DeletePod apply only to the pod with that UID.
	Evict(ctx context.Context, pod event.Ref) error
	DeletePod(ctx context.Context, pod event.Ref) error
	Rollout(ctx context.Context, name string) (RolloutCopy, error)
	// SetFinalizer succeeds only if the rollout still has the resourceVersion of that copy.
	SetFinalizer(ctx context.Context, rollout RolloutCopy, present bool) (RolloutCopy, error)
}

// RolloutCopy is a rollout as it was at one resourceVersion.
type RolloutCopy struct {
	Rollout    *event.Rollout
	Version    uint64
	Finalizers []string
	// JSON is the whole object. It includes the Job templates, of which Rollout has only hashes.
	JSON []byte
}

// StatusError is an error status from the API server.
type StatusError struct {
	Status int
	// ByPDB is set if a PodDisruptionBudget refused an eviction.
	ByPDB   bool
	Message string
}

func (a *StatusError) Error() string { return a.Message }

// ErrUnsent means that a write was not sent, because the command was withdrawn or the Lease was not renewed in time.
var ErrUnsent = errors.New("the request was not sent")

func httpStatus(err error) int {
	if answer, ok := errors.AsType[*StatusError](err); ok {
		return answer.Status
	}
	return 0
}

func isNotFound(err error) bool { return httpStatus(err) == http.StatusNotFound }

// isRefusal reports whether RBAC, validation or admission has turned a request down. That is not over in a moment.
func isRefusal(err error) bool {
	code := httpStatus(err)
	return code == http.StatusBadRequest || code == http.StatusForbidden || code == http.StatusUnprocessableEntity
}

// definitelyFailed reports whether a write that returned err is known not to have happened. A 5xx
// or a timeout can come after the write.
func definitelyFailed(err error) bool {
	code := httpStatus(err)
	return errors.Is(err, ErrUnsent) || code >= 400 && code < 500 && code != http.StatusRequestTimeout
}
