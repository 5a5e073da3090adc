package control

import (
	"fmt"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"

	"github.com/rollbook/rollbook/internal/query/wording"
	"github.com/rollbook/rollbook/internal/slim"
)

// verdict is what is known about a template.
type verdict string

const (
	untried verdict = "not known to be good"
	good    verdict = "good"
	failed  verdict = "failed"
)

// template is the revisions that differ only in ignored labels, or not at all. The newest is first.
type template []*appsv1.ControllerRevision

func (t template) has(hash string) bool {
	return slices.ContainsFunc(t, func(r *appsv1.ControllerRevision) bool { return hashOf(r) == hash })
}

func (h history) verdictOn(t template) verdict {
	switch {
	case slices.ContainsFunc(h.seen.GoodRevisions, t.has):
		return good
	case slices.ContainsFunc(h.seen.FailedRevisions, t.has):
		return failed
	}
	return untried
}

// earlierWith returns the earlier template that has a revision with this hash, or nil.
func (h history) earlierWith(hash string) template {
	if at := slices.IndexFunc(h.earlier, func(t template) bool { return t.has(hash) }); at >= 0 {
		return h.earlier[at]
	}
	return nil
}

// isLive also asks the status, because Kubernetes may have deleted the revision that names the live template.
func (h history) isLive(hash string) bool {
	return h.live.has(hash) || hash == h.seen.Revision && h.seen.Generation == h.set.Generation
}

// hasLeftGood reports whether there are good revisions, and the DaemonSet has none of them. One
// that is on its way back to an older good revision has not left them.
func (h history) hasLeftGood() bool {
	return len(h.seen.GoodRevisions) > 0 && !slices.ContainsFunc(h.seen.GoodRevisions, h.isLive)
}

// destination is the revision that a DaemonSet gets back.
type destination struct {
	history
	revision *appsv1.ControllerRevision
	// warning is empty unless the user may have expected another.
	warning string
}

// lastGood picks the last good revision other than the live one, and else the previous revision unless that has failed.
func (h history) lastGood() (destination, error) {
	var deleted string
	for _, hash := range h.seen.GoodRevisions {
		if t := h.earlierWith(hash); t != nil {
			return destination{h, t[0], deleted}, nil
		}
		if !h.isLive(hash) && deleted == "" {
			deleted = fmt.Sprintf("Kubernetes has deleted the good revision %s of DaemonSet %s (see its revisionHistoryLimit; rollbook history has the images of each run)", hash, nameOf(h.set))
		}
	}
	lead := wording.If(deleted != "", deleted+"; ")
	if len(h.earlier) == 0 {
		return destination{}, fmt.Errorf("%s%w", lead, noEarlierRevision(nameOf(h.set)))
	}
	previous := h.earlier[0]
	if h.verdictOn(previous) == failed {
		return destination{}, fmt.Errorf("%sDaemonSet %s has no good revision to go back to, and the previous one has failed, so nothing was changed. %s",
			lead, nameOf(h.set), h.choices())
	}
	return destination{h, previous[0], fmt.Sprintf("%sthe rollout's status has no good revision for DaemonSet %s to go back to, so this takes the previous one", lead, nameOf(h.set))}, nil
}

func noEarlierRevision(names ...string) error {
	return fmt.Errorf("there is no earlier revision of DaemonSet %s, so nothing was changed; apply the template that you want", wording.Names(names))
}

// numbered picks the revision that kubectl rollout history lists under a number.
func (h history) numbered(number int64) (destination, error) {
	hasNumber := func(r *appsv1.ControllerRevision) bool { return r.Revision == number }
	for _, t := range h.earlier {
		if at := slices.IndexFunc(t, hasNumber); at >= 0 {
			warning := fmt.Sprintf("revision %d of DaemonSet %s has failed, and is taken because you named it", number, nameOf(h.set))
			return destination{h, t[at], wording.If(h.verdictOn(t) == failed, warning)}, nil
		}
	}
	problem := fmt.Sprintf("has no revision %d", number)
	if slices.ContainsFunc(h.live, hasNumber) {
		problem = fmt.Sprintf("has the template of revision %d already", number)
	}
	if len(h.earlier) == 0 {
		return destination{}, fmt.Errorf("DaemonSet %s %s, and %w", nameOf(h.set), problem, noEarlierRevision(nameOf(h.set)))
	}
	return destination{}, fmt.Errorf("DaemonSet %s %s, so nothing was changed. %s", nameOf(h.set), problem, h.choices())
}

// maxChoices is the live template, and the ten that Kubernetes keeps by default.
const maxChoices = 11

// choices lists the templates by their newest revisions.
func (h history) choices() string {
	var listed []string
	add := func(t template, state string) {
		listed = append(listed, fmt.Sprintf("%d (%s; %s)", t[0].Revision, wording.Names(slim.Revision(t[0]).Images), state))
	}
	if len(h.live) > 0 {
		add(h.live, "live")
	}
	for _, t := range h.earlier {
		add(t, string(h.verdictOn(t)))
	}
	if len(listed) > maxChoices {
		listed = append(listed[:maxChoices], fmt.Sprintf("and %d more", len(listed)-maxChoices))
	}
	return fmt.Sprintf("Its revisions are %s. Choose one with --to-revision", strings.Join(listed, ", "))
}

func (d destination) verdict() verdict { return d.verdictOn(d.earlierWith(hashOf(d.revision))) }

// passedOver returns the templates that the DaemonSet had after this one and before the live one, the latest first.
func (d destination) passedOver() []template {
	return d.earlier[:slices.IndexFunc(d.earlier, func(t template) bool { return t.has(hashOf(d.revision)) })]
}
