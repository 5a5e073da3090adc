package lab

import (
	"bytes"
	"context"
	"errors"
	"fmt"

	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// AddSecondRevision makes Kubernetes create a second ControllerRevision of an unchanged template, as happens when
// the control plane is upgraded from 1.33 to 1.34. The DaemonSet controller compares revisions byte by byte, and
// those releases serialize a template differently. So this stops the controller manager, rewrites the existing
// revision in the other release's form, and starts it again.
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

// reserializeRevision adds or removes "creationTimestamp: null" in a revision's template. A revision's data is
// immutable, so it deletes and recreates the revision.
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
