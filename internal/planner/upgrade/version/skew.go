package version

import (
	"cmp"
	"regexp"
	"strings"

	semver "k8s.io/apimachinery/pkg/util/version"

	"github.com/rollbook/rollbook/internal/event"
	"github.com/rollbook/rollbook/internal/planner/node"
	"github.com/rollbook/rollbook/internal/state"
)

// matches reports whether an installed version is the wanted one. A suffix counts
// only if the wanted version has one, or if it marks a build from before the release.
func matches(installed, wanted string) bool {
	installed = strings.TrimSpace(installed)
	if installed == wanted {
		return true
	}
	have, want, ok := parseBoth(installed, wanted)
	return ok && withoutSuffix(have).EqualTo(withoutSuffix(want)) &&
		(want.PreRelease() == "" && !isPreview(have) || want.PreRelease() == have.PreRelease()) &&
		(want.BuildMetadata() == "" || want.BuildMetadata() == have.BuildMetadata())
}

func parseBoth(installed, wanted string) (have, want *semver.Version, ok bool) {
	have, haveErr := semver.ParseSemantic(installed)
	want, wantErr := semver.ParseSemantic(wanted)
	return have, want, haveErr == nil && wantErr == nil
}

var previewSuffix = regexp.MustCompile(`^(alpha|beta|rc)([^a-z]|$)`)

// isPreview tells v1.34.3-rc.1 from v1.34.3-eks-113cf36. Semantic versioning calls both of them pre-releases.
func isPreview(v *semver.Version) bool { return previewSuffix.MatchString(v.PreRelease()) }

// withoutSuffix drops the part in which distributions put their names.
func withoutSuffix(v *semver.Version) *semver.Version {
	return semver.MajorMinor(v.Major(), v.Minor()).WithPatch(v.Patch())
}

func (m *Method) checksSkew() bool { return m.spec.Verify == event.ByKubelet && !m.spec.AllowSkew }

// unsupportedSkew returns why Kubernetes does not support taking the node to the target in one step.
func (m *Method) unsupportedSkew(n *event.Node) event.Reason {
	have, want, ok := parseBoth(n.Version, m.spec.Version)
	if !ok || !m.checksSkew() {
		return event.NoReason
	}
	why := event.Reason{Object: n.Ref, Via: m.spec.Version, Detail: n.Version}
	earlierPreview := isPreview(want) && withoutSuffix(want).EqualTo(withoutSuffix(have)) && (!isPreview(have) || want.LessThan(have))
	switch {
	case withoutSuffix(want).LessThan(withoutSuffix(have)) || earlierPreview:
		why.Code = event.Downgrade
	case want.Major() != have.Major() || want.Minor() > have.Minor()+1:
		why.Code = event.SkippedMinor
	default:
		return event.NoReason
	}
	return why
}

// aheadOfServer refuses a kubelet of a later minor version than a hosted control plane's.
func (m *Method) aheadOfServer(s *state.State) event.Reason {
	hosted := s.HostedVersion()
	server, serverErr := semver.ParseGeneric(hosted)
	want, wantErr := semver.ParseSemantic(m.spec.Version)
	if !m.checksSkew() || serverErr != nil || wantErr != nil ||
		!semver.MajorMinor(server.Major(), server.Minor()).LessThan(semver.MajorMinor(want.Major(), want.Minor())) {
		return event.NoReason
	}
	return event.Reason{Code: event.AheadOfServer, Via: m.spec.Version, Detail: hosted}
}

// PendingControlPlane names a control-plane node that is not done. It prefers one that never will be, since that needs a person.
func (m *Method) PendingControlPlane(s *state.State) event.Reason {
	pending := event.NoReason
	if m.spec.Version == "" {
		return pending
	}
	for n := range s.ControlPlane() {
		switch row := s.Progress.Get(m.rollout.Name, n.Name); {
		case row == nil && m.passesKubeletOf(n):
			return event.Reason{Code: event.ControlPlaneBehind, Cause: event.NotSelected, Object: n.Ref}
		case row == nil || row.Phase == event.Current || row.Phase == event.Deferred && m.isOnTarget(n):
		case row.Phase == event.Deferred:
			return event.Reason{Code: event.ControlPlaneBehind, Cause: row.Reason.Code, Object: n.Ref}
		default:
			pending = cmp.Or(pending, event.ControlPlaneFirst.About(n.Ref))
		}
	}
	return pending
}

// passesKubeletOf reports whether the rollout takes kubelets to a later version than the node has.
// If a version does not parse, it assumes so.
func (m *Method) passesKubeletOf(n *event.Node) bool {
	have, want, ok := parseBoth(n.Version, m.spec.Version)
	return m.spec.Verify == event.ByKubelet && (!ok || withoutSuffix(have).LessThan(withoutSuffix(want)))
}

// overtakesControlPlane names a control-plane node that a claimed worker would pass, because the target has
// changed since it was claimed. A failed worker needs no such check: its repair goes through admission again.
func (m *Method) overtakesControlPlane(v *node.View) event.Reason {
	if step := lastStep(v); v.Node.ControlPlane || v.Holder == nil || v.Holder.State == event.StateFailed || step != nil && step.Version == m.spec.Version {
		return event.NoReason
	}
	for n := range v.WatchControlPlane() {
		if selected := m.rollout.Spec.NodeSelector.Matches(n.Labels); selected && !m.isOnTarget(n) || !selected && m.passesKubeletOf(n) {
			return event.ControlPlaneFirst.About(n.Ref)
		}
	}
	return event.NoReason
}
