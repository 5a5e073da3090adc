package lab

import (
	"cmp"
	"context"
	"fmt"

	policyv1 "k8s.io/api/policy/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
)

// PDB describes a PodDisruptionBudget over the pods of the workload App. Set
// one of the two limits, to a number or a percentage.
type PDB struct {
	// Name defaults to App.
	Namespace, Name, App         string
	MinAvailable, MaxUnavailable string
	// Owned makes the Deployment App the owner of a new PDB, so that it looks like an operator's.
	Owned bool
}

// SetPDB creates or updates a PodDisruptionBudget, and waits until Kubernetes has computed its status.
func (l *Lab) SetPDB(ctx context.Context, b PDB) error {
	meta := metav1.ObjectMeta{Namespace: cmp.Or(b.Namespace, metav1.NamespaceDefault), Name: cmp.Or(b.Name, b.App)}
	spec := policyv1.PodDisruptionBudgetSpec{Selector: appSelector(b.App)}
	if b.MinAvailable != "" {
		spec.MinAvailable = new(intstr.Parse(b.MinAvailable))
	}
	if b.MaxUnavailable != "" {
		spec.MaxUnavailable = new(intstr.Parse(b.MaxUnavailable))
	}
	if b.Owned {
		owner, err := l.Client.AppsV1().Deployments(meta.Namespace).Get(ctx, b.App, metav1.GetOptions{})
		if err != nil {
			return err
		}
		meta.OwnerReferences = []metav1.OwnerReference{{APIVersion: "apps/v1", Kind: "Deployment", Name: owner.Name, UID: owner.UID}}
	}
	pdbs := l.Client.PolicyV1().PodDisruptionBudgets(meta.Namespace)
	err := create(ctx, l, pdbs.Create, &policyv1.PodDisruptionBudget{ObjectMeta: meta, Spec: spec})
	if apierrors.IsAlreadyExists(err) {
		err = update(ctx, meta.Name, pdbs.Get, pdbs.Update, func(pdb *policyv1.PodDisruptionBudget) { pdb.Spec = spec })
	}
	if err != nil {
		return err
	}
	return Wait(ctx, func(ctx context.Context) error {
		pdb, err := pdbs.Get(ctx, meta.Name, metav1.GetOptions{})
		if err == nil && pdb.Status.ObservedGeneration != pdb.Generation {
			return fmt.Errorf("PDB %s/%s has no status for its spec", meta.Namespace, meta.Name)
		}
		return err
	})
}
