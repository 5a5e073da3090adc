package model

import (
	"slices"
	"strconv"

	"github.com/rollbook/rollbook/internal/event"
)

// The controllers of a Workload. A ReplicaSet is a Deployment's. Only the first two replace a pod that is gone.
const (
	ReplicaSet  = "ReplicaSet"
	StatefulSet = "StatefulSet"
	Job         = "Job"
	Bare        = ""
)

// Apps is the namespace of every workload.
const Apps = "apps"

// GangLabel is the label that the pods of one job share.
const GangLabel = "job"

// Workload is pods that a drain has to deal with.
type Workload struct {
	App        string
	Controller string
	Replicas   int
	// Node pins the pods, which then bypass the scheduler and ignore a cordon.
	Node         string
	EmptyDir     bool
	Resource     string
	RuntimeClass string
	ClaimDriver  string
	Volume       Volume
	// Image may be one of those that fail, and TooLarge has every kubelet refuse the pods.
	Image    string
	TooLarge bool
	// ExitsCleanly pods exit with 0 when they are told to stop.
	ExitsCleanly bool
	// IgnoresCordon has the pods tolerate a cordon.
	IgnoresCordon bool
	// MilliCPU is what each pod requests.
	MilliCPU int32
	// Slow pods take up to minutes to become Ready. Those with CrashesIfUpgraded never do on a node that has been upgraded.
	Slow, CrashesIfUpgraded bool
	Critical                bool
	// Gang is the value of the pods' GangLabel, and Annotation is one of theirs, as key=value.
	Gang, Annotation string
	// A Helper pod goes by itself once its node is cordoned and has no pod with UsesHelper, as a mount pod does.
	Helper, UsesHelper bool

	// made counts the pods, and deploy the redeploys.
	made, deploy int
}

// AddWorkload adds a workload.
func (c *Cluster) AddWorkload(w Workload) *Workload {
	c.Workloads = append(c.Workloads, &w)
	c.Resync()
	return &w
}

// DeleteWorkload deletes a workload and its pods.
func (c *Cluster) DeleteWorkload(w *Workload) {
	c.Workloads = without(c.Workloads, w)
	for _, p := range c.Pods {
		if p.Workload == w {
			c.Terminate(p)
		}
	}
}

// Finish lets a pod run to its end.
func (c *Cluster) Finish(p *Pod) {
	if !p.bound() {
		c.RemovePod(p)
	} else if !p.Finished {
		c.EditPod(p, p.stop)
	}
}

// Redeploy has a workload replace its pods, one at a time.
func (c *Cluster) Redeploy(w *Workload) {
	w.deploy++
	c.Resync()
}

func (c *Cluster) reconcileWorkloads() {
	for _, w := range c.Workloads {
		if w.Node != "" && c.Node(w.Node) == nil {
			continue
		}
		live := Where(c.Pods, func(p *Pod) bool { return p.Workload == w && !p.Terminating && !p.Finished })
		switch w.Controller {
		case ReplicaSet:
			c.reconcileDeployment(w, live)
		case StatefulSet:
			c.reconcileStatefulSet(w, live)
		default:
			for w.made < w.Replicas {
				c.createReplica(w, w.App+"-"+c.nextSerial())
			}
		}
		if w.Helper {
			c.removeIdleHelpers(live)
		}
	}
}

// reconcileDeployment leaves a pod that has ended where it is. During a redeploy it has one pod more than its replicas.
func (c *Cluster) reconcileDeployment(w *Workload, live []*Pod) {
	old, wanted := Where(live, (*Pod).awaitsRedeploy), w.Replicas
	if len(old) > 0 {
		wanted++
	}
	for range wanted - len(live) {
		c.createReplica(w, w.App+"-"+c.nextSerial())
	}
	switch {
	case len(live) > wanted:
		c.Terminate(live[len(live)-1])
	case len(old) > 0 && len(live) == wanted && !slices.ContainsFunc(live, func(p *Pod) bool { return !p.Ready && !p.awaitsRedeploy() }):
		c.EdgeCaseCounts[replicaRedeployed]++
		c.Terminate(old[0])
	}
}

// reconcileStatefulSet deletes a pod that has ended, because it needs its name.
func (c *Cluster) reconcileStatefulSet(w *Workload, live []*Pod) {
	var names []string
	for i := range w.Replicas {
		names = append(names, w.App+"-"+strconv.Itoa(i))
		if p := c.Pod(Apps, names[i]); p == nil {
			c.createReplica(w, names[i])
		} else if p.Finished {
			c.Terminate(p)
		}
	}
	for _, p := range Where(live, func(p *Pod) bool { return !slices.Contains(names, p.Name) }) {
		c.Terminate(p)
	}
	if old := Where(live, (*Pod).awaitsRedeploy); len(old) > 0 && len(Where(live, func(p *Pod) bool { return p.Ready })) == w.Replicas {
		c.EdgeCaseCounts[replicaRedeployed]++
		c.Terminate(old[0])
	}
}

func (p *Pod) awaitsRedeploy() bool { return p.deploy != p.Workload.deploy }

func (c *Cluster) removeIdleHelpers(helpers []*Pod) {
	for _, helper := range helpers {
		n := c.Node(helper.Node)
		inUse := slices.ContainsFunc(c.PodsOn(helper.Node), func(p *Pod) bool { return p.Workload != nil && p.Workload.UsesHelper && !p.Finished })
		if n != nil && n.Marks.Cordoned && !inUse {
			c.EdgeCaseCounts[helperLeft]++
			c.Terminate(helper)
		}
	}
}

func (c *Cluster) createReplica(w *Workload, name string) {
	w.made++
	p := &Pod{App: w.App, Workload: w, deploy: w.deploy, Pod: event.Pod{
		Ref: c.newRef(Apps, name), Node: w.Node, IgnoresCordon: w.Node != "" || w.IgnoresCordon,
		Controller: w.Controller, EmptyDir: w.EmptyDir, RuntimeClass: w.RuntimeClass, Critical: w.Critical, Compute: event.Compute{MilliCPU: w.MilliCPU},
	}}
	if kind := w.Controller; kind != Bare {
		if kind == ReplicaSet {
			kind = "Deployment"
		}
		p.Owner, p.Created = event.OwnerOf(kind, w.App), c.createdNow()
	}
	if w.Gang != "" {
		p.Labels = label(GangLabel, w.Gang)
	}
	if w.Annotation != "" {
		p.Annotations = []string{w.Annotation}
	}
	if w.Resource != "" {
		p.Resources = []string{w.Resource}
	}
	if w.Volume != "" {
		p.PVCs = []string{"data-" + name}
	}
	if w.Volume == Attached {
		p.volume = VolumeName(p.PVCs[0])
	}
	if w.ClaimDriver != "" {
		p.ResourceClaims = []string{"claim-" + string(p.UID)}
		c.putObject(&event.ResourceClaim{Ref: c.newRef(Apps, p.ResourceClaims[0]), Drivers: []string{w.ClaimDriver}})
	}
	c.addPod(p)
}
