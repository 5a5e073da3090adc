package lean

import (
	"bytes"
	"io"
	"reflect"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/serializer/protobuf"
	"k8s.io/apimachinery/pkg/runtime/serializer/streaming"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/kubernetes/scheme"
	restwatch "k8s.io/client-go/rest/watch"
	"sigs.k8s.io/randfill"

	"github.com/rollbook/rollbook/api/v1alpha1"
	"github.com/rollbook/rollbook/internal/event"
	"github.com/rollbook/rollbook/internal/slim"
)

const seeds = 300

var wholeCodec = protobuf.NewSerializer(scheme.Scheme, scheme.Scheme)

func oneOf[T ~string](values ...T) func(*T, randfill.Continue) {
	return func(v *T, c randfill.Continue) { *v = values[c.Intn(len(values))] }
}

// filler makes random objects with the values that slim looks for, which random text would never hit.
func filler(seed int64) *randfill.Filler {
	return randfill.NewWithSeed(seed).NilChance(0.3).NumElements(1, 2).Funcs(
		oneOf(corev1.PodPending, corev1.PodRunning, corev1.PodFailed),
		oneOf(corev1.RestartPolicyAlways, corev1.RestartPolicyNever),
		oneOf(corev1.PodReady, corev1.PodScheduled, corev1.DisruptionTarget),
		oneOf(corev1.NodeReady, corev1.NodeNetworkUnavailable),
		func(w *corev1.ContainerStateWaiting, c randfill.Continue) {
			oneOf("ErrImagePull", "CrashLoopBackOff")(&w.Reason, c)
		},
		// One source for each volume, or the first would hide the others.
		func(v *corev1.VolumeSource, c randfill.Continue) {
			source := reflect.ValueOf(v).Elem().Field(c.Intn(reflect.TypeFor[corev1.VolumeSource]().NumField()))
			source.Set(reflect.New(source.Type().Elem()))
			c.Fill(source.Interface())
		},
		oneOf(corev1.ConditionTrue, corev1.ConditionFalse),
		func(at **metav1.Time, c randfill.Continue) {
			if c.Bool() {
				*at = new(metav1.Unix(c.Int63n(1<<31), 0))
			}
		},
		func(o *metav1.OwnerReference, c randfill.Continue) {
			o.UID, o.Controller = "owner", new(true)
			oneOf("DaemonSet", "Job", "ReplicaSet", event.PullPodController)(&o.Kind, c)
		},
		func(m *map[string]string, c randfill.Continue) {
			*m = map[string]string{}
			for _, key := range []string{
				v1alpha1.RolloutLabel, v1alpha1.UpgradeRequested, v1alpha1.Skip, appsv1.DefaultDaemonSetUniqueLabelKey,
				corev1.MirrorPodAnnotationKey, "node-role.kubernetes.io/control-plane", "karpenter.sh/do-not-disrupt",
			} {
				if c.Bool() {
					(*m)[key] = "true"
				}
			}
		},
		func(e *metav1.ManagedFieldsEntry, _ randfill.Continue) {
			e.Manager, e.FieldsV1 = "kubectl", metav1.NewFieldsV1(`{"f:metadata":{"f:annotations":{"f:`+v1alpha1.UpgradeRequested+`":{}}}}`)
		},
		func(r *corev1.NodeSelectorRequirement, _ randfill.Continue) {
			*r = corev1.NodeSelectorRequirement{Key: metav1.ObjectNameField, Operator: corev1.NodeSelectorOpIn, Values: []string{"intended"}}
		},
		func(o *corev1.Toleration, _ randfill.Continue) { o.Operator = corev1.TolerationOpExists },
		func(l *corev1.ResourceList, c randfill.Continue) {
			*l = corev1.ResourceList{corev1.ResourceName("example.com/" + c.String(0)): resource.MustParse("1"), corev1.ResourceCPU: resource.MustParse("2")}
		},
		func(s *corev1.PodSpec, c randfill.Continue) {
			c.FillNoCustom(s)
			oneOf("", "node", "node")(&s.NodeName, c)
			oneOf("", "system-node-critical")(&s.PriorityClassName, c)
		},
	)
}

// roundTrip returns the object as a plain client receives it, and as a lean one does.
func roundTrip[T any, P interface {
	*T
	runtime.Object
}](t *testing.T, o P) (whole, lean P, data []byte) {
	o.GetObjectKind().SetGroupVersionKind(corev1.SchemeGroupVersion.WithKind(reflect.TypeFor[T]().Name()))
	data, err := runtime.Encode(wholeCodec, o)
	require.NoError(t, err)
	whole, lean = new(T), new(T)
	require.NoError(t, runtime.DecodeInto(wholeCodec, data, whole))
	require.NoError(t, runtime.DecodeInto(decoder{wholeCodec}, data, lean))
	return whole, lean, data
}

// unset lists the fields of a fact that were zero in every sample so far. The comparison proves nothing about those.
type unset[T any] map[string]bool

func allBut[T any](except ...string) unset[T] {
	fields := unset[T]{}
	for field := range reflect.TypeFor[T]().Fields() {
		fields[field.Name] = true
	}
	for _, name := range except {
		delete(fields, name)
	}
	return fields
}

func (u unset[T]) see(fact *T) {
	for name := range u {
		if fact != nil && !reflect.ValueOf(*fact).FieldByName(name).IsZero() {
			delete(u, name)
		}
	}
}

func TestALeanPodGivesTheSameFact(t *testing.T) {
	missed := allBut[event.Pod]("Flaps")
	for seed := range int64(seeds) {
		pod := new(corev1.Pod)
		filler(seed).Fill(pod)
		pod.Name = event.PullPodPrefix + pod.Name
		whole, lean, _ := roundTrip(t, pod)
		require.Equal(t, slim.Pod(whole), slim.Pod(lean), "seed %d", seed)
		require.Equal(t, whole.ResourceVersion, lean.ResourceVersion)
		missed.see(slim.Pod(whole))

		require.Empty(t, lean.ManagedFields)
		for _, c := range lean.Spec.Containers {
			require.Equal(t, corev1.Container{Resources: c.Resources}, c)
		}
		_, list, _ := roundTrip(t, &corev1.PodList{ListMeta: metav1.ListMeta{Continue: "more"}, Items: []corev1.Pod{*whole, *whole}})
		lean.TypeMeta = metav1.TypeMeta{}
		require.Equal(t, []corev1.Pod{*lean, *lean}, list.Items, "seed %d", seed)
		require.Equal(t, "more", list.Continue)
	}
	assert.Empty(t, missed)
}

func TestALeanNodeGivesTheSameFact(t *testing.T) {
	missed := allBut[event.Node]("ClaimLost")
	for seed := range int64(seeds) {
		node := new(corev1.Node)
		filler(seed).Fill(node)
		metav1.SetMetaDataAnnotation(&node.ObjectMeta, "rollbook.dev/reboot-required", node.Status.NodeInfo.BootID)
		whole, lean, _ := roundTrip(t, node)
		require.Equal(t, slim.Node(whole), slim.Node(lean), "seed %d", seed)
		require.Equal(t, whole.ResourceVersion, lean.ResourceVersion)
		missed.see(slim.Node(whole))

		require.Empty(t, lean.Status.Images)
		_, list, _ := roundTrip(t, &corev1.NodeList{Items: []corev1.Node{*whole}})
		lean.TypeMeta = metav1.TypeMeta{}
		require.Equal(t, []corev1.Node{*lean}, list.Items, "seed %d", seed)
	}
	assert.Empty(t, missed)
}

func TestATruncatedPodIsStillRefused(t *testing.T) {
	pod := new(corev1.Pod)
	filler(1).NilChance(0).Fill(pod)
	_, _, data := roundTrip(t, pod)
	for size := 100; size < len(data)-10; size += 97 {
		require.Error(t, runtime.DecodeInto(decoder{wholeCodec}, data[:size], new(corev1.Pod)), "%d bytes", size)
	}
}

func TestAWatchedPodIsFilteredAndSharesNoBuffer(t *testing.T) {
	var want []*corev1.Pod
	var stream bytes.Buffer
	sender := restwatch.NewEncoder(streaming.NewEncoder(
		protobuf.LengthDelimitedFramer.NewFrameWriter(&stream), protobuf.NewRawSerializer(scheme.Scheme, scheme.Scheme)), wholeCodec)
	for seed := range int64(10) {
		pod := new(corev1.Pod)
		filler(seed).Fill(pod)
		whole, lean, _ := roundTrip(t, pod)
		require.NoError(t, sender.Encode(&watch.Event{Type: watch.Modified, Object: whole}))
		lean.TypeMeta = metav1.TypeMeta{}
		want = append(want, lean)
	}
	negotiator := runtime.NewClientNegotiator(codecs{scheme.Codecs.WithoutConversion()}, corev1.SchemeGroupVersion)
	objects, events, framer, err := negotiator.StreamDecoder(runtime.ContentTypeProtobuf, nil)
	require.NoError(t, err)
	receiver := restwatch.NewDecoder(streaming.NewDecoder(framer.NewFrameReader(io.NopCloser(&stream)), events), objects)
	var got []*corev1.Pod
	for range want {
		kind, object, err := receiver.Decode()
		require.NoError(t, err)
		require.Equal(t, watch.Modified, kind)
		got = append(got, object.(*corev1.Pod))
	}
	assert.Equal(t, want, got)
}
