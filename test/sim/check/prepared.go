package check

import (
	"slices"

	"github.com/rollbook/rollbook/internal/event"
	"github.com/rollbook/rollbook/test/sim/model"
)

// preparations is what has really been done on the nodes. Neither a lost journal nor a restore of etcd undoes it.
type preparations struct {
	pulled map[pulledImage]bool
	// jobs are the prepare Jobs that rollbook has asked for, by name.
	jobs      map[string]prepareJob
	succeeded map[prepareJob]bool
}

// pulledImage is an image that a pull pod has brought to a node. The model's DaemonSets use the same names for their images, each in its own namespace.
type pulledImage struct{ node, namespace, image string }

// prepareJob is what a prepare Job is for.
type prepareJob struct {
	rolloutNode
	target, template string
}

func (c *Checker) notePull(pod *event.Pod) {
	if image, pulls := pod.Labels.Lookup(model.PullLabel); pulls && pod.Pull == event.PullDone {
		c.preparations.pulled[pulledImage{pod.Node, pod.Namespace, image}] = true
	}
}

func (c *Checker) notePrepareJob(job *event.Job) {
	if job.Prepares && job.Succeeded {
		c.preparations.succeeded[c.preparations.jobs[job.Name]] = true
	}
}

// preparationBegins follows a command that creates a pull pod or a Job.
func (c *Checker) preparationBegins(command *event.Command, node *event.Node) {
	r := c.observed.rollouts.get(command.Holder)
	if r == nil || command.Action == event.CreateJob && !command.Prepares {
		return
	}
	key, run := rolloutNode{r.UID, node.UID}, c.runState(r.UID)
	if command.Prepares {
		c.preparations.jobs[command.Object.Name] = prepareJob{key, run.digest, command.Job.Template}
	}
	if why := run.abortProblem(); why != "" {
		c.Failf(Permitted, "%s prepares %s, though %s", r.Name, node.Name, why)
	}
	if aside := c.patience.setAside[key]; aside != nil && aside.isForPreparation() {
		c.Failf(Patience, "%s prepares %s again, though nothing has changed since %s", r.Name, node.Name, aside.why.Code)
	}
}

// prepareJobIsPermitted checks the command that lets a prepare Job run. r may be nil.
func (c *Checker) prepareJobIsPermitted(r *event.Rollout, node *event.Node) {
	if r == nil || r.Spec.Paused || c.runState(r.UID).abortProblem() != "" || !isOpen(r.Spec.Windows, c.wall) {
		c.Failf(Permitted, "a prepare Job is to run on %s, though its rollout is gone, paused, aborted or outside its windows", node.Name)
	}
	if b := c.freezeOver(node); b != nil {
		c.Failf(Budget, "a prepare Job is to run on %s in a change freeze of %s", node.Name, b.Name)
	}
}

func (c *Checker) startIsPrepared(s nodeStart) {
	r, spec := s.rollout, s.rollout.Spec.Prepare
	drained := drains(r.Spec.Mode) && s.node.Marks.Cordoned && !slices.ContainsFunc(c.observed.podsOn(s.node.Name), func(p *event.Pod) bool { return c.mustLeave(r, p) })
	if spec == nil || s.repairs() || drained {
		return
	}
	if spec.Job != "" {
		c.Exercised[ranJobFirst] = true
		if !c.preparations.succeeded[prepareJob{s.key(), c.runState(r.UID).digest, spec.Job}] {
			c.Failf(Prepared, "%s starts %s, where no prepare Job has succeeded for this target", r.Name, s.node.Name)
		}
	}
	if !spec.Images {
		return
	}
	for _, needed := range c.imagesNeeded(r, s.node) {
		c.Exercised[pulledFirst] = true
		if !c.preparations.pulled[needed] {
			c.Failf(Prepared, "%s starts %s, which has not pulled the image %s in %q", r.Name, s.node.Name, needed.image, needed.namespace)
		}
	}
}

// imagesNeeded returns the images of the step's Job, or of the DaemonSets whose pod on the node is to be replaced.
func (c *Checker) imagesNeeded(r *event.Rollout, n *event.Node) (needed []pulledImage) {
	if v := r.Spec.Version; v != nil && v.Job != "" {
		return []pulledImage{{n.Name, c.self.Namespace, model.JobImage(v.Job, c.targetVersion(r))}}
	}
	for _, pod := range c.observed.podsOn(n.Name) {
		if ds := c.observed.daemonSets.get(pod.DaemonSet); groupOf(r, ds) >= 0 && c.isOutdated(pod, ds) && shouldHavePod(ds, n) {
			needed = append(needed, pulledImage{n.Name, ds.Namespace, ds.Images[0]})
		}
	}
	return needed
}

func (c *Checker) noPullPodIsLeft() {
	for _, pod := range c.actual.pods {
		if pod.IsPullPod() {
			c.Failf(Progress, "the pull pod %s is left on %s", pod, pod.Node)
		}
	}
}
