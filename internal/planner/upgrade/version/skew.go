package version

import (
	"regexp"
	"strings"

	semver "k8s.io/apimachinery/pkg/util/version"

	"github.com/rollbook/rollbook/internal/event"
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
