package compat

import (
	"cmp"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
)

type planContainer struct {
	Image           string                  `json:"image"`
	Command         []string                `json:"command"`
	Args            []string                `json:"args"`
	Envs            []corev1.EnvVar         `json:"envs"`
	EnvFrom         []corev1.EnvFromSource  `json:"envFrom"`
	SecurityContext *corev1.SecurityContext `json:"securityContext"`
	Volumes         []struct {
		Name        string `json:"name"`
		Source      string `json:"source"`
		Destination string `json:"destination"`
	} `json:"volumes"`
}

// imageName returns the image's name without its registry and folders, and whether a tag or a digest follows it. A variable in it is a $.
func (p *planContainer) imageName() (name string, tagged bool) {
	// A colon before the last slash is a registry's port.
	name = path.Base(maskVariables(p.Image))
	if end := strings.IndexAny(name, ":@"); end >= 0 {
		return name[:end], true
	}
	return name, false
}

// imageNameHasVariable reports whether a variable hides which image this is, or whether it has a tag.
func (p *planContainer) imageNameHasVariable() bool {
	name, _ := p.imageName()
	return strings.Contains(name, "$")
}

// upgradesKubernetes reports whether the image is one of those that upgrade Kubernetes itself.
func (p *planContainer) upgradesKubernetes() bool {
	name, _ := p.imageName()
	return name == "k3s-upgrade" || name == "rke2-upgrade"
}

// waitsForPlan reports whether the container is k3s's or RKE2's wait for another Plan, which would never end once that Plan is deleted.
func (p *planContainer) waitsForPlan() bool {
	return p.upgradesKubernetes() && len(p.Args) > 0 && p.Args[0] == "prepare"
}

// planQuery matches kubectl get plan, and the group of the Plan and of its Jobs' labels.
var planQuery = regexp.MustCompile(`\bget\s+plans?\b|upgrade\.cattle\.io`)

// readsPlans reports whether the container's own script looks at Plans, which is how it would wait for one.
func (p *planContainer) readsPlans() bool {
	return p != nil && planQuery.MatchString(p.script())
}

func (p *planContainer) script() string { return strings.Join(slices.Concat(p.Command, p.Args), " ") }

type planSecret struct {
	Name          string `json:"name"`
	Path          string `json:"path"`
	IgnoreUpdates bool   `json:"ignoreUpdates"`
	DefaultMode   *int32 `json:"defaultMode"`
}

// planJob returns a pod with the mounts and variables that system-upgrade-controller gives a Plan's scripts.
func (c *conversion) planJob(plan *upgradePlan) *corev1.PodTemplateSpec {
	spec := &plan.Spec
	pod := corev1.PodSpec{
		HostIPC: true, HostPID: true, HostNetwork: true, DNSPolicy: corev1.DNSClusterFirstWithHostNet,
		ServiceAccountName: spec.ServiceAccountName, PriorityClassName: spec.PriorityClassName, ImagePullSecrets: spec.ImagePullSecrets,
		Volumes: []corev1.Volume{
			{Name: "host-root", VolumeSource: corev1.VolumeSource{HostPath: &corev1.HostPathVolumeSource{Path: "/", Type: new(corev1.HostPathDirectory)}}},
			{Name: "pod-info", VolumeSource: corev1.VolumeSource{DownwardAPI: &corev1.DownwardAPIVolumeSource{Items: []corev1.DownwardAPIVolumeFile{
				{Path: "labels", FieldRef: &corev1.ObjectFieldSelector{FieldPath: "metadata.labels"}},
				{Path: "annotations", FieldRef: &corev1.ObjectFieldSelector{FieldPath: "metadata.annotations"}},
			}}}},
		},
	}
	mounts := []corev1.VolumeMount{{Name: "host-root", MountPath: "/host"}, {Name: "pod-info", MountPath: "/run/system-upgrade/pod", ReadOnly: true}}
	for i, secret := range spec.Secrets {
		// A Secret's name is not always a valid name for a volume.
		name, at := "secret-"+strconv.Itoa(i), cmp.Or(secret.Path, secret.Name)
		if !path.IsAbs(at) {
			at = path.Join("/run/system-upgrade/secrets", at)
		}
		source := &corev1.SecretVolumeSource{SecretName: secret.Name, DefaultMode: secret.DefaultMode}
		if secret.IgnoreUpdates {
			source.Optional = new(true)
		} else {
			c.warn("a change to Secret %s starts nothing; give the rollout a new version for that", secret.Name)
		}
		pod.Volumes = append(pod.Volumes, corev1.Volume{Name: name, VolumeSource: corev1.VolumeSource{Secret: source}})
		mounts = append(mounts, corev1.VolumeMount{Name: name, MountPath: at, ReadOnly: true})
	}
	// The upgrade comes first, because the controller takes the source of a volume that both name from there.
	upgrade := spec.Upgrade.container("upgrade", plan.Metadata.Name, &pod, mounts)
	upgrade.SecurityContext = cmp.Or(upgrade.SecurityContext, &corev1.SecurityContext{Privileged: new(true)})
	prepare := c.planPrepare(plan, &pod, mounts)
	// The script would run on a node that is drained already, and wait there for a Plan that is gone.
	if spec.Prepare.readsPlans() {
		c.pause("the script of spec.prepare reads Plans, and may wait forever once they are deleted")
	}
	if spec.Upgrade.readsPlans() {
		c.pause("the script of spec.upgrade reads Plans, and may wait forever once they are deleted")
	}
	pod.Containers = []corev1.Container{upgrade}
	c.warnAboutJob(spec, slices.Concat(prepare, pod.Containers))
	return &corev1.PodTemplateSpec{Spec: pod}
}

// container converts p, and adds the volumes that it needs to the pod.
func (p *planContainer) container(name, plan string, pod *corev1.PodSpec, mounts []corev1.VolumeMount) corev1.Container {
	from := func(field string) *corev1.EnvVarSource {
		return &corev1.EnvVarSource{FieldRef: &corev1.ObjectFieldSelector{FieldPath: field}}
	}
	container := corev1.Container{
		Name: name, Image: p.Image, Command: p.Command, Args: p.Args, EnvFrom: p.EnvFrom, SecurityContext: p.SecurityContext,
		ImagePullPolicy: corev1.PullIfNotPresent, VolumeMounts: slices.Clone(mounts),
		Env: append([]corev1.EnvVar{
			{Name: "SYSTEM_UPGRADE_NODE_NAME", Value: "$(ROLLBOOK_NODE)"},
			{Name: "SYSTEM_UPGRADE_PLAN_NAME", Value: plan},
			{Name: "SYSTEM_UPGRADE_PLAN_LATEST_VERSION", Value: "$(ROLLBOOK_VERSION)"},
			{Name: "SYSTEM_UPGRADE_POD_NAME", ValueFrom: from("metadata.name")},
			{Name: "SYSTEM_UPGRADE_POD_UID", ValueFrom: from("metadata.uid")},
		}, p.Envs...),
	}
	if _, tagged := p.imageName(); !tagged {
		container.Image += ":$(ROLLBOOK_VERSION)"
	}
	for _, v := range p.Volumes {
		container.VolumeMounts = append(container.VolumeMounts, corev1.VolumeMount{Name: v.Name, MountPath: v.Destination})
		if !slices.ContainsFunc(pod.Volumes, func(known corev1.Volume) bool { return known.Name == v.Name }) {
			pod.Volumes = append(pod.Volumes, corev1.Volume{Name: v.Name, VolumeSource: corev1.VolumeSource{HostPath: &corev1.HostPathVolumeSource{Path: v.Source}}})
		}
	}
	return container
}

func (c *conversion) warnAboutJob(spec *planSpec, containers []corev1.Container) {
	var needs []string
	if spec.ServiceAccountName != "" {
		needs = append(needs, "ServiceAccount "+spec.ServiceAccountName)
	}
	for _, secret := range spec.Secrets {
		needs = append(needs, "Secret "+secret.Name)
	}
	for _, secret := range spec.ImagePullSecrets {
		needs = append(needs, "Secret "+secret.Name)
	}
	if slices.ContainsFunc(containers, func(container corev1.Container) bool {
		return len(container.EnvFrom) > 0 || slices.ContainsFunc(container.Env, func(v corev1.EnvVar) bool {
			return v.ValueFrom != nil && (v.ValueFrom.SecretKeyRef != nil || v.ValueFrom.ConfigMapKeyRef != nil)
		})
	}) {
		needs = append(needs, "what the environment refers to")
	}
	if len(needs) > 0 {
		c.warn("the Job runs in rollbook's own namespace, which must have %s", strings.Join(needs, ", "))
	}
	if len(spec.Tolerations) > 0 {
		c.warn("spec.tolerations was left out; the Job tolerates every taint")
	}
	if !spec.Upgrade.upgradesKubernetes() {
		c.warn("the Job has neither the Plan's labels and annotations nor SYSTEM_UPGRADE_PLAN_LATEST_HASH, and SYSTEM_UPGRADE_PLAN_LATEST_VERSION keeps any + in the version")
	}
}
