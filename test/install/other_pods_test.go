package install

import (
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// otherPod is a valid pod that differs from a pull pod in one way.
type otherPod struct {
	// refusal is a part of the policy's message.
	refusal string
	change  func(*corev1.Pod)
}

var otherMetadata = []otherPod{
	{"must begin with rollbook-pull-", func(p *corev1.Pod) { p.Name = "database-0" }},
	{"metadata.finalizers", func(p *corev1.Pod) { p.Finalizers = []string{"example.com/keep"} }},
	{"the label app", func(p *corev1.Pod) { p.Labels["app"] = "web" }},
	{"the annotation k8s.v1.cni.cncf.io/networks", func(p *corev1.Pod) { p.Annotations = map[string]string{"k8s.v1.cni.cncf.io/networks": "storage"} }},
	{"the annotation " + corev1.MirrorPodAnnotationKey, func(p *corev1.Pod) { p.Annotations = map[string]string{corev1.MirrorPodAnnotationKey: "1"} }},
	{"only owner", func(p *corev1.Pod) { p.OwnerReferences = nil }},
	{"only owner", func(p *corev1.Pod) { p.OwnerReferences[0].Controller = nil }},
	{"only owner", func(p *corev1.Pod) { p.OwnerReferences[0].BlockOwnerDeletion = new(true) }},
	{"only owner", func(p *corev1.Pod) { p.OwnerReferences[0].Kind = "DaemonSet" }},
	{"only owner", func(p *corev1.Pod) { p.OwnerReferences[0].APIVersion = "example.com/v1" }},
	{"only owner", func(p *corev1.Pod) {
		p.OwnerReferences = append(p.OwnerReferences, metav1.OwnerReference{APIVersion: "v1", Kind: "Node", Name: "node-1", UID: "2"})
	}},
}

func inSpec(refusal string, change func(*corev1.PodSpec)) otherPod {
	return otherPod{refusal, func(p *corev1.Pod) { change(&p.Spec) }}
}

var otherSpecs = []otherPod{
	inSpec("spec.volumes", func(s *corev1.PodSpec) {
		s.Volumes = []corev1.Volume{{Name: "host", VolumeSource: corev1.VolumeSource{HostPath: &corev1.HostPathVolumeSource{Path: "/"}}}}
	}),
	inSpec("spec.initContainers", func(s *corev1.PodSpec) { s.InitContainers, s.Containers = s.Containers[:1], s.Containers[1:] }),
	inSpec("spec.hostNetwork", func(s *corev1.PodSpec) { s.HostNetwork = true }),
	inSpec("spec.hostPID", func(s *corev1.PodSpec) { s.HostPID = true }),
	inSpec("spec.hostIPC", func(s *corev1.PodSpec) { s.HostIPC = true }),
	inSpec("spec.shareProcessNamespace", func(s *corev1.PodSpec) { s.ShareProcessNamespace = new(true) }),
	inSpec("spec.runtimeClassName", func(s *corev1.PodSpec) { s.RuntimeClassName = new("nvidia") }),
	inSpec("spec.subdomain", func(s *corev1.PodSpec) { s.Subdomain = "database" }),
	inSpec("spec.affinity", func(s *corev1.PodSpec) {
		s.Affinity = &corev1.Affinity{PodAntiAffinity: &corev1.PodAntiAffinity{
			RequiredDuringSchedulingIgnoredDuringExecution: []corev1.PodAffinityTerm{{TopologyKey: corev1.LabelHostname, LabelSelector: &metav1.LabelSelector{}}},
		}}
	}),
	inSpec("must have a nodeName", func(s *corev1.PodSpec) { s.NodeName = "" }),
	inSpec("no system priority", func(s *corev1.PodSpec) { s.PriorityClassName = "system-cluster-critical" }),
	inSpec("restartPolicy Never", func(s *corev1.PodSpec) { s.RestartPolicy = corev1.RestartPolicyAlways }),
	inSpec("no grace period", func(s *corev1.PodSpec) { s.TerminationGracePeriodSeconds = nil }),
	inSpec("automountServiceAccountToken", func(s *corev1.PodSpec) { s.AutomountServiceAccountToken = nil }),
	inSpec("automountServiceAccountToken", func(s *corev1.PodSpec) { s.AutomountServiceAccountToken = new(true) }),
	inSpec("os.name linux", func(s *corev1.PodSpec) { s.OS = nil }),
	inSpec("enableServiceLinks", func(s *corev1.PodSpec) { s.EnableServiceLinks = nil }),
	inSpec("securityContext of a pull pod", func(s *corev1.PodSpec) { s.SecurityContext = nil }),
	inSpec("securityContext of a pull pod", func(s *corev1.PodSpec) { s.SecurityContext.RunAsUser = new(int64(0)) }),
	inSpec("securityContext of a pull pod", func(s *corev1.PodSpec) { s.SecurityContext.SeccompProfile.Type = corev1.SeccompProfileTypeUnconfined }),
	inSpec("securityContext of a pull pod", func(s *corev1.PodSpec) {
		s.SecurityContext.Sysctls = []corev1.Sysctl{{Name: "kernel.shm_rmid_forced", Value: "1"}}
	}),
}

// inContainer changes the last container, to show that the policy looks past the first.
func inContainer(refusal string, change func(*corev1.Container)) otherPod {
	return inSpec(refusal, func(s *corev1.PodSpec) { change(&s.Containers[len(s.Containers)-1]) })
}

var (
	execProbe = &corev1.Probe{ProbeHandler: corev1.ProbeHandler{Exec: &corev1.ExecAction{Command: []string{"sh"}}}}
	execHook  = &corev1.LifecycleHandler{Exec: execProbe.Exec}
)

var otherContainers = []otherPod{
	inContainer("the command", func(c *corev1.Container) { c.Command = nil }),
	inContainer("the command", func(c *corev1.Container) { c.Command = []string{"sh"} }),
	inContainer("the command", func(c *corev1.Container) { c.Command = append(c.Command, "more") }),
	inContainer("may not set args", func(c *corev1.Container) { c.Args = []string{"more"} }),
	inContainer("may not set workingDir", func(c *corev1.Container) { c.WorkingDir = "/tmp" }),
	inContainer("may not set env", func(c *corev1.Container) { c.Env = []corev1.EnvVar{{Name: "NVIDIA_VISIBLE_DEVICES", Value: "all"}} }),
	inContainer("may not set envFrom", func(c *corev1.Container) {
		c.EnvFrom = []corev1.EnvFromSource{{SecretRef: &corev1.SecretEnvSource{LocalObjectReference: corev1.LocalObjectReference{Name: "registry"}}}}
	}),
	inContainer("may not set ports", func(c *corev1.Container) { c.Ports = []corev1.ContainerPort{{ContainerPort: 80, HostPort: 80}} }),
	inContainer("may not set startupProbe", func(c *corev1.Container) { c.StartupProbe = execProbe }),
	inContainer("may not set livenessProbe", func(c *corev1.Container) { c.LivenessProbe = execProbe }),
	inContainer("may not set readinessProbe", func(c *corev1.Container) { c.ReadinessProbe = execProbe }),
	inContainer("may not set lifecycle", func(c *corev1.Container) { c.Lifecycle = &corev1.Lifecycle{PostStart: execHook} }),
	inContainer("may not set stdin", func(c *corev1.Container) { c.Stdin = true }),
	inContainer("terminationMessagePath", func(c *corev1.Container) { c.TerminationMessagePath = "/etc/passwd" }),
	inContainer("securityContext of a container", func(c *corev1.Container) { c.SecurityContext = nil }),
	inContainer("securityContext of a container", func(c *corev1.Container) { c.SecurityContext = &corev1.SecurityContext{Privileged: new(true)} }),
	inContainer("securityContext of a container", func(c *corev1.Container) { c.SecurityContext.RunAsUser = new(int64(0)) }),
	inContainer("securityContext of a container", func(c *corev1.Container) { c.SecurityContext.Capabilities.Add = []corev1.Capability{"NET_ADMIN"} }),
	inContainer("the resources", func(c *corev1.Container) { c.Resources = corev1.ResourceRequirements{} }),
	inContainer("the resources", func(c *corev1.Container) { c.Resources.Requests = nil }),
	inContainer("the resources", func(c *corev1.Container) { c.Resources.Limits[corev1.ResourceCPU] = resource.MustParse("64") }),
	inContainer("the resources", func(c *corev1.Container) { c.Resources.Limits[corev1.ResourceMemory] = resource.MustParse("1Ti") }),
	inContainer("the resources", func(c *corev1.Container) { c.Resources.Limits["nvidia.com/gpu"] = resource.MustParse("1") }),
}
