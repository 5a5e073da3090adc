package plan

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	corev1 "k8s.io/api/core/v1"

	"github.com/rollbook/rollbook/api/v1alpha1"
	"github.com/rollbook/rollbook/internal/slim"
)

func TestCredentialsCountAsMountedIfAVolumeCanHoldTheirFiles(t *testing.T) {
	for _, c := range []struct {
		args, mount, folder string
		mounted             bool
	}{
		{"run", "/etc/rollbook/credentials/chat", "/etc/rollbook/credentials/chat", true},
		{"run", "/etc/rollbook/credentials/chat/url", "/etc/rollbook/credentials/chat", true},
		{"run", "/etc/rollbook/", "/etc/rollbook/credentials/chat", true},
		{"run", "/etc/rollbook/credentials/cha", "/etc/rollbook/credentials/chat", false},
		{"run --journal /j --credentials /c", "/c/chat", "/c/chat", true},
		{"run --journal=/j --credentials=/c", "/etc/rollbook/credentials/chat", "/c/chat", false},
	} {
		folder, mounted := credentialsMount(&corev1.Pod{Spec: corev1.PodSpec{Containers: []corev1.Container{
			{Name: "sidecar", VolumeMounts: []corev1.VolumeMount{{MountPath: c.folder}}},
			{Name: "rollbook", Args: strings.Fields(c.args), VolumeMounts: []corev1.VolumeMount{{MountPath: c.mount}}},
		}}}, "chat")
		assert.Equal(t, c.folder, folder, c)
		assert.Equal(t, c.mounted, mounted, c)
	}
}

func TestTheStatusCountsOnlyForTheSameReferences(t *testing.T) {
	const message = "A message in the words of another release."
	stalled := v1alpha1.NodeRolloutStatus{Phase: "Stalled", Reason: "MissingReference", Message: message}
	naming := func(credentials string) v1alpha1.NodeRolloutSpec {
		return v1alpha1.NodeRolloutSpec{Gates: []v1alpha1.Gate{{HTTP: &v1alpha1.Endpoint{Credentials: credentials}}}}
	}
	for name, c := range map[string]struct {
		status               v1alpha1.NodeRolloutStatus
		credentials, missing string
		checked              bool
	}{
		"missing":            {stalled, "same", message, true},
		"found":              {v1alpha1.NodeRolloutStatus{Phase: "Complete"}, "same", "", true},
		"other references":   {stalled, "other", "", false},
		"another generation": {v1alpha1.NodeRolloutStatus{Phase: "Complete", ObservedGeneration: 1}, "same", "", false},
		"another stall":      {v1alpha1.NodeRolloutStatus{Phase: "Stalled", Reason: "RollingUpdate"}, "same", "", false},
	} {
		missing, checked := controllersResult(v1alpha1.NodeRollout{Spec: naming("same"), Status: c.status}, slim.References(naming(c.credentials)))
		assert.Equal(t, c.missing, missing, name)
		assert.Equal(t, c.checked, checked, name)
	}
}
