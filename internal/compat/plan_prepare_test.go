package compat_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestAPlansPrepareBecomesAJobBeforeTheCordon(t *testing.T) {
	for _, cordon := range []string{"cordon: true", "drain: {}"} {
		r, err := convert(t, packages, "cordon: true", cordon+"\n  jobActiveDeadlineSecs: 7200",
			"    image: debian:13", "    image: downloader\n    envFrom: [{secretRef: {name: mirror}}]")
		require.NoError(t, err)
		spec := r.Rollout.Spec
		require.NotNil(t, spec.Prepare, cordon)
		pod, upgrade := spec.Prepare.Job.Spec, spec.NodeVersion.Job.Spec
		require.Len(t, pod.Containers, 1)
		prepare := pod.Containers[0]

		assert.Equal(t, "downloader:$(ROLLBOOK_VERSION)", prepare.Image)
		assert.Nil(t, prepare.SecurityContext, "the controller makes only the upgrade privileged")
		assert.True(t, pod.HostNetwork)
		assert.Equal(t, upgrade.Containers[0].Env, prepare.Env)
		assert.Equal(t, upgrade.Containers[0].VolumeMounts, prepare.VolumeMounts[:3])
		assert.Equal(t, "/cache", prepare.VolumeMounts[3].MountPath)
		assert.Equal(t, "/var/cache", pod.Volumes[3].HostPath.Path)
		assert.Equal(t, pod.Volumes[:3], upgrade.Volumes)
		assert.Empty(t, upgrade.InitContainers)
		assert.False(t, spec.Prepare.Images, "that would need a right which the chart does not give by default")
		assertYAML(t, "2h0m0s", spec.Prepare.Timeout)
		assertWarns(t, r, "a pod of its own", "three times as many nodes", "drained already", "what the environment refers to")
	}
}

func TestAVolumeThatPrepareAndUpgradeBothNameHasTheUpgradesSource(t *testing.T) {
	r, err := convert(t, packages, "upgrade: {image: debian:13,", "upgrade: {image: debian:13, volumes: [{name: cache, source: /srv, destination: /srv}],")
	require.NoError(t, err)
	assert.Equal(t, "/srv", r.Rollout.Spec.Prepare.Job.Spec.Volumes[3].HostPath.Path)
}

func TestWithoutACordonAPlansPrepareStaysAnInitContainer(t *testing.T) {
	r, err := convert(t, packages, "  cordon: true\n", "")
	require.NoError(t, err)
	assert.Nil(t, r.Rollout.Spec.Prepare)
	job := r.Rollout.Spec.NodeVersion.Job.Spec
	assert.Equal(t, "/cache", job.InitContainers[0].VolumeMounts[3].MountPath)
	assert.Equal(t, "/var/cache", job.Volumes[3].HostPath.Path)
	assert.NotContains(t, strings.Join(r.Warnings, "\n"), "spec.prepare")
}

func TestAPrepareThatMayDependOnTheNodesTurnDoesNotRunEarly(t *testing.T) {
	for container, word := range map[string]string{
		"image: registry.example/siderolabs/talosctl:v1.9\n    args: [health]":   "talosctl",
		"image: debian:13\n    command: [chroot, /host, systemctl, stop, agent]": "systemctl",
		"image: debian:13\n    args: [-c, 'kubectl wait cephcluster/main']":      "kubectl",
		"image: debian:13\n    args: [-c, 'k3s-ctl get plan servers']":           "get plan",
		"image: registry.example/drain/debian:13\n    args: [fetch, drainage]":   "",
	} {
		r, err := convert(t, packages, "    image: debian:13", "    "+container)
		require.NoError(t, err)
		if word == "" {
			assert.NotNil(t, r.Rollout.Spec.Prepare, container)
			continue
		}
		assert.Nil(t, r.Rollout.Spec.Prepare, container)
		assert.Len(t, r.Rollout.Spec.NodeVersion.Job.Spec.InitContainers, 1, container)
		assertWarns(t, r, "runs after the drain", `"`+word+`"`)
	}
}
