package e2e

import (
	"context"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/rollbook/rollbook/test/lab"
)

const pullImages = "prepare: {images: true}"

func isPullPodName(name string) bool { return strings.HasPrefix(name, "rollbook-pull-") }

// pullPodsSoFar returns the first version of each pull pod that has existed, in the order of creation.
func (c *cluster) pullPodsSoFar() (pods []*corev1.Pod) {
	c.t.Helper()
	seen := map[types.UID]bool{}
	for _, v := range c.witnessHistory().Pods {
		if pod := v.Object; lab.IsPullPod(pod) && !seen[pod.UID] {
			seen[pod.UID], pods = true, append(pods, pod)
		}
	}
	return pods
}

// pulledImages returns the images of all pull pods so far, by node.
func (c *cluster) pulledImages() map[string][]string {
	c.t.Helper()
	images := map[string][]string{}
	for _, pod := range c.pullPodsSoFar() {
		for _, container := range pod.Spec.Containers {
			images[pod.Spec.NodeName] = append(images[pod.Spec.NodeName], container.Image)
		}
	}
	return images
}

// waitPullPods waits until there are exactly count pull pods, all for the image, and returns them.
func (c *cluster) waitPullPods(count int, image string) (pods []corev1.Pod) {
	c.t.Helper()
	c.eventually(func(ctx context.Context) (err error) {
		if pods, err = c.PullPods(ctx); err != nil {
			return err
		}
		if i := slices.IndexFunc(pods, func(pod corev1.Pod) bool { return pod.Spec.Containers[0].Image != image }); i >= 0 {
			return fmt.Errorf("there is still a pull pod for %s on %s", pods[i].Spec.Containers[0].Image, pods[i].Spec.NodeName)
		}
		if len(pods) != count {
			return fmt.Errorf("there are %d pull pods, want %d", len(pods), count)
		}
		return nil
	})
	return pods
}

func (c *cluster) waitNoPullPods() {
	c.t.Helper()
	c.waitPullPods(0, "")
}
