package compat

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"path"
	"regexp"
	"strconv"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/rollbook/rollbook/api/v1alpha1"
)

const (
	defaultSentinel = "/var/run/reboot-required"
	// defaultReadyTimeout is the CRD's.
	defaultReadyTimeout = 30 * time.Minute
	// maxSignal is Linux's SIGRTMAX.
	maxSignal = 64
)

// kuredSentinel names the chart's values, because the sentinel is no part of a rollout.
func (c *conversion) kuredSentinel(flags *kuredFlags, pod *corev1.PodSpec, container *corev1.Container) {
	file := hostPath(cmp.Or(flags.sentinel, defaultSentinel), pod, container)
	if flags.sentinelCommand != "" {
		file = defaultSentinel
		c.warn("--reboot-sentinel-command has no counterpart; no node asks for a reboot until a timer on it runs that command, and touches %s if it succeeds", file)
	} else if path.Dir(file) == "/" {
		c.warn("--reboot-sentinel is %s on the host, and the sentinel cannot watch a file directly in /; no node asks for a reboot until whatever creates that file creates %s instead", file, defaultSentinel)
		file = defaultSentinel
	}
	values := "--set jobs.enabled=true --set sentinel.enabled=true --set sentinel.file=" + quoteForHelm(file)
	if flags.set.Changed("period") && flags.period > 0 {
		// The chart takes whole seconds.
		values += " --set sentinel.interval=" + (min(flags.period, maxDuration) + time.Second - 1).Truncate(time.Second).String()
	}
	c.warn("the rollout needs the sentinel and the right to run Jobs; install rollbook's chart with %s", values)
}

var plainPath = regexp.MustCompile(`^[\w./-]+$`)

// quoteForHelm escapes a path for helm's --set, which splits at commas, and then quotes it for the shell.
func quoteForHelm(file string) string {
	if plainPath.MatchString(file) {
		return file
	}
	return "'" + strings.NewReplacer(`\`, `\\`, ",", `\,`, "'", `'\''`).Replace(file) + "'"
}

// hostPath returns where a container's file is on the host. A file outside the host's mounts is taken to be
// the host's own, which is where older releases of kured look for it.
func hostPath(file string, pod *corev1.PodSpec, container *corev1.Container) string {
	folders := map[string]string{}
	for _, volume := range pod.Volumes {
		if volume.HostPath != nil {
			folders[volume.Name] = volume.HostPath.Path
		}
	}
	file = path.Join("/", file)
	onHost, longest := file, 0
	for _, mount := range container.VolumeMounts {
		at := strings.TrimSuffix(path.Join("/", mount.MountPath), "/") + "/"
		if rest, inside := strings.CutPrefix(file+"/", at); inside && folders[mount.Name] != "" && len(at) > longest {
			onHost, longest = path.Join(folders[mount.Name], mount.SubPath, rest), len(at)
		}
	}
	return onHost
}

// rebootScript keeps a pod that the kubelet starts again after the boot from rebooting the node twice.
// The sleep comes before the mark, so that a pod that is restarted during it still reboots.
const rebootScript = `set -eux
mark=/var/lib/rollbook-reboot
if grep -qsxF "$POD_UID" "$mark"; then
  echo "this pod has already asked for its reboot"
  exit 0
fi
%secho "$POD_UID" >"$mark"
sync "$mark"
%s
`

// keepFromKubelet escapes what the kubelet would replace in a container's args.
var keepFromKubelet = strings.NewReplacer("$$", "$$$$", "$(", "$$(")

// kuredJob gives the Job of deploy/examples/reboot.yaml, with kured's delay and command.
func (c *conversion) kuredJob(flags *kuredFlags) error {
	command, err := c.kuredRebootCommand(flags)
	if err != nil {
		return err
	}
	var sleep string
	if flags.rebootDelay > 0 {
		sleep = fmt.Sprintf("sleep %.0f\n", math.Ceil(flags.rebootDelay.Seconds()))
		c.spec.ReadyTimeout = c.timeout("--reboot-delay", defaultReadyTimeout+min(flags.rebootDelay, maxDuration))
	}
	c.spec.NodeVersion = &v1alpha1.NodeVersion{
		When: v1alpha1.WhenRebootRequired, Verify: v1alpha1.VerifyReboot,
		Job: &corev1.PodTemplateSpec{Spec: corev1.PodSpec{
			HostNetwork: true, HostPID: true, AutomountServiceAccountToken: new(false),
			Containers: []corev1.Container{{
				Name: "reboot", Image: "busybox:1.37",
				SecurityContext: &corev1.SecurityContext{Privileged: new(true)},
				Env:             []corev1.EnvVar{{Name: "POD_UID", ValueFrom: &corev1.EnvVarSource{FieldRef: &corev1.ObjectFieldSelector{FieldPath: "metadata.uid"}}}},
				Command:         []string{"nsenter", "-t", "1", "-m", "--", "/bin/sh", "-c"},
				Args:            []string{fmt.Sprintf(rebootScript, sleep, keepFromKubelet.Replace(command))},
			}},
		}},
	}
	return nil
}

func (c *conversion) kuredRebootCommand(flags *kuredFlags) (string, error) {
	switch command := strings.TrimSpace(flags.rebootCommand); {
	case flags.rebootMethod == "signal" && (flags.rebootSignal < 1 || flags.rebootSignal > maxSignal):
		return "", badValue("--reboot-signal", strconv.Itoa(flags.rebootSignal), "a signal from 1 to 64")
	case flags.rebootMethod == "signal":
		c.warn("--reboot-method=signal became a kill command in the Job, which is privileged and needs /bin/sh on the node")
		return fmt.Sprintf("kill -%d 1", flags.rebootSignal), nil
	case flags.rebootMethod != "command":
		return "", badValue("--reboot-method", flags.rebootMethod, "command or signal")
	case command == "":
		return "", errors.New("--reboot-command: is empty; give one such as /bin/systemctl reboot")
	default:
		if strings.ContainsAny(command, "$`;&|<>*?()~\n") {
			c.warn("--reboot-command is now read by the node's shell, where kured only splits it into words; check the last line of the script in spec.nodeVersion.job")
		}
		return command, nil
	}
}
