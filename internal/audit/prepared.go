package audit

import (
	"slices"

	"github.com/rollbook/rollbook/internal/event"
)

// preparedTracker checks Prepared. It goes by the pull pods and Jobs that were seen to succeed, and not by the stage that rollbook noted.
type preparedTracker struct {
	*recorder
	nodes map[rolloutNode]*preparation
	// commands are the batch's commands that create a pull pod or a Job. The status that names their target can come after them.
	commands []*event.Command
}

// preparation is what a rollout has done to prepare a node, since the node was last Current.
type preparation struct {
	// ordered has, by the name of each pull pod and Job, what its success would show.
	ordered map[string][]preparationPart
	done    map[preparationPart]bool
	// unknown is set if part of it may be in events that the journal lacks.
	unknown bool
}

// preparationPart is one thing that has to succeed. Only the fields of one kind are set.
type preparationPart struct {
	// image is a DaemonSet's.
	image string
	// stepImages is the hash of nodeVersion.job, whose images may name the version.
	stepImages, version string
	// job is the hash of prepare.job, and target the digest of the target that it runs for.
	job, target string
}

func newPreparedTracker(rec *recorder) *preparedTracker {
	return &preparedTracker{recorder: rec, nodes: map[rolloutNode]*preparation{}}
}

func (t *preparedTracker) of(key rolloutNode) *preparation {
	if t.nodes[key] == nil {
		t.nodes[key] = &preparation{ordered: map[string][]preparationPart{}, done: map[preparationPart]bool{}}
	}
	return t.nodes[key]
}

func (t *preparedTracker) follow(body event.Body) {
	switch b := body.(type) {
	case *event.Command:
		if beginsPreparation(b) {
			t.commands = append(t.commands, b)
		}
	case *event.Pod:
		if b.IsPullPod() && b.Pull == event.PullDone {
			t.markDone(b.Node, b.Name)
		}
	case *event.Job:
		if b.Succeeded {
			t.markDone(b.Node.Name, b.Name)
		}
	case *event.Progress:
		if key := (rolloutNode{b.Rollout, b.Node}); b.Phase == event.Current {
			delete(t.nodes, key)
		} else if t.restoring && b.Preparation != nil {
			t.of(key).unknown = true
		}
	case *event.NodeLeft:
		delete(t.nodes, rolloutNode{b.Rollout, b.Node})
	case *event.JournalGap:
		for _, p := range t.nodes {
			p.unknown = true
		}
	}
}

func beginsPreparation(c *event.Command) bool {
	return c.Action == event.CreatePullPod || c.Action == event.CreateJob && c.Prepares
}

func (t *preparedTracker) partsOf(c *event.Command) []preparationPart {
	switch {
	case c.Action == event.CreateJob:
		return []preparationPart{{job: c.Job.Template, target: t.rollout(c.Rollout).status.Digest}}
	case c.Pull.DaemonSet.Name == "":
		return []preparationPart{{stepImages: c.Pull.Template, version: c.Pull.Version}}
	}
	var parts []preparationPart
	for _, image := range t.images[c.Pull.Template] {
		parts = append(parts, preparationPart{image: image})
	}
	return parts
}

func (t *preparedTracker) markDone(node, name string) {
	for rollout := range t.rollouts {
		if p := t.nodes[rolloutNode{rollout, node}]; p != nil {
			for _, part := range p.ordered[name] {
				p.done[part] = true
			}
		}
	}
}

func (t *preparedTracker) settle() {
	for _, c := range t.commands {
		t.of(rolloutNode{c.Rollout, c.Node.Name}).ordered[c.Object.Name] = t.partsOf(c)
	}
	t.commands = t.commands[:0]
}

func (t *preparedTracker) checkStart(s start) {
	if s.rules < event.WorkloadRules || s.rollout.Spec.Prepare == nil || s.repair || s.drainScope().isDrained(s.node) {
		return
	}
	if p := t.of(s.key()); !p.unknown {
		missing := p.missing(s.rollout, s.node)
		s.check(Prepared, when(missing != "", "the node was started before "+missing))
	}
}

// missing says what has yet to succeed. A DaemonSet that has no outdated pod on the node needs no new image there.
func (p *preparation) missing(r *rollout, n *node) string {
	spec := r.Spec.Prepare
	if v := r.Spec.Version; spec.Images && v != nil && v.Job != "" {
		if version := (versionTarget{r}).name(); !p.done[preparationPart{stepImages: v.Job, version: version}] {
			return "it had pulled the images of the Job for " + version
		}
	}
	for _, set := range r.selectedSets() {
		if !spec.Images || !set.Placement.FitsWhenUp(n.Node) || !r.hasOutdatedPod(n, &set) {
			continue
		}
		if at := slices.IndexFunc(set.Images, func(image string) bool { return !p.done[preparationPart{image: image}] }); at >= 0 {
			return "it had pulled " + set.Images[at]
		}
	}
	return when(spec.Job != "" && !p.done[preparationPart{job: spec.Job, target: r.status.Digest}], "its prepare.job had succeeded for this target")
}

func (r *rollout) hasOutdatedPod(n *node, set *selectedSet) bool {
	return n.has(func(p *pod) bool {
		return p.DaemonSet == set.UID && !p.Finished && !p.Terminating && r.outdated(set, p)
	})
}
