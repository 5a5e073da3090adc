package plan

import (
	"path"
	"slices"
	"strings"

	"github.com/spf13/pflag"
	corev1 "k8s.io/api/core/v1"

	"github.com/rollbook/rollbook/internal/outbound"
)

// credentialsMount returns the folder in which the controller's pod looks for the named credentials, and whether a volume can put files there.
func credentialsMount(pod *corev1.Pod, name string) (folder string, mounted bool) {
	// A webhook can put a sidecar first.
	container := pod.Spec.Containers[max(0, slices.IndexFunc(pod.Spec.Containers, func(c corev1.Container) bool { return c.Name == "rollbook" }))]
	flags := pflag.NewFlagSet("run", pflag.ContinueOnError)
	flags.ParseErrorsAllowlist.UnknownFlags = true
	root := flags.String("credentials", outbound.DefaultCredentials, "")
	// With arguments that do not parse, the controller does not run at all.
	_ = flags.Parse(slices.Concat(container.Command, container.Args))
	folder = path.Join(*root, name)
	return folder, slices.ContainsFunc(container.VolumeMounts, func(m corev1.VolumeMount) bool {
		at := path.Clean(m.MountPath)
		return at == folder || path.Dir(at) == folder || strings.HasPrefix(folder, at+"/")
	})
}
