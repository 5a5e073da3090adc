package compat

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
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

// digestAnnotation lists more fields of a Plan whose change runs it again.
const digestAnnotation = "upgrade.cattle.io/digest"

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
	if err := checkDecidingVariables(spec); err != nil {
		return err
	}
	c.name = plan.Metadata.Name
	c.keepFluxOptOut(plan.Metadata.Labels, plan.Metadata.Annotations)
	c.warn("delete the Plan before you apply the rollout, or both would upgrade the nodes")
	c.planVersion(plan)
	if err := c.planNodes(plan); err != nil {
		return err
	}
	c.spec.NodeVersion.Job = c.planJob(plan)
	if spec.Exclusive {
		c.warn("spec.exclusive has no counterpart; rollouts take turns on a node whatever it says")
	}
	if fields := plan.Metadata.Annotations[digestAnnotation]; fields != "" {
		c.warn("the annotation %s has no counterpart; a change to %s starts nothing, so give the rollout a new version for that", digestAnnotation, fields)
	}
	if len(spec.PostCompleteLabels) > 0 {
		c.warn("spec.postCompleteLabels has no counterpart; rollbook puts no label on a node that is done")
	}
	return cmp.Or(c.planTimeouts(spec), c.planDrain(spec), c.planWindow(spec.Window))
}

// tagSuffix matches a version's suffix in a Plan's status, which has - in place of +.
var tagSuffix = regexp.MustCompile(`-(k3s\d+|rke2r\d+)$`)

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
	if !plan.Spec.Upgrade.upgradesKubernetes() {
		c.warn("the labels of the nodes that the Plan has done are not read, so the Job runs once on every node; if it changes the kubelet or reboots, set spec.nodeVersion.verify to Kubelet or Reboot")
		return
	}
	// The image alone decides this. Only with Kubelet do the workers wait for the control plane.
	target.Verify, target.Version = v1alpha1.VerifyKubelet, tagSuffix.ReplaceAllString(target.Version, "+$1")
	switch _, err := version.ParseSemantic(target.Version); {
	case variable.MatchString(target.Version):
		c.warn("spec.version must become a version as the kubelet reports it, such as v1.34.3+k3s1, with + and not -")
	case err != nil && target.Version != "":
		c.warn("%q is not a version such as v1.34.3+k3s1; the rollout is Stalled until you set spec.nodeVersion.version", target.Version)
	}
}

func (c *conversion) planNodes(plan *upgradePlan) (err error) {
	spec := &plan.Spec
	// A Plan has no limit but its concurrency.
	c.spec.MaxUnavailable = allNodes()
	if c.spec.MaxParallel, err = nodeCount("spec.concurrency", max(spec.Concurrency, 1)); err != nil {
		return err
	}
	if spec.Concurrency < 1 {
		c.pause("spec.concurrency lets no node start")
	} else if spec.Concurrency > 1 {
		c.warn("one failed node halts the rollout, where the controller goes on while it has room; raise spec.maxFailed to allow more")
	}
	if spec.NodeSelector == nil {
		c.pause("without spec.nodeSelector a Plan selects no node, and a rollout all")
	}
	c.spec.NodeSelector = cmp.Or(spec.NodeSelector, &v1alpha1.Selector{})
	if selectsWindows(c.spec.NodeSelector) {
		c.pause("spec.nodeSelector selects Windows nodes, which need a HostProcess pod, and spec.nodeVersion.job is a Linux one until you change it")
	}
	if optOut := "plan.upgrade.cattle.io/" + plan.Metadata.Name; len(validation.IsQualifiedName(variable.ReplaceAllString(optOut, "x"))) == 0 {
		c.spec.NodeSelector.MatchExpressions = append(c.spec.NodeSelector.MatchExpressions,
			v1alpha1.Requirement{Key: optOut, Operator: metav1.LabelSelectorOpNotIn, Values: []v1alpha1.LabelValue{"disabled"}})
	}
	return nil
}

func selectsWindows(s *v1alpha1.Selector) bool {
	return s.MatchLabels[corev1.LabelOSStable] == "windows" || slices.ContainsFunc(s.MatchExpressions, func(r v1alpha1.Requirement) bool {
		return r.Key == corev1.LabelOSStable && r.Operator == metav1.LabelSelectorOpIn && slices.Contains(r.Values, "windows")
	})
}

func (c *conversion) planTimeouts(spec *planSpec) (err error) {
	if limit := spec.JobActiveDeadlineSecs; limit != nil && *limit >= 0 {
		if c.spec.ReadyTimeout, err = c.timeoutSeconds("spec.jobActiveDeadlineSecs", *limit); err != nil {
			return err
		}
		c.warn("spec.jobActiveDeadlineSecs became spec.readyTimeout, which counts from the end of the drain and fails the node without ending its Job")
		if c.spec.Prepare != nil {
			c.spec.Prepare.Timeout = c.spec.ReadyTimeout
		}
	}
	if spec.PostCompleteDelay == "" {
		return nil
	}
	delay, err := time.ParseDuration(spec.PostCompleteDelay)
	if err != nil || delay < 0 || delay > maxDuration {
		return fmt.Errorf("spec.postCompleteDelay: %q is not a duration such as 90s or 10m, of at most 99999h", spec.PostCompleteDelay)
	}
	c.spec.MinReady = &metav1.Duration{Duration: delay.Round(time.Millisecond)}
	c.warn("spec.postCompleteDelay became spec.minReady; the node stays claimed for that long")
	return nil
}
