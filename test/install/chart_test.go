package install

import (
	"path"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	"github.com/rollbook/rollbook/test/lab"
)

func TestByDefaultRollbookWritesOnlyWhatARolloutNeedsAndReadsNoSecret(t *testing.T) {
	_, manifest := render(t)
	var writes []string
	for _, right := range manifest.Rights() {
		assert.NotContains(t, []string{"secrets", "configmaps", "jobs", "*"}, right.Resource)
		if !slices.Contains([]string{"get", "list", "watch"}, right.Verb) {
			writes = append(writes, strings.TrimSpace(strings.Join([]string{right.Verb, right.Resource, right.Namespace, right.Name}, " ")))
		}
	}
	assert.ElementsMatch(t, []string{
		"patch nodes", "delete pods", "create pods/eviction", "patch noderollouts", "patch noderollouts/status", "patch nodebudgets/status",
		"create events default", "create leases kube-system", "update leases kube-system rollbook",
	}, writes)
}

func TestGatesReadAddsOnlyListOnTheNamedKinds(t *testing.T) {
	_, plain := render(t)
	_, manifest := render(t, "--set-json", `gates.read=[{"apiGroups": ["longhorn.io"], "resources": ["volumes"]}]`)
	assert.ElementsMatch(t, append(plain.Rights(), lab.Right{Verb: "list", Resource: "volumes"}), manifest.Rights())

	for rule, want := range map[string]string{
		`"apiGroups": [""], "resources": ["pods", "secrets"]`:          "gates.read[0] names secrets",
		`"apiGroups": [""], "resources": ["*"]`:                        "gates.read[0] has a wildcard",
		`"apiGroups": ["*"], "resources": ["volumes"]`:                 "gates.read[0] has a wildcard",
		`"apiGroups": [""], "resources": ["nodes/proxy"]`:              "no group or subresource",
		`"apiGroups": ["longhorn.io"], "resources": ["Volume"]`:        "lower-case plural",
		`"apiGroups": ["longhorn.io/v1"], "resources": ["volumes"]`:    "a group with no version",
		`"resources": ["volumes"]`:                                     "apiGroups",
		`"apiGroups": [""], "resources": ["pods"], "verbs": ["patch"]`: "verbs",
	} {
		_, stderr, err := helm(t, "template", "rollbook", chart, "--set-json", "gates.read=[{"+rule+"}]")
		assert.Error(t, err, rule)
		assert.Contains(t, stderr, want, rule)
	}
}

func TestNodeMaintenanceAddsItsRightsAndItsCRDUnlessTheClusterHasOne(t *testing.T) {
	const definition = "name: nodemaintenances.maintenance.nvidia.com"
	text, plain := render(t)
	assert.NotContains(t, string(text), "maintenance.nvidia.com]")
	assert.NotContains(t, string(text), definition)
	want := append(plain.Rights(), lab.Right{Verb: "patch", Resource: "nodemaintenances/status"})
	for _, verb := range []string{"get", "list", "watch", "patch"} {
		want = append(want, lab.Right{Verb: verb, Resource: "nodemaintenances"})
	}
	// null is what --reuse-values leaves in a release from before the option.
	for installCRD, installed := range map[string]bool{"true": true, "null": true, "false": false} {
		text, manifest := render(t, "--set", "nodeMaintenance.enabled=true,nodeMaintenance.installCRD="+installCRD)
		assert.ElementsMatch(t, want, manifest.Rights())
		assert.Equal(t, installed, strings.Contains(string(text), definition), "installCRD=%s", installCRD)
	}
}

func TestTheChartRendersWithoutTheValuesThatTheFirstReleaseLacks(t *testing.T) {
	_, plain := render(t)
	_, reused := render(t, "--set", "clusterName=null,gates=null,prepare=null,sentinel=null,nodeMaintenance=null")
	assert.ElementsMatch(t, plain.Rights(), reused.Rights())
}

// secretMountedAt returns the Secret that is mounted on the folder.
func secretMountedAt(pod corev1.PodSpec, folder string) string {
	for _, mount := range pod.Containers[0].VolumeMounts {
		for _, volume := range pod.Volumes {
			// A subPath mount would not be updated when the Secret changes.
			if mount.MountPath == folder && mount.SubPath == "" && volume.Name == mount.Name && volume.Secret != nil {
				return volume.Secret.SecretName
			}
		}
	}
	return ""
}

func TestEachOptionReachesThePodAndEachPathIsMounted(t *testing.T) {
	_, manifest := render(t, "--values", everyOption)
	pod := manifest.StatefulSet.Spec.Template.Spec
	args, env, err := manifest.Command(nil)
	require.NoError(t, err)
	flags := map[string]string{}
	for _, arg := range args {
		flag, value, _ := strings.Cut(arg, "=")
		flags[flag] = value
	}

	assert.Equal(t, "rollbook-tls", secretMountedAt(pod, path.Dir(flags["--tls-cert"])))
	assert.Equal(t, "rollbook-tls", secretMountedAt(pod, path.Dir(flags["--tls-key"])))
	assert.Equal(t, "prometheus-reader", secretMountedAt(pod, flags["--credentials"]+"/prometheus"))
	assert.Equal(t, "freeze-reader", secretMountedAt(pod, flags["--credentials"]+"/freeze.example"))
	assert.Equal(t, "chat-webhook", secretMountedAt(pod, flags["--credentials"]+"/chat"))
	assert.Equal(t, "prod eu", flags["--cluster-name"])
	assert.Contains(t, pod.Containers[0].VolumeMounts, corev1.VolumeMount{Name: "journal", MountPath: path.Dir(flags["--journal"])})
	assert.Subset(t, args, []string{"--listen=:8443", "--retain-size=5Gi", "--retain-age=90d", "--sink=https://events.example/in?cluster=a&x=1"})
	assert.Equal(t, []string{"POD_NAME=rollbook-0", "GOMEMLIMIT=1228MiB", "GOGC=50"}, env)
	assert.Regexp(t, `^registry.example:5000/platform/rollbook@sha256:\w{64}$`, pod.Containers[0].Image)
	assert.Len(t, pod.Tolerations, 2)
	assert.Equal(t, new(int64(1000680000)), pod.SecurityContext.RunAsUser)
	assert.Nil(t, pod.SecurityContext.RunAsGroup)
}

func TestASinkFromASecretIsNotAnArgumentAndGOMEMLIMITNeedsAMemoryLimit(t *testing.T) {
	_, manifest := render(t, "--set", "sink.secretName=sink,resources.limits=null")
	container := manifest.StatefulSet.Spec.Template.Spec.Containers[0]
	require.Len(t, container.Env, 2)
	assert.Equal(t, "ROLLBOOK_SINK", container.Env[1].Name)
	assert.Equal(t, "sink", container.Env[1].ValueFrom.SecretKeyRef.Name)
	assert.NotContains(t, strings.Join(container.Args, " "), "--sink")
}

func TestTheChartSetsNoPodSecurityLevelOnASharedNamespace(t *testing.T) {
	for _, args := range [][]string{{"--namespace", "kube-system"}, {"--namespace", "default"}, {"--set", "namespace.manage=false"}} {
		_, manifest := render(t, args...)
		assert.Nil(t, manifest.Namespace, args)
	}
}

func TestTheChartAcceptsSupportedKubernetesVersionsWithVendorSuffixes(t *testing.T) {
	for _, release := range append([]string{"v1.31.0-gke.1000", "v1.31.4-eks-abc", "v1.33.4+k3s1", "v1.36.0"}, lab.SupportedKubernetes...) {
		render(t, "--kube-version", release)
	}
	_, stderr, err := helm(t, "template", "rollbook", chart, "--kube-version", "v1.30.9-eks-abc")
	assert.Error(t, err)
	assert.Contains(t, stderr, "kubeVersion: >=1.31")
}

func TestInvalidValuesAreRejectedAndNamed(t *testing.T) {
	for values, want := range map[string]string{
		"job.enabled=true":          "job",
		"replicas=2":                "replicas",
		"journal.retainAge=90 days": "retainAge",
		"image.repository=registry.example/rollbook:v1": "repository",
		"resources.limits.memory=500m":                  "memory",
		"credentials.a/b=secret":                        "a/b",
		"viewers[0].name=alice":                         "kind",
		"sink.url=https://a.example,sink.secretName=b":  "keep one",
		"prepare.namespaces={*}":                        "namespaces",
		"prepare.namespaces=gpu":                        "namespaces",
		"jobs.enabled=true":                             "any service account of kube-system",
	} {
		_, stderr, err := helm(t, "template", "rollbook", chart, "--namespace", "kube-system", "--set", values)
		assert.Error(t, err, values)
		assert.Contains(t, stderr, want, values)
	}
}
