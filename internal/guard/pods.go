package guard

import (
	"context"
	"errors"
	"net/http"
	"slices"
	"time"

	"github.com/rollbook/rollbook/internal/event"
)

// maxDestructiveAge is how long after it was issued a command that deletes a pod or starts a
// version change may still be sent.
const maxDestructiveAge = 5 * time.Second

func (t *Task) evict(ctx context.Context) (event.Outcome, error) {
	if node, cached := t.Newest(t.Command.Node.UID); !cached || t.holder(node.Node) == nil {
		node, found, err := t.readNode(ctx)
		if err != nil {
			return "", err
		}
		if !found || t.holder(node.Node) == nil {
			return event.PremiseFalse, nil
		}
	}
	// Before a retry, check that the pod still exists. If a new pod has its name, the eviction
	// fails on the UID but still uses up one of the PDB's allowed disruptions.
	if t.tries > 0 {
		if there, err := t.podRemains(ctx); err != nil {
			return "", err
		} else if !there {
			return event.AlreadyDone, nil
		}
	}
	err := t.Cluster.Evict(ctx, t.Command.Object)
	switch httpStatus(err) {
	case http.StatusNotFound:
		return event.AlreadyDone, nil
	case http.StatusConflict:
		// A conflict can mean that the UID did not match, or only that the PDB's status was updated concurrently.
		if there, readErr := t.podRemains(ctx); readErr == nil && !there {
			return event.AlreadyDone, nil
		}
	}
	return event.Done, err
}

func (t *Task) podRemains(ctx context.Context) (bool, error) {
	pod, err := t.Cluster.Pod(ctx, t.Command.Object)
	if httpStatus(err) == http.StatusNotFound {
		return false, nil
	}
	return err == nil && pod != nil && pod.UID == t.Command.Object.UID && !pod.Terminating, err
}

// confirm reads the node before its pods, because only a pod list taken after the
// cordon shows that the node is drained.
func (t *Task) confirm(ctx context.Context) (event.Outcome, *event.LiveRead, error) {
	node, found, err := t.readNode(ctx)
	if err != nil || !found || t.holder(node.Node) == nil {
		return event.PremiseFalse, nil, err
	}
	read := &event.LiveRead{Cordoned: node.Node.Marks.Cordoned}
	pods, err := t.Cluster.PodsOn(ctx, node.Node.Name)
	if err != nil {
		return "", nil, err
	}
	for _, pod := range pods {
		switch {
		case pod.Terminating:
			read.Terminating = append(read.Terminating, pod.UID)
		case !pod.Finished:
			read.Running = append(read.Running, pod.UID)
		}
	}
	// Each volume costs two requests, so check them only if the node is being drained.
	if read.Cordoned && t.holder(node.Node).Rules >= event.KubeletRules {
		if read.Volumes, read.VolumesUnknown, err = t.leftoverVolumes(ctx, node.Node, pods); err != nil {
			return "", nil, err
		}
	}
	for _, ref := range t.Command.DaemonSets {
		ds, err := t.Cluster.DaemonSet(ctx, ref)
		if httpStatus(err) == http.StatusNotFound {
			continue
		}
		if err != nil {
			return "", nil, err
		}
		read.DaemonSets = append(read.DaemonSets, event.LiveDaemonSet{UID: ds.UID, Generation: ds.Generation, Places: ds.WouldSchedule(node.Node)})
	}
	return event.Done, read, nil
}

func (t *Task) deletePod(ctx context.Context) (event.Outcome, error) {
	c := t.Command
	node, found, err := t.readNode(ctx)
	if err != nil || !found {
		return event.PremiseFalse, err
	}
	holder := t.holder(node.Node)
	if holder == nil || holder.State != event.StateChanged || c.Cordoned && !node.Node.Marks.Cordoned || !node.Node.Ready ||
		!slices.ContainsFunc(holder.Replacing, func(r event.Replacement) bool { return r.Pod == c.Object.UID }) {
		return event.PremiseFalse, nil
	}
	if c.Inherited || t.Age() > maxDestructiveAge {
		return event.Expired, nil
	}
	err = t.Cluster.DeletePod(ctx, c.Object)
	switch {
	case errors.Is(err, ErrUnsent):
		return event.Expired, nil
	case httpStatus(err) == http.StatusNotFound || httpStatus(err) == http.StatusConflict:
		return event.AlreadyDone, nil
	}
	return event.Done, err
}
