package install

import (
	"os"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	lua "github.com/yuin/gopher-lua"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/yaml"

	"github.com/rollbook/rollbook/api/v1alpha1"
	"github.com/rollbook/rollbook/internal/event"
)

func toLua(vm *lua.LState, value any) lua.LValue {
	switch v := value.(type) {
	case map[string]any:
		table := vm.NewTable()
		for key, field := range v {
			table.RawSetString(key, toLua(vm, field))
		}
		return table
	case string:
		return lua.LString(v)
	case int64:
		return lua.LNumber(v)
	}
	return lua.LNil
}

// health runs the Lua health check from the shipped ConfigMap patch. It uses the same interpreter as Argo CD, with
// no standard libraries loaded.
func health(t *testing.T, status *v1alpha1.NodeRolloutStatus) (state, message string) {
	t.Helper()
	text, err := os.ReadFile(root + "/deploy/argocd/argocd-cm.yaml")
	require.NoError(t, err)
	var patch corev1.ConfigMap
	require.NoError(t, yaml.UnmarshalStrict(text, &patch))

	object, err := runtime.DefaultUnstructuredConverter.ToUnstructured(&v1alpha1.NodeRollout{ObjectMeta: metav1.ObjectMeta{Generation: 2}})
	require.NoError(t, err)
	if delete(object, "status"); status != nil {
		object["status"], err = runtime.DefaultUnstructuredConverter.ToUnstructured(status)
		require.NoError(t, err)
	}
	vm := lua.NewState(lua.Options{SkipOpenLibs: true})
	defer vm.Close()
	vm.SetGlobal("obj", toLua(vm, object))
	require.NoError(t, vm.DoString(patch.Data["resource.customizations.health."+v1alpha1.GroupVersion.Group+"_NodeRollout"]))
	result := vm.ToTable(-1)
	require.NotNil(t, result)
	return result.RawGetString("status").String(), result.RawGetString("message").String()
}

func TestArgoCDGetsAHealthForEachPhase(t *testing.T) {
	for _, c := range []struct {
		phase  event.RolloutPhase
		reason event.Code
		want   string
	}{
		{event.Complete, "", "Healthy"},
		{event.Progressing, "", "Progressing"},
		{event.RolloutWaiting, "", "Progressing"},
		{event.RolloutWaiting, event.AwaitingApproval, "Suspended"},
		{event.RolloutWaiting, event.NodesHeld, "Healthy"},
		{event.Paused, "", "Suspended"},
		{event.Stalled, "", "Degraded"},
		{event.Halted, "", "Degraded"},
		{event.Aborted, "", "Degraded"},
		{"FromALaterVersion", "", "Unknown"},
	} {
		state, message := health(t, &v1alpha1.NodeRolloutStatus{ObservedGeneration: 2, Phase: string(c.phase), Reason: string(c.reason), Message: "why"})
		assert.Equal(t, c.want, state, "%s %s", c.phase, c.reason)
		assert.Equal(t, "why", message)
	}
}

func TestArgoCDReportsAMissingOrStaleStatusAsProgressing(t *testing.T) {
	for _, status := range []*v1alpha1.NodeRolloutStatus{nil, {}, {ObservedGeneration: 1, Phase: string(event.Complete)}} {
		state, _ := health(t, status)
		assert.Equal(t, "Progressing", state, "%+v", status)
	}
}
