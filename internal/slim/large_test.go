package slim

import (
	"fmt"
	"reflect"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/rollbook/rollbook/internal/event"
)

func revisionOfPodSpec(spec string) *event.Revision {
	return Revision(&appsv1.ControllerRevision{
		ObjectMeta: metav1.ObjectMeta{OwnerReferences: []metav1.OwnerReference{{Kind: "DaemonSet", Controller: new(true)}}},
		Data:       runtime.RawExtension{Raw: []byte(`{"spec": {"template": {"spec": ` + spec + `}}}`)},
	})
}

// quantityFormats returns JSON for each place in the type that has a quantity, with %s in that place.
func quantityFormats(t reflect.Type) (formats []string) {
	wrap := func(before, after string, inner reflect.Type) {
		for _, format := range quantityFormats(inner) {
			formats = append(formats, before+format+after)
		}
	}
	switch t.Kind() {
	case reflect.Pointer:
		wrap("", "", t.Elem())
	case reflect.Slice:
		wrap("[", "]", t.Elem())
	case reflect.Map:
		wrap(`{"cpu": `, "}", t.Elem())
	case reflect.Struct:
		if t == reflect.TypeFor[resource.Quantity]() {
			return []string{"%s"}
		}
		for field := range t.Fields() {
			if name, _, _ := strings.Cut(field.Tag.Get("json"), ","); name != "" {
				wrap(`{"`+name+`": `, "}", field.Type)
			} else if field.Anonymous {
				wrap("", "", field.Type)
			}
		}
	default:
	}
	return formats
}

func TestARevisionWithAQuantityThatIsSlowToParseIsIgnored(t *testing.T) {
	formats := quantityFormats(reflect.TypeFor[corev1.PodSpec]())
	require.Greater(t, len(formats), 10)
	for _, format := range formats {
		assert.NotNil(t, revisionOfPodSpec(fmt.Sprintf(format, `"12e6"`)), format)
		for _, slow := range []string{`"1e-20000"`, `1e-20000`, `"1` + strings.Repeat("0", 100) + `"`} {
			assert.Nil(t, revisionOfPodSpec(fmt.Sprintf(format, slow)), "%s in %s", slow, format)
		}
	}
	assert.NotNil(t, revisionOfPodSpec(`{"containers": [{"env": [{"name": "COMMIT", "value": "12e4567"}]}]}`))
}

func TestARevisionThatWouldGrowManyTimesOverIsIgnored(t *testing.T) {
	many := strings.Repeat(`"",`, maxListItems) + `""`
	for name, spec := range map[string]string{
		"empty containers":    `{"containers": [` + strings.Repeat("{},", maxListItems) + `{}]}`,
		"a field given twice": `{"containers": [` + many + `], "containers": []}`,
		"deep lists":          strings.Repeat("[", 20_000) + strings.Repeat("]", 20_000),
		"not UTF-8":           "{\"hostname\": \"\xff\"}",
	} {
		assert.Nil(t, revisionOfPodSpec(spec), name)
	}
	assert.NotNil(t, revisionOfPodSpec(`{"topologySpreadConstraints": [{"labelSelector": {"matchExpressions": [{"values": [`+many+`]}]}}]}`))
}

func TestThePodOfTooManyPVCsHasUnknownVolumes(t *testing.T) {
	pod := &corev1.Pod{Spec: corev1.PodSpec{NodeName: "node"}}
	for i := range maxPVCs + 1 {
		fact := Pod(pod)
		require.Len(t, fact.PVCs, i)
		require.False(t, fact.InlineDisk)
		pod.Spec.Volumes = append(pod.Spec.Volumes, corev1.Volume{Name: fmt.Sprint(i), VolumeSource: corev1.VolumeSource{Ephemeral: &corev1.EphemeralVolumeSource{}}})
	}
	assert.Empty(t, Pod(pod).PVCs)
	assert.True(t, Pod(pod).InlineDisk)
}

func TestImagesAreCutToSize(t *testing.T) {
	var spec corev1.PodSpec
	for i := range 2 * maxImages {
		spec.InitContainers = append(spec.InitContainers, corev1.Container{Image: fmt.Sprintf("%03d", i) + strings.Repeat("ü", maxImageLength)})
	}
	all := images(&spec)
	assert.Len(t, all, maxImages)
	assert.Equal(t, "000"+strings.Repeat("ü", (maxImageLength-3)/2)+"…", all[0])
}

func TestAClaimOfTooManyHoldersOrTooLongANameIsUnreadable(t *testing.T) {
	claim := func(holders, nameLength int) *event.Claim {
		holder := fmt.Sprintf(`{"rollout": %q, "uid": "u", "mode": "Drain", "state": "claimed"}`, strings.Repeat("r", nameLength))
		return parseClaim(`{"id": "c", "cordon": "ours", "holders": [` + strings.Repeat(holder+",", holders-1) + holder + `]}`)
	}
	assert.NotNil(t, claim(maxHolders, 253))
	assert.Nil(t, claim(maxHolders+1, 1))
	assert.Nil(t, claim(1, 254))
}
