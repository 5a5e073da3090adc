package e2e

import (
	"context"
	"errors"
	"fmt"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/rollbook/rollbook/test/lab"
)

// refusePods adds an admission policy that denies pods with the image, and waits until it is enforced.
func (c *cluster) refusePods(image, message string) {
	c.t.Helper()
	pod := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Name: "probe"}, Spec: corev1.PodSpec{Containers: []corev1.Container{{Name: "main", Image: image}}}}
	c.addPolicy("CREATE", "pods", "object.spec.containers[0].image != '"+image+"'", message, func(ctx context.Context) error {
		_, err := c.Client.CoreV1().Pods(gpu).Create(ctx, pod, metav1.CreateOptions{DryRun: []string{metav1.DryRunAll}})
		return err
	})
}

// refuseCordon adds an admission policy that lets nobody cordon the node, and waits until it is enforced.
func (c *cluster) refuseCordon(node, message string) (allow func()) {
	c.t.Helper()
	allowed := "object.metadata.name != '" + node + "' || !object.spec.?unschedulable.orValue(false)"
	return c.addPolicy("UPDATE", "nodes", allowed, message, func(ctx context.Context) error {
		cordon := []byte(`{"spec":{"unschedulable":true}}`)
		_, err := c.Client.CoreV1().Nodes().Patch(ctx, node, types.MergePatchType, cordon, metav1.PatchOptions{DryRun: []string{metav1.DryRunAll}})
		return err
	})
}

// addPolicy denies the requests for which the CEL expression allowed is false, and waits until that happens to probe.
func (c *cluster) addPolicy(operation, resource, allowed, message string, probe func(context.Context) error) (remove func()) {
	c.t.Helper()
	c.must(c.Apply(c.ctx, fmt.Appendf(nil, `
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata: {name: %[2]s}
spec:
  matchConstraints:
    resourceRules: [{apiGroups: [""], apiVersions: [v1], operations: [%[1]s], resources: [%[2]s]}]
  validations: [{expression: %[3]q, message: %[4]q}]
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata: {name: %[2]s}
spec: {policyName: %[2]s, validationActions: [Deny]}
`, operation, resource, allowed, message)))
	c.must(lab.Wait(c.ctx, func(ctx context.Context) error {
		err := probe(ctx)
		if err != nil && strings.Contains(err.Error(), message) {
			return nil
		}
		return errors.Join(errors.New("the policy is not in force"), err)
	}))
	return func() {
		c.t.Helper()
		c.must(c.Client.AdmissionregistrationV1().ValidatingAdmissionPolicyBindings().Delete(c.ctx, resource, metav1.DeleteOptions{}))
	}
}
