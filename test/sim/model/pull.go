package model

import (
	"time"

	"github.com/rollbook/rollbook/internal/event"
	"github.com/rollbook/rollbook/internal/guard"
)

// PullLabel tells which image a pull pod is for.
const PullLabel = "pulls"

// JobImage returns the image of a version step's Job.
func JobImage(template, version string) string { return template + ":" + version }

// CreatePullPod creates a pod that is bound to the node by name, and has the image that the request asks for.
// No garbage collector deletes it with its rollout, so that rollbook has to.
func (c *Cluster) CreatePullPod(ref event.Ref, rollout *event.Rollout, node string, request event.PullRequest) error {
	template, image := rollout.Spec.JobTemplate(event.JobRequest{}), JobImage(request.Template, request.Version)
	if request.DaemonSet.Name != "" {
		d := named(c.DaemonSets, request.DaemonSet.Namespace, request.DaemonSet.Name)
		if d == nil {
			return guard.ErrTemplateChanged
		}
		template, image = d.Template.Digest, d.Spec.Image
	}
	switch {
	case template != request.Template:
		return guard.ErrTemplateChanged
	case c.Pod(ref.Namespace, ref.Name) != nil:
		return c.conflict()
	}
	c.addPod(&Pod{App: "pull", pulls: image, Pod: event.Pod{
		Ref: c.newRef(ref.Namespace, ref.Name), Node: node, Labels: label(PullLabel, image), IgnoresCordon: true,
		Controller: event.PullPodController, Owner: event.OwnerOf(event.PullPodController, rollout.Name), Created: c.createdNow(),
	}})
	if c.Node(node) == nil {
		c.collectPods(node)
	}
	return nil
}

// nextWhilePulling is what a kubelet does with a pull pod. Its command does not exist, so the pod ends once it has the image.
func (c *Cluster) nextWhilePulling(p *Pod, node *Node) (time.Duration, func()) {
	switch problem := pullProblem(p.pulls, node.NoRegistry); {
	case node.Full && p.Pull == "":
		return time.Second, func() {
			c.EdgeCaseCounts[pullPodRejected]++
			c.Fail(p, noRoom)
		}
	case problem != "" && p.Problem != problem:
		return 5 * time.Second, func() { c.failPull(p, problem) }
	case problem != "":
		return 0, nil
	}
	takes := 5 * time.Second
	if node.SlowRegistry {
		takes = 4 * time.Minute
	}
	return takes, func() {
		if p.Pull != "" {
			c.EdgeCaseCounts[pullPodRecovered]++
		}
		c.EditPod(p, func() {
			p.stop()
			p.Pull = event.PullDone
		})
	}
}

func pullProblem(image string, noRegistry bool) string {
	switch {
	case image == InvalidImage:
		return invalidName
	case image == Unpullable || noRegistry:
		return pullBackOff
	}
	return ""
}
