package compat

import (
	"cmp"
	"errors"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/rollbook/rollbook/api/v1alpha1"
	"github.com/rollbook/rollbook/internal/manifest"
)

// kuredDaemonSet leaves the status unread, because it gains fields with Kubernetes' releases.
type kuredDaemonSet struct {
	metav1.TypeMeta `json:",inline"`
	Metadata        metav1.ObjectMeta    `json:"metadata"`
	Spec            appsv1.DaemonSetSpec `json:"spec"`
	Status          section              `json:"status"`
}

// Variables in kured's flags are handled as each flag is read.
var kuredVariables = newVariableRules(noField, `metadata\.name$|spec\.template\.spec\.(nodeSelector|affinity\.nodeAffinity)`)

// kuredNodeID is the one variable that kured does not start without.
const kuredNodeID = "KURED_NODE_ID"

// isKured looks at the object's text, so that a mistake in another DaemonSet of the input is no error.
func isKured(o manifest.Object) bool {
	for field, text := range o.Strings() {
		if (text == kuredNodeID || isKuredProgram(text) || isKuredImage(text)) && programField.MatchString(field) {
			return true
		}
	}
	return false
}

var programField = regexp.MustCompile(`\.containers\[\d+\]\.(image|command\[0\]|env\[\d+\]\.name)$`)

func isKuredProgram(file string) bool { return path.Base(file) == "kured" }

func isKuredImage(image string) bool {
	name := path.Base(image)
	return name == "kured" || strings.HasPrefix(name, "kured:") || strings.HasPrefix(name, "kured@")
}

func runsKured(c corev1.Container) bool {
	return isKuredImage(c.Image) || len(c.Command) > 0 && isKuredProgram(c.Command[0]) ||
		slices.ContainsFunc(c.Env, func(v corev1.EnvVar) bool { return v.Name == kuredNodeID })
}

func (c *conversion) kured(o manifest.Object) error {
	ds, err := manifest.Decode[kuredDaemonSet](o)
	if err != nil {
		return err
	}
	pod := &ds.Spec.Template.Spec
	at := slices.IndexFunc(pod.Containers, runsKured)
	switch {
	case at < 0:
		return errors.New("spec.template.spec.containers: none runs kured; check the names of the container's fields")
	case ds.Metadata.Name == "":
		return errors.New("metadata.name: is required")
	}
	container := &pod.Containers[at]
	c.name = ds.Metadata.Name
	c.warn("turn kured off before you apply the rollout, at a time when it is rebooting no node, or both would reboot the nodes")
	flags, err := c.readKuredFlags(ds.Metadata.Namespace, container)
	if err != nil {
		return err
	}
	c.kuredSentinel(flags, pod, container)
	c.kuredNodes(pod)
	c.kuredNotify(flags)
	return cmp.Or(c.kuredJob(flags), c.kuredPace(flags), c.kuredWindow(flags), c.kuredDrain(flags),
		c.kuredBlockingPods(flags), c.kuredAlerts(flags), c.kuredLabels(flags))
}

func (c *conversion) kuredPace(flags *kuredFlags) (err error) {
	// kured has no limit but its concurrency, and takes any number below 2 for 1.
	c.spec.MaxUnavailable = allNodes()
	if c.spec.MaxParallel, err = nodeCount("--concurrency", max(flags.concurrency, 1)); err != nil {
		return err
	}
	if flags.concurrency > 1 {
		c.warn("one failed node halts the rollout, where kured goes on while --concurrency has room; raise spec.maxFailed to allow more")
	}
	if c.spec.MinReady = delay(flags.lockReleaseDelay); c.spec.MinReady != nil {
		c.warn("--lock-release-delay became spec.minReady; the node stays cordoned for that long, where kured uncordons it first")
	}
	return nil
}

// delay returns nil for a delay that is off.
func delay(d time.Duration) *metav1.Duration {
	if d = d.Round(time.Millisecond); d <= 0 {
		return nil
	}
	return &metav1.Duration{Duration: d}
}

func (c *conversion) kuredDrain(flags *kuredFlags) error {
	if flags.drainTimeout < 0 {
		return fmt.Errorf("--drain-timeout: %s is negative; give one such as 30m, or 0 for no limit", flags.drainTimeout)
	}
	c.spec.Drain = &v1alpha1.Drain{
		Force: true, DeleteEmptyDirData: true, Delay: delay(flags.drainDelay), Timeout: c.timeout("--drain-timeout", flags.drainTimeout),
	}
	c.warn("kured also evicts pods that have emptyDir data or no controller, so spec.drain.deleteEmptyDirData and spec.drain.force are true")
	selector, err := kuredSelector("--drain-pod-selector", flags.drainPodSelector)
	if selector != nil {
		c.spec.Drain.Only = &v1alpha1.PodFilter{PodSelector: selector}
	}
	return err
}

func kuredSelector(flag, text string) (*v1alpha1.Selector, error) {
	if variable.MatchString(text) {
		return nil, needsValue(flag, text)
	}
	return parseSelector(flag, text)
}

// kuredNotify never quotes the address, which is a secret.
func (c *conversion) kuredNotify(flags *kuredFlags) {
	flag := "--notify-url"
	if flags.notifyURL == "" {
		flag = "--slack-hook-url"
	}
	if flags.notifyURL == "" && flags.slackHookURL == "" {
		return
	}
	c.spec.Notify = []v1alpha1.Notify{{
		Credentials: "chat",
		Events:      []v1alpha1.NotifyEvent{"Started", "Stalled", "Halted", "NodeFailed", "Complete"},
	}}
	c.warn("%s became spec.notify, without the address; the rollout is Stalled until you put the HTTPS address of a webhook that takes Slack's messages in a Secret, "+
		"with kubectl -n rollbook create secret generic chat --from-file=url=FILE, and install rollbook with --set credentials.chat=chat", flag)
	if flags.notifyURL != "" && flags.slackHookURL != "" {
		c.warn("--slack-hook-url is dropped, because kured ignores it beside --notify-url")
	}
}
