package planner

import (
	"cmp"
	"regexp"
	"strings"

	"k8s.io/apimachinery/pkg/util/version"

	"github.com/rollbook/rollbook/internal/event"
	"github.com/rollbook/rollbook/internal/state"
)

// matches reports whether a version that is installed is the one that is wanted.
// A suffix counts only if the wanted one has it, or if it marks a build from before the release.
func matches(installed, wanted string) bool {
	installed = strings.TrimSpace(installed)
	if installed == wanted {
		return true
	}
	have, haveErr := version.ParseSemantic(installed)
	want, wantErr := version.ParseSemantic(wanted)
	return haveErr == nil && wantErr == nil && release(have).EqualTo(release(want)) &&
		(want.PreRelease() == "" && !early(have) || want.PreRelease() == have.PreRelease()) &&
		(want.BuildMetadata() == "" || want.BuildMetadata() == have.BuildMetadata())
}

var earlySuffix = regexp.MustCompile(`^(alpha|beta|rc)([^a-z]|$)`)

// early tells v1.34.3-rc.1 from v1.34.3-eks-113cf36, which are both pre-releases to semantic versioning.
func early(v *version.Version) bool { return earlySuffix.MatchString(v.PreRelease()) }

// release drops the suffix, in which distributions put their names.
func release(v *version.Version) *version.Version {
	return version.MajorMinor(v.Major(), v.Minor()).WithPatch(v.Patch())
}

// has reports whether a node is on the rollout's version.
func (sc *scope) has(n *event.Node) bool {
	spec := sc.Spec.Version
	if spec.Verify == event.ByKubelet {
		return spec.Version != "" && matches(n.Version, spec.Version)
	}
	return spec.Version != "" && n.Marks.Installed.Of(sc.Name) == spec.Version
}

// skew returns why Kubernetes does not support taking the node to the target in one step.
func (sc *scope) skew(n *event.Node) event.Reason {
	spec := sc.Spec.Version
	have, haveErr := version.ParseSemantic(n.Version)
	want, wantErr := version.ParseSemantic(spec.Version)
	why := event.Reason{Object: n.Ref, Via: spec.Version, Detail: n.Version}
	switch {
	case spec.Verify != event.ByKubelet || spec.AllowSkew || haveErr != nil || wantErr != nil:
		return none
	case release(want).LessThan(release(have)) || early(want) && release(want).EqualTo(release(have)) && (!early(have) || want.LessThan(have)):
		why.Code = event.Downgrade
	case want.Major() != have.Major() || want.Minor() > have.Minor()+1:
		why.Code = event.SkippedMinor
	default:
		return none
	}
	return why
}

// hostedVersion returns the API server's version if the control plane has no nodes whose kubelets would show it.
func hostedVersion(s *state.State) string {
	for range s.ControlPlane() {
		return ""
	}
	return s.Server.Version
}

// aheadOfServer returns why no kubelet may have the target: Kubernetes supports none of a later minor version than the API server's.
func (sc *scope) aheadOfServer() event.Reason {
	spec := sc.Spec.Version
	server, serverErr := version.ParseGeneric(sc.server)
	want, wantErr := version.ParseSemantic(spec.Version)
	if spec.Verify != event.ByKubelet || spec.AllowSkew || serverErr != nil || wantErr != nil ||
		!version.MajorMinor(server.Major(), server.Minor()).LessThan(version.MajorMinor(want.Major(), want.Minor())) {
		return none
	}
	return event.Reason{Code: event.AheadOfServer, Via: spec.Version, Detail: sc.server}
}

// vanguard returns the control-plane node that workers must wait for, one that
// will not be upgraded before any that will.
func (sc *scope) vanguard(s *state.State) event.Reason {
	spec, first := sc.Spec.Version, none
	if spec == nil || spec.Version == "" {
		return none
	}
	for n := range s.ControlPlane() {
		switch row := s.Progress.Get(sc.Name, n.Name); {
		case row == nil && sc.outruns(n):
			return event.Reason{Code: event.ControlPlaneBehind, Cause: event.NotSelected, Object: n.Ref}
		case row == nil || row.Phase == event.Current || row.Phase == event.Deferred && sc.has(n):
		case row.Phase == event.Deferred:
			return event.Reason{Code: event.ControlPlaneBehind, Cause: row.Reason.Code, Object: n.Ref}
		default:
			first = cmp.Or(first, about(event.ControlPlaneFirst, n.Ref))
		}
	}
	return first
}

// outruns reports whether the rollout takes kubelets past the node's. A version that does not parse is below any.
func (sc *scope) outruns(n *event.Node) bool {
	have, haveErr := version.ParseSemantic(n.Version)
	want, wantErr := version.ParseSemantic(sc.Spec.Version.Version)
	return sc.Spec.Version.Verify == event.ByKubelet && (haveErr != nil || wantErr != nil || release(have).LessThan(release(want)))
}
