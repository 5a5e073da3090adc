package slim_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/yaml"

	"github.com/rollbook/rollbook/internal/slim"
)

// problemOf returns what is wrong with a rollout that no CRD has validated.
func problemOf(t *testing.T, spec string) string {
	t.Helper()
	u := &unstructured.Unstructured{}
	require.NoError(t, yaml.Unmarshal([]byte("spec: {"+spec+"}"), &u.Object))
	return slim.Rollout(u).Invalid
}

func TestANumberThatDoesNotFitItsFieldIsNamed(t *testing.T) {
	const agent = "nodeVersion: {agent: {}}, "
	for field, spec := range map[string]string{
		"maxFailed":                  agent + "maxFailed: 4294967296",
		"maxRestarts":                agent + "maxRestarts: -4294967291",
		"maxParallel":                agent + "maxParallel: 4294967297",
		"maxUnavailable":             agent + "maxUnavailable: 9223372036854775807%",
		"minReady":                   agent + "minReady: 9999999h",
		"readyTimeout":               agent + "readyTimeout: 2562047h",
		"drain.timeout":              agent + "drain: {timeout: -1s}",
		"waves[1].soak":              agent + "waves: [{name: a}, {name: b, soak: 9999999h}]",
		"topology[0].maxUnavailable": agent + "topology: [{key: a, maxUnavailable: 1e30}]",
		"nodeVersion.maxAttempts":    "nodeVersion: {agent: {}, maxAttempts: 2147483648}",

		"nodeVersion.job.spec.activeDeadlineSeconds":             "nodeVersion: {job: {spec: {activeDeadlineSeconds: 9223372036854775808}}}",
		"nodeVersion.job.spec.volumes[0].secret.defaultMode":     "nodeVersion: {job: {spec: {volumes: [{secret: {defaultMode: 4294967807}}]}}}",
		"validation.job.spec.containers[0].resources.limits.cpu": agent + `validation: {job: {spec: {containers: [{resources: {limits: {cpu: "1e4294967296"}}}]}}}`,
	} {
		assert.Contains(t, problemOf(t, spec), "spec."+field+": ")
	}
}

func TestTheLargestValuesThatTheCRDAcceptsAreValid(t *testing.T) {
	assert.Empty(t, problemOf(t, `maxFailed: 2147483647, maxParallel: 1000000, maxUnavailable: 100%, minReady: 99999h99999h99999h99999h99999h9h,
		nodeVersion: {job: {spec: {activeDeadlineSeconds: 9223372036854775807, containers: [{resources: {limits: {memory: 1e9, cpu: "1e3"}}}]}}}`))
}
