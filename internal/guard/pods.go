package guard

import (
	"context"
	"errors"
	"net/http"
	"slices"
	"time"

	"github.com/rollbook/rollbook/internal/event"
)

// stepLife is how long after its issue a destructive step may still be sent.
const stepLife = 5 * time.Second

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
	// An eviction with the UID of a pod that is gone still spends its successor's budget.
	if t.tries > 0 {
		if there, err := t.podRemains(ctx); err != nil {
			return "", err
		} else if !there {
			return event.AlreadyDone, nil
		}
	}
	err := t.Cluster.Evict(ctx, t.Command.Object)
	switch status(err) {
	case http.StatusNotFound:
		return event.AlreadyDone, nil
	case http.StatusConflict:
		// The conflict may be over the budget's status as well as the pod's UID.
		if there, readErr := t.podRemains(ctx); readErr == nil && !there {
			return event.AlreadyDone, nil
		}
	}
	return event.Done, err
}

func (t *Task) podRemains(ctx context.Context) (bool, error) {
	pod, err := t.Cluster.Pod(ctx, t.Command.Object)
	if status(err) == http.StatusNotFound {
		return false, nil
	}
	return err == nil && pod != nil && pod.UID == t.Command.Object.UID && !pod.Terminating, err
}

// confirm reads the node before its pods: a pod list taken after the cordon was seen is the one that counts.
func (t *Task) confirm(ctx context.Context) (event.Outcome, *event.LiveRead, error) {
	node, found, err := t.readNode(ctx)
	if err != nil || !found || t.holder(node.Node) == nil {
		return event.PremiseFalse, nil, err
	}
	reading := &event.LiveRead{Cordoned: node.Node.Marks.Cordoned}
	pods, err := t.Cluster.PodsOn(ctx, node.Node.Name)
	if err != nil {
		return "", nil, err
	}
	for _, pod := range pods {
		switch {
		case pod.Terminating:
			reading.Terminating = append(reading.Terminating, pod.UID)
		case !pod.Finished:
			reading.Running = append(reading.Running, pod.UID)
		}
	}
	// Volumes cost two requests each, and matter only to a drain.
	if reading.Cordoned && t.holder(node.Node).Rules >= event.KubeletRules {
		if reading.Volumes, reading.VolumesUnknown, err = t.leftoverVolumes(ctx, node.Node, pods); err != nil {
			return "", nil, err
		}
	}
	for _, ref := range t.Command.DaemonSets {
		ds, err := t.Cluster.DaemonSet(ctx, ref)
		if status(err) == http.StatusNotFound {
			continue
		}
		if err != nil {
			return "", nil, err
		}
		reading.DaemonSets = append(reading.DaemonSets, event.LiveDaemonSet{UID: ds.UID, Generation: ds.Generation, Places: ds.Places(node.Node)})
	}
	return event.Done, reading, nil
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
	if c.Inherited || t.Age() > stepLife {
		return event.Expired, nil
	}
	err = t.Cluster.DeletePod(ctx, c.Object)
	switch {
	case errors.Is(err, ErrUnsent):
		return event.Expired, nil
	case status(err) == http.StatusNotFound || status(err) == http.StatusConflict:
		return event.AlreadyDone, nil
	}
	return event.Done, err
}
