// Package e2e tests the rollbook binary from outside, against the lab's control plane.
//
// The tests follow these rules:
//
//   - A test sees only what a user sees: the cluster, the HTTP API, the command line and the log.
//   - rollbook runs as in deploy/install.yaml, with the service account's token and the StatefulSet's
//     arguments. It may create Jobs, unless a test revokes that.
//   - In every test the witness (package witness) checks rollbook's promises, and the journal is verified at
//     the end.
//   - A test waits for a condition, and never sleeps. Before asserting that something did not happen, it
//     calls barrier.
package e2e

import (
	"context"
	"errors"
	"os"
	"slices"
	"testing"

	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/rollbook/rollbook/test/lab"
	"github.com/rollbook/rollbook/test/lab/labtest"
)

const (
	crdFolder = "../../deploy/crd"
	jobsRole  = "rollbook-jobs"
)

// shippedManifest is deploy/install.yaml plus the Role for Jobs. It is set when the lab starts.
var shippedManifest lab.Manifest

func TestMain(m *testing.M) { labtest.MainWith(m, lab.Options{BuildFirst: true}, install) }

func install(ctx context.Context, l *lab.Lab) error {
	base, baseErr := os.ReadFile("../../deploy/install.yaml")
	jobs, jobsErr := os.ReadFile("../../deploy/rbac/jobs.yaml")
	manifest, err := lab.ReadManifest(slices.Concat(base, []byte("---\n"), jobs))
	if err := errors.Join(baseErr, jobsErr, err); err != nil {
		return err
	}
	manifest.Namespace.Labels["pod-security.kubernetes.io/enforce"] = "privileged"
	manifest.Roles[len(manifest.Roles)-1].Namespace = ownNamespace
	manifest.RoleBindings = append(manifest.RoleBindings, &rbacv1.RoleBinding{
		ObjectMeta: metav1.ObjectMeta{Namespace: ownNamespace, Name: jobsRole},
		RoleRef:    rbacv1.RoleRef{Kind: "Role", Name: jobsRole},
		Subjects:   []rbacv1.Subject{{Kind: rbacv1.ServiceAccountKind, Namespace: ownNamespace, Name: manifest.ServiceAccount.Name}},
	})
	shippedManifest = manifest
	return errors.Join(l.ApplyFiles(ctx, crdFolder), l.UseServiceAccount(ctx, manifest))
}
