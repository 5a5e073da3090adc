package guard

import (
	"context"
	"errors"
	"net/http"

	"github.com/rollbook/rollbook/internal/event"
)

// Cluster is the requests that commands are made of. Reads go by name and are
// consistent. An error that is no *Answer leaves the outcome unknown.
type Cluster interface {
	Node(ctx context.Context, name string) (event.NodeCopy, error)
	// PatchNode applies only if the node is still at that copy's version.
	PatchNode(ctx context.Context, node event.NodeCopy, to event.Marks) (event.NodeCopy, error)
	// Pod returns nil for a pod that is no fact.
	Pod(ctx context.Context, pod event.Ref) (*event.Pod, error)
	// PodsOn returns the pods bound to a node.
	PodsOn(ctx context.Context, node string) ([]*event.Pod, error)
	DaemonSet(ctx context.Context, ds event.Ref) (*event.DaemonSet, error)
	// VolumeOf returns the name under which a node lists a PersistentVolumeClaim's volume while that is in use,
	// or none for a kind that is never listed. known is false for a kind whose name cannot be told.
	VolumeOf(ctx context.Context, claim event.Ref) (name string, known bool, err error)
	// Evict and DeletePod apply only to the pod with that UID.
	Evict(ctx context.Context, pod event.Ref) error
	DeletePod(ctx context.Context, pod event.Ref) error
	Rollout(ctx context.Context, name string) (RolloutCopy, error)
	// SetFinalizer applies only if the rollout is still at that copy's version.
	SetFinalizer(ctx context.Context, rollout RolloutCopy, present bool) (RolloutCopy, error)
}

// RolloutCopy is a rollout as it was at one resourceVersion.
type RolloutCopy struct {
	Rollout    *event.Rollout
	Version    uint64
	Finalizers []string
	// JSON is the whole object, with the templates that a fact holds only by their hash.
	JSON []byte
}

// Answer is an error status from the API server.
type Answer struct {
	Status int
	// ByBudget is set if a disruption budget refused an eviction.
	ByBudget bool
	Message  string
}

func (a *Answer) Error() string { return a.Message }

// ErrUnsent is a write that was held back: the command was withdrawn, or the Lease is overdue.
var ErrUnsent = errors.New("the request was not sent")

func status(err error) int {
	if answer, ok := errors.AsType[*Answer](err); ok {
		return answer.Status
	}
	return 0
}

// definite reports whether a write that ended in err is known not to have
// happened. A server's own failure can come after the write.
func definite(err error) bool {
	code := status(err)
	return errors.Is(err, ErrUnsent) || code >= 400 && code < 500 && code != http.StatusRequestTimeout
}
