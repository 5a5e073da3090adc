package slim

import (
	"cmp"
	"fmt"
	"regexp"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/version"

	"github.com/rollbook/rollbook/api/v1alpha1"
	"github.com/rollbook/rollbook/internal/event"
)

func versionSpec(v *v1alpha1.NodeVersion) *event.VersionSpec {
	if v == nil {
		return nil
	}
	onDemand := v.When == v1alpha1.WhenRebootRequired
	return &event.VersionSpec{
		Version:      v.Version,
		Verify:       event.Verify(cmp.Or(v.Verify, v1alpha1.VerifyKubelet)),
		AllowSkew:    v.AllowSkew,
		Job:          templateHash(v.Job),
		RetryAfter:   duration(v.RetryAfter, 5*time.Minute),
		MaxAttempts:  int(cmp.Or(v.MaxAttempts, 3)),
		OnDemand:     onDemand,
		SkipNewNodes: v.NewNodes == v1alpha1.NewNodesSkip && !onDemand,
	}
}

func versionWrittenAt(rollout metav1.Object) event.Time {
	_, inSpec := lastWrite(rollout, "spec", "nodeVersion", "version")
	_, annotated := lastWrite(rollout, "metadata", "annotations", v1alpha1.UpgradeTo)
	return max(inSpec, annotated)
}

func rebootRequest(n *corev1.Node) event.RebootRequest {
	switch asked := normalize(n.Annotations[v1alpha1.RebootRequired]); {
	case asked == string(event.RebootStale):
		return event.RebootStale
	case asked != "" && asked == normalize(n.Status.NodeInfo.BootID):
		return event.RebootRequired
	}
	return ""
}

// safeVersion allows only characters that are harmless in the scripts and image names that a version is put into.
var safeVersion = regexp.MustCompile(`^[A-Za-z0-9][-A-Za-z0-9._+:/~]{0,127}$`)

// resolveVersion sets spec.Version from the spec or the annotation. If it cannot, it sets spec.Problem.
func resolveVersion(spec *event.VersionSpec, annotated string) {
	given, annotated := strings.TrimSpace(spec.Version), strings.TrimSpace(annotated)
	spec.Version = cmp.Or(given, annotated)
	_, unparsed := version.ParseSemantic(spec.Version)
	same := given == annotated || unparsed == nil && strings.TrimPrefix(given, "v") == strings.TrimPrefix(annotated, "v")
	switch {
	case spec.OnDemand && spec.Version != "":
		spec.Problem = fmt.Sprintf("when: RebootRequired takes no version, and the annotation %s gives one", v1alpha1.UpgradeTo)
	case spec.OnDemand:
	case spec.Version == "":
		spec.Problem = "no version is given"
	case given != "" && annotated != "" && !same:
		spec.Problem = fmt.Sprintf("nodeVersion.version is %q and the annotation %s is %q", given, v1alpha1.UpgradeTo, annotated)
	case spec.Verify == event.ByKubelet && unparsed != nil:
		spec.Problem = fmt.Sprintf("%q does not parse as a Kubernetes version such as v1.34.3", spec.Version)
	case !safeVersion.MatchString(spec.Version):
		spec.Problem = fmt.Sprintf("%q is no version: use up to 128 letters, digits and . _ - + : / ~", spec.Version)
	}
	if spec.Problem != "" {
		spec.Version, spec.Problem = "", Text(spec.Problem)
	}
}

func agent(annotations map[string]string) event.Agent {
	a := event.Agent{To: Text(annotations[v1alpha1.UpgradeTo]), Release: Text(annotations[v1alpha1.UpgradeRelease])}
	if status, present := annotations[v1alpha1.UpgradeStatus]; present {
		if a.Status = event.AgentStatus(normalize(status)); a.Status != event.AgentDone && a.Status != event.AgentFailed {
			a.Status = event.AgentInProgress
		}
	}
	return a
}
