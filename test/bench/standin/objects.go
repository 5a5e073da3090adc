package standin

import (
	"encoding/json"
	"fmt"
	"maps"
	"strconv"
	"strings"
	"time"

	"github.com/google/uuid"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/intstr"
)

// replicas is the size of every workload.
const replicas = 50

var born = metav1.NewTime(time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC))

// NodeName returns the name of the node with this index.
func NodeName(i int) string {
	return fmt.Sprintf("ip-10-%d-%d-17.eu-west-1.compute.internal", i/250, i%250)
}

func uidOf(kind string, n int) types.UID {
	return types.UID(uuid.NewMD5(uuid.Nil, strconv.AppendInt([]byte(kind), int64(n), 10)).String())
}

// pod is all that differs between pods.
type pod struct {
	serial, node int
	// workload is -1 for the driver, whose revision is then 1 or 2.
	workload, revision int
	version            int
	ready, terminating bool
}

func (p pod) driver() bool { return p.workload < 0 }

func (p pod) object() *corev1.Pod {
	uid := uidOf("pod", p.serial)
	o := &corev1.Pod{Spec: podSpec, Status: runningStatus}
	o.Spec.NodeName = NodeName(p.node)
	o.ObjectMeta = metav1.ObjectMeta{
		UID: uid, ResourceVersion: strconv.Itoa(p.version), CreationTimestamp: metav1.NewTime(born.Add(time.Duration(p.serial) * time.Second)), ManagedFields: managedFields,
		Annotations: map[string]string{"prometheus.io/scrape": "true", "prometheus.io/port": "9090", "checksum/config": string(uid + uid)},
	}
	owner := metav1.OwnerReference{APIVersion: "apps/v1", UID: uidOf("workload", p.workload), Controller: new(true)}
	if p.driver() {
		owner.Kind, owner.Name, o.Namespace = "DaemonSet", "driver", "gpu"
		o.Labels = map[string]string{"app": "driver", appsv1.DefaultDaemonSetUniqueLabelKey: revisionHash(p.revision)}
	} else {
		app, hash := "service-"+strconv.Itoa(p.workload), string(owner.UID[:8])
		owner.Kind, owner.Name, o.Namespace = "ReplicaSet", app+"-"+hash, "team-"+strconv.Itoa(p.workload/20)
		o.Labels = map[string]string{
			"app.kubernetes.io/name": app, "app.kubernetes.io/instance": app + "-production", "app.kubernetes.io/version": "1.42.0",
			"app.kubernetes.io/component": "server", "app.kubernetes.io/managed-by": "Helm", "helm.sh/chart": app + "-3.1.4",
			"team": o.Namespace, "pod-template-hash": hash,
		}
	}
	o.Name = fmt.Sprintf("%s-%.3s%x", owner.Name, uid, p.serial)
	// One workload in ten labels each pod with its own name, so that those cannot share their labels.
	if p.workload%10 == 9 {
		owner.Kind, o.Labels[appsv1.StatefulSetPodNameLabel] = "StatefulSet", o.Name
	}
	o.OwnerReferences = []metav1.OwnerReference{owner}
	if !p.ready {
		o.Status = corev1.PodStatus{Phase: corev1.PodPending, Conditions: runningStatus.Conditions[:1]}
	}
	if p.terminating {
		o.DeletionTimestamp = &born
	}
	return o
}

// serialOf reads the serial back from a pod's name.
func serialOf(name string) (int, bool) {
	suffix := name[strings.LastIndex(name, "-")+1:]
	serial, err := strconv.ParseInt(suffix[min(3, len(suffix)):], 16, 0)
	return int(serial), err == nil
}

// PodSize returns the size of a workload's pod in JSON.
func PodSize() int { return len(mustJSON(pod{ready: true}.object())) }

var amounts = corev1.ResourceList{corev1.ResourceCPU: resource.MustParse("500m"), corev1.ResourceMemory: resource.MustParse("1Gi")}

var podSpec, runningStatus = func() (spec corev1.PodSpec, status corev1.PodStatus) {
	probe := &corev1.Probe{ProbeHandler: corev1.ProbeHandler{HTTPGet: &corev1.HTTPGetAction{Path: "/healthz", Port: intstr.FromInt32(8080)}}, PeriodSeconds: 10}
	for _, name := range []string{"server", "proxy"} {
		c := corev1.Container{
			Name: name, Image: "registry.example.com/platform/" + name + ":1.42.0", Args: []string{"--config=/etc/config/config.yaml", "--log-format=json"},
			Ports: []corev1.ContainerPort{{Name: "http", ContainerPort: 8080}}, Resources: corev1.ResourceRequirements{Requests: amounts, Limits: amounts},
			LivenessProbe: probe, ReadinessProbe: probe, TerminationMessagePath: corev1.TerminationMessagePathDefault,
			VolumeMounts: []corev1.VolumeMount{{Name: "config", MountPath: "/etc/config"}, {Name: "token", MountPath: "/var/run/secrets/kubernetes.io/serviceaccount"}},
		}
		for i := range 10 {
			c.Env = append(c.Env, corev1.EnvVar{Name: fmt.Sprintf("SERVICE_SETTING_%d", i), Value: "https://backend.production.svc.cluster.local:8443"})
		}
		spec.Containers = append(spec.Containers, c)
		status.ContainerStatuses = append(status.ContainerStatuses, corev1.ContainerStatus{
			Name: name, Ready: true, Image: c.Image, ImageID: c.Image + "@sha256:" + strings.Repeat("5e", 32), ContainerID: "containerd://" + strings.Repeat("c4", 32),
			State: corev1.ContainerState{Running: &corev1.ContainerStateRunning{StartedAt: born}},
		})
	}
	spec.Volumes = []corev1.Volume{
		{Name: "config", VolumeSource: corev1.VolumeSource{ConfigMap: &corev1.ConfigMapVolumeSource{LocalObjectReference: corev1.LocalObjectReference{Name: "config"}}}},
		{Name: "token", VolumeSource: corev1.VolumeSource{Secret: &corev1.SecretVolumeSource{SecretName: "token"}}},
	}
	for _, key := range []string{corev1.TaintNodeNotReady, corev1.TaintNodeUnreachable} {
		spec.Tolerations = append(spec.Tolerations, corev1.Toleration{Key: key, Operator: corev1.TolerationOpExists, Effect: corev1.TaintEffectNoExecute})
	}
	status.Phase, status.HostIP, status.PodIP, status.StartTime = corev1.PodRunning, "10.0.12.17", "10.64.201.133", &born
	for _, c := range []corev1.PodConditionType{corev1.PodScheduled, corev1.PodReadyToStartContainers, corev1.PodInitialized, corev1.ContainersReady, corev1.PodReady} {
		status.Conditions = append(status.Conditions, corev1.PodCondition{Type: c, Status: corev1.ConditionTrue, LastTransitionTime: born})
	}
	return spec, status
}()

// managedFields are as large as real ones. Their content is not read.
var managedFields = func() (entries []metav1.ManagedFieldsEntry) {
	for _, manager := range []string{"kube-controller-manager", "kubelet"} {
		fields := map[string]struct{}{}
		for i := range 70 {
			fields[fmt.Sprintf("f:someOwnedField%d", i)] = struct{}{}
		}
		entry := metav1.ManagedFieldsEntry{Manager: manager, Operation: metav1.ManagedFieldsOperationUpdate, Time: &born, FieldsType: "FieldsV1"}
		entry.FieldsV1 = new(metav1.FieldsV1)
		if err := json.Unmarshal(mustJSON(fields), entry.FieldsV1); err != nil {
			panic(err)
		}
		entries = append(entries, entry)
	}
	return entries
}()

// newNode returns what can be patched of a node. fullNode adds the rest.
func newNode(i int) *corev1.Node {
	labels := map[string]string{
		corev1.LabelHostname: NodeName(i), corev1.LabelOSStable: "linux", corev1.LabelArchStable: "amd64", corev1.LabelInstanceTypeStable: "p5.48xlarge",
		corev1.LabelTopologyRegion: "eu-west-1", corev1.LabelTopologyZone: "eu-west-1" + string(rune('a'+i%3)),
		"pool": strconv.Itoa(i % pools), "team": strconv.Itoa(i % pools % teams), "rack": strconv.Itoa(i / rackSize),
	}
	for feature := range 30 {
		labels[fmt.Sprintf("feature.node.kubernetes.io/cpu-cpuid.FEATURE%d", feature)] = "true"
	}
	return &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: NodeName(i), UID: uidOf("node", i), ResourceVersion: "1", Labels: labels}}
}

func fullNode(base *corev1.Node) *corev1.Node {
	node := *base
	node.ManagedFields, node.Status = managedFields, nodeStatus
	node.Status.NodeInfo.BootID = string(base.UID)
	return &node
}

var nodeStatus = func() corev1.NodeStatus {
	capacity := corev1.ResourceList{corev1.ResourceCPU: resource.MustParse("48"), corev1.ResourceMemory: resource.MustParse("192Gi")}
	status := corev1.NodeStatus{
		Capacity: capacity, Allocatable: capacity, NodeInfo: corev1.NodeSystemInfo{KubeletVersion: "v1.34.3"},
		Conditions: []corev1.NodeCondition{{Type: corev1.NodeReady, Status: corev1.ConditionTrue}},
	}
	for i := range 50 {
		name := fmt.Sprintf("registry.example.com/platform/service-%d", i)
		status.Images = append(status.Images, corev1.ContainerImage{Names: []string{name + "@sha256:" + strings.Repeat("5e", 32), name + ":1.42.0"}})
	}
	return status
}()

func revisionHash(revision int) string { return string(uidOf("revision", revision)[:8]) }

func daemonSet(revision int) *appsv1.DaemonSet {
	labels := map[string]string{"app": "driver"}
	return &appsv1.DaemonSet{
		ObjectMeta: metav1.ObjectMeta{Namespace: "gpu", Name: "driver", UID: uidOf("workload", -1), Generation: int64(revision), ResourceVersion: "1"},
		Spec: appsv1.DaemonSetSpec{
			Selector:       &metav1.LabelSelector{MatchLabels: labels},
			UpdateStrategy: appsv1.DaemonSetUpdateStrategy{Type: appsv1.OnDeleteDaemonSetStrategyType},
			Template: corev1.PodTemplateSpec{
				ObjectMeta: metav1.ObjectMeta{Labels: maps.Clone(labels)},
				Spec:       corev1.PodSpec{Containers: []corev1.Container{{Name: "main", Image: "driver:v" + strconv.Itoa(revision)}}},
			},
		},
		Status: appsv1.DaemonSetStatus{ObservedGeneration: int64(revision)},
	}
}

func controllerRevision(revision int) appsv1.ControllerRevision {
	set := daemonSet(revision)
	return appsv1.ControllerRevision{
		ObjectMeta: metav1.ObjectMeta{
			Namespace: set.Namespace, Name: set.Name + "-" + revisionHash(revision), UID: uidOf("revision", revision),
			Labels:          map[string]string{appsv1.DefaultDaemonSetUniqueLabelKey: revisionHash(revision)},
			OwnerReferences: []metav1.OwnerReference{*metav1.NewControllerRef(set, appsv1.SchemeGroupVersion.WithKind("DaemonSet"))},
		},
		Revision: int64(revision),
		Data:     runtime.RawExtension{Raw: mustJSON(set)},
	}
}

func mustJSON[T any](value T) []byte {
	data, err := json.Marshal(value)
	if err != nil {
		panic(err)
	}
	return data
}
