package compat

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"regexp"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/version"

	"github.com/rollbook/rollbook/api/v1alpha1"
	"github.com/rollbook/rollbook/internal/manifest"
)

// upgradePlan is a Plan of system-upgrade-controller.
type upgradePlan struct {
	metav1.TypeMeta `json:",inline"`
	Metadata        metav1.ObjectMeta `json:"metadata"`
	Spec            planSpec          `json:"spec"`
	Status          section           `json:"status"`
}

type planSpec struct {
	Version               string                        `json:"version"`
	Channel               string                        `json:"channel"`
	NodeSelector          *v1alpha1.Selector            `json:"nodeSelector"`
	Concurrency           int64                         `json:"concurrency"`
	Exclusive             bool                          `json:"exclusive"`
	Window                *planWindow                   `json:"window"`
	Cordon                bool                          `json:"cordon"`
	Drain                 *planDrain                    `json:"drain"`
	Prepare               *planContainer                `json:"prepare"`
	Upgrade               *planContainer                `json:"upgrade"`
	Secrets               []planSecret                  `json:"secrets"`
	ServiceAccountName    string                        `json:"serviceAccountName"`
	PriorityClassName     string                        `json:"priorityClassName"`
	ImagePullSecrets      []corev1.LocalObjectReference `json:"imagePullSecrets"`
	Tolerations           []corev1.Toleration           `json:"tolerations"`
	JobActiveDeadlineSecs *int64                        `json:"jobActiveDeadlineSecs"`
	PostCompleteDelay     string                        `json:"postCompleteDelay"`
	PostCompleteLabels    map[string]string             `json:"postCompleteLabels"`
}

func (c *conversion) plan(o manifest.Object) error {
	plan, err := manifest.Decode[upgradePlan](o)
	if err != nil {
		return err
	}
	spec := &plan.Spec
	switch {
	case plan.Metadata.Name == "":
		return errors.New("metadata.name: is required")
	case spec.Upgrade == nil || spec.Upgrade.Image == "":
		return errors.New("spec.upgrade.image: is required")
	case spec.Prepare != nil && spec.Prepare.Image == "":
		return errors.New("spec.prepare.image: is required")
	}
	c.name = plan.Metadata.Name
	c.warn("delete the Plan before you apply the rollout, or both would upgrade the nodes")
	c.planVersion(plan)
	c.planNodes(plan)
	c.spec.NodeVersion.Job = c.planJob(plan)
	if spec.Exclusive {
		c.warn("spec.exclusive has no counterpart; rollouts take turns on a node whatever it says")
	}
	if len(spec.PostCompleteLabels) > 0 {
		c.warn("spec.postCompleteLabels has no counterpart; rollbook puts no label on a node that is done")
	}
	return cmp.Or(c.planDrain(spec), c.planWindow(spec.Window), c.planTimeouts(spec))
}

var (
	// kubernetesUpgradeImage matches the images that upgrade Kubernetes itself.
	kubernetesUpgradeImage = regexp.MustCompile(`(^|/)(k3s|rke2)-upgrade([:@]|$)`)
	// tagSuffix matches a version's suffix in a Plan's status, which has - in place of +.
	tagSuffix = regexp.MustCompile(`-(k3s\d+|rke2r\d+)$`)
)

func (c *conversion) planVersion(plan *upgradePlan) {
	target := &v1alpha1.NodeVersion{Version: plan.Spec.Version, Verify: v1alpha1.VerifyStep}
	c.spec.NodeVersion = target
	if target.Version == "" {
		// If the field is missing or is not text, the version stays empty.
		_ = json.Unmarshal(plan.Status["latestVersion"], &target.Version)
		switch {
		case target.Version != "":
			c.warn("rollbook follows no spec.channel; the version is %s, which the Plan last resolved", target.Version)
		case plan.Spec.Channel != "":
			c.warn("rollbook follows no spec.channel; the rollout is Stalled until you set spec.nodeVersion.version")
		default:
			c.warn("there is no spec.version; the rollout is Stalled until you set spec.nodeVersion.version")
		}
	}
	if _, err := version.ParseSemantic(target.Version); kubernetesUpgradeImage.MatchString(plan.Spec.Upgrade.Image) && (err == nil || target.Version == "") {
		target.Verify, target.Version = v1alpha1.VerifyKubelet, tagSuffix.ReplaceAllString(target.Version, "+$1")
		return
	}
	c.warn("the labels of the nodes that the Plan has done are not read, so the Job runs once on every node; if it changes the kubelet or reboots, set spec.nodeVersion.verify to Kubelet or Reboot")
}

func (c *conversion) planNodes(plan *upgradePlan) {
	spec := &plan.Spec
	// A Plan has no limit but its concurrency.
	c.spec.MaxParallel, c.spec.MaxUnavailable = new(intstr.FromInt32(int32(min(max(spec.Concurrency, 1), math.MaxInt32)))), allNodes()
	if spec.Concurrency < 1 {
		c.pause("spec.concurrency lets no node start")
	}
	if spec.NodeSelector == nil {
		c.pause("without spec.nodeSelector a Plan selects no node, and a rollout all")
	}
	c.spec.NodeSelector = cmp.Or(spec.NodeSelector, &v1alpha1.Selector{})
	if optOut := "plan.upgrade.cattle.io/" + plan.Metadata.Name; len(validation.IsQualifiedName(optOut)) == 0 {
		c.spec.NodeSelector.MatchExpressions = append(c.spec.NodeSelector.MatchExpressions,
			v1alpha1.Requirement{Key: optOut, Operator: metav1.LabelSelectorOpNotIn, Values: []v1alpha1.LabelValue{"disabled"}})
	}
}

func (c *conversion) planTimeouts(spec *planSpec) error {
	if limit := spec.JobActiveDeadlineSecs; limit != nil && *limit >= 0 {
		c.spec.ReadyTimeout = c.timeout("spec.jobActiveDeadlineSecs", seconds(*limit))
		c.warn("spec.jobActiveDeadlineSecs became spec.readyTimeout, which leaves out the drain and fails the node without ending its Job")
	}
	if spec.PostCompleteDelay == "" {
		return nil
	}
	delay, err := time.ParseDuration(spec.PostCompleteDelay)
	if err != nil || delay < 0 {
		return fmt.Errorf("spec.postCompleteDelay: %q is not a duration such as 90s or 10m", spec.PostCompleteDelay)
	}
	c.spec.MinReady = &metav1.Duration{Duration: delay.Round(time.Millisecond)}
	// readyTimeout includes minReady, so it must grow by as much.
	c.spec.ReadyTimeout = &metav1.Duration{Duration: c.spec.MinReady.Duration + cmp.Or(c.spec.ReadyTimeout, &metav1.Duration{Duration: 30 * time.Minute}).Duration}
	c.warn("spec.postCompleteDelay became spec.minReady, and is added to spec.readyTimeout; the node is held for that long")
	return nil
}
