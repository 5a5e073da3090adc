package impact

import (
	"strings"

	"github.com/rollbook/rollbook/internal/event"
)

// The kinds of workload that have rules of their own.
const (
	kindPod         = "Pod"
	kindDeployment  = "Deployment"
	kindStatefulSet = "StatefulSet"
)

// object names a workload or a blocker.
type object struct{ kind, namespace, name string }

// ownerOf returns the top owner that the pod's own metadata shows, or else the pod itself.
func ownerOf(p *event.Pod) object {
	kind, name := p.Owner.Split()
	switch {
	case p.Controller == "" || p.Mirror:
		kind, name = kindPod, p.Name
	case p.Owner == "":
		kind, name = ownerFromName(p)
	}
	// The first label alone is often put on other pods, to make them a gang.
	set, _ := p.Labels.Lookup("jobset.sigs.k8s.io/jobset-name")
	if _, replicated := p.Labels.Lookup("jobset.sigs.k8s.io/replicatedjob-name"); kind == "Job" && set != "" && replicated {
		kind, name = "JobSet", set
	}
	return object{kind, p.Namespace, name}
}

// ownerFromName is for a fact that has only the kind of the pod's controller, as all of the first release's do.
// Controllers name a pod after themselves, with a suffix.
func ownerFromName(p *event.Pod) (kind, name string) {
	if job, found := p.Labels.Lookup("job-name"); found && p.Controller == "Job" {
		return p.Controller, job
	}
	name = p.Name
	if at := strings.LastIndexByte(name, '-'); at > 0 {
		name = name[:at]
	}
	if hash, found := p.Labels.Lookup("pod-template-hash"); found && p.Controller == "ReplicaSet" {
		// A name that would be too long has lost the end of the hash, and the dash after it.
		return kindDeployment, strings.TrimSuffix(name, "-"+hash)
	}
	return p.Controller, name
}
