package lab

import (
	"bytes"
	"context"
	"errors"
	"fmt"

	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// AddSecondRevision has Kubernetes make a second revision of the DaemonSet's template, as it does
// when the control plane goes from 1.33 to 1.34. It spells the first as the other release would,
// while the controller manager is away, since that compares their bytes.
func (l *Lab) AddSecondRevision(ctx context.Context, namespace, name string) error {
	revisions := l.Client.AppsV1().ControllerRevisions(namespace)
	ofSet := metav1.ListOptions{LabelSelector: "app=" + name}
	before, err := revisions.List(ctx, ofSet)
	if err != nil {
		return err
	}
	l.server(controllerManager).Kill()
	var errs []error
	for _, revision := range before.Items {
		errs = append(errs, l.reserializeRevision(ctx, &revision))
	}
	if err := errors.Join(append(errs, l.startControllerManager())...); err != nil {
		return err
	}
	return Wait(ctx, func(ctx context.Context) error {
		after, err := revisions.List(ctx, ofSet)
		if err == nil && len(after.Items) <= len(before.Items) {
			return fmt.Errorf("%s/%s has no new revision", namespace, name)
		}
		return err
	})
}

// reserializeRevision replaces a revision, because its data cannot be changed.
func (l *Lab) reserializeRevision(ctx context.Context, revision *appsv1.ControllerRevision) error {
	from, to := []byte(`"metadata":{"creationTimestamp":null,`), []byte(`"metadata":{`)
	if !bytes.Contains(revision.Data.Raw, from) {
		from, to = to, from
	}
	revision.Data.Raw, revision.ResourceVersion = bytes.Replace(revision.Data.Raw, from, to, 1), ""
	revisions := l.Client.AppsV1().ControllerRevisions(revision.Namespace)
	if err := revisions.Delete(ctx, revision.Name, metav1.DeleteOptions{}); err != nil {
		return err
	}
	_, err := revisions.Create(ctx, revision, metav1.CreateOptions{})
	return err
}
