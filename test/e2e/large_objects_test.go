package e2e

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"

	cloudevent "github.com/cloudevents/sdk-go/v2/event"
	"github.com/stretchr/testify/assert"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"

	"github.com/rollbook/rollbook/api/client"
	"github.com/rollbook/rollbook/test/lab"
)

// protobufClient sends the most compact form of an object, and text that JSON cannot carry.
func (c *cluster) protobufClient() kubernetes.Interface {
	c.t.Helper()
	config := rest.CopyConfig(c.Config(lab.Admin))
	config.ContentType = runtime.ContentTypeProtobuf
	clients, err := kubernetes.NewForConfig(config)
	c.must(err)
	return clients
}

// addPDBOfValues adds a PDB that allows no eviction of the pods whose label app has one of the values.
func (c *cluster) addPDBOfValues(name string, values []string) error {
	_, err := c.protobufClient().PolicyV1().PodDisruptionBudgets(metav1.NamespaceDefault).Create(c.ctx, &policyv1.PodDisruptionBudget{
		ObjectMeta: metav1.ObjectMeta{Name: name},
		Spec: policyv1.PodDisruptionBudgetSpec{MaxUnavailable: new(intstr.FromInt32(0)), Selector: &metav1.LabelSelector{
			MatchExpressions: []metav1.LabelSelectorRequirement{{Key: "app", Operator: metav1.LabelSelectorOpIn, Values: values}},
		}},
	}, metav1.CreateOptions{})
	return err
}

func distinctValues(count int) []string {
	values := make([]string, count)
	for i := range values {
		values[i] = strconv.FormatInt(int64(i), 36)
	}
	return values
}

func TestAPDBWithOver131072SelectorValuesIsReadBackFromTheJournalAndItsSnapshot(t *testing.T) {
	c := newCluster(t)
	c.addDriver(1)
	c.rollbook.start()
	c.must(c.addPDBOfValues("large", distinctValues(131_073)))
	c.waitJournalEvents("fact.disruption-budget-seen", 1)
	assert.Contains(t, c.mustRun("events", "--journal", c.backUp("--server", c.rollbook.server)).Stdout, "default/large")
	streamed := errors.New("the event was streamed")
	assert.Equal(t, streamed, c.rollbook.api.Stream(c.ctx, client.EventQuery{Type: "fact.disruption-budget-seen"}, func(e cloudevent.Event) error {
		assert.Greater(t, len(e.Data()), 131_073*len(`"a",`))
		return streamed
	}))

	// A small journal has small segments, so there is soon a snapshot. Retention may then drop the event itself.
	c.rollbook.flags = []string{"--retain-size", "3Mi"}
	c.rollbook.restart()
	c.growJournalUntil(func(j client.Journal) bool { return j.Segments > 1 || j.First > 1 })
	c.rollbook.restart()
	c.setDriverImage("driver:v2")
	c.applyDriverRollout("").waitUpgraded("node-01")
}

// The property test in package informers takes 3 MiB for the most that an object can have.
func TestTheAPIServerRefusesAnObjectOf3MiB(t *testing.T) {
	c := newCluster(t)
	const perValue = 65
	ofSize := func(bytes int) []string {
		return slices.Repeat([]string{strings.Repeat("v", perValue-2)}, bytes/perValue)
	}
	assert.NoError(t, c.addPDBOfValues("accepted", ofSize(1400<<10)))
	assert.ErrorContains(t, c.addPDBOfValues("too-large-for-etcd", ofSize(1600<<10)), "too large")
	assert.ErrorContains(t, c.addPDBOfValues("too-large-to-send", ofSize(3100<<10)), "limit is 3145728")
}

func TestOddObjectsOfATenantDoNotStopARollout(t *testing.T) {
	c := newCluster(t)
	c.addDriver(1)
	c.rollbook.start()
	tenant := c.protobufClient()

	// Each of the terms applies together with the whole nodeSelector, so this small object describes a million conditions.
	labels := map[string]string{"app": "tenant"}
	spec := corev1.PodSpec{NodeSelector: map[string]string{}, Containers: []corev1.Container{{Name: "main", Image: "tenant:\xff" + strings.Repeat("x", 200_000)}}}
	var required corev1.NodeSelector
	for _, key := range distinctValues(1000) {
		spec.NodeSelector["selector-"+key] = "yes"
		required.NodeSelectorTerms = append(required.NodeSelectorTerms, corev1.NodeSelectorTerm{
			MatchExpressions: []corev1.NodeSelectorRequirement{{Key: key, Operator: corev1.NodeSelectorOpExists}},
		})
	}
	spec.Affinity = &corev1.Affinity{NodeAffinity: &corev1.NodeAffinity{RequiredDuringSchedulingIgnoredDuringExecution: &required}}
	set, err := tenant.AppsV1().DaemonSets(metav1.NamespaceDefault).Create(c.ctx, &appsv1.DaemonSet{
		ObjectMeta: metav1.ObjectMeta{Name: "tenant"},
		Spec: appsv1.DaemonSetSpec{
			Selector: &metav1.LabelSelector{MatchLabels: labels},
			Template: corev1.PodTemplateSpec{ObjectMeta: metav1.ObjectMeta{Labels: labels}, Spec: spec},
		},
	}, metav1.CreateOptions{})
	c.must(err)

	// The API server does not look into a revision's data.
	owner := *metav1.NewControllerRef(set, appsv1.SchemeGroupVersion.WithKind("DaemonSet"))
	for i, containers := range []string{strings.Repeat("{},", 400_000) + "{}", `{"resources": {"limits": {"cpu": "1e-2000000000"}}}`} {
		_, err = tenant.AppsV1().ControllerRevisions(metav1.NamespaceDefault).Create(c.ctx, &appsv1.ControllerRevision{
			ObjectMeta: metav1.ObjectMeta{Name: fmt.Sprint("tenant-", i), OwnerReferences: []metav1.OwnerReference{owner}},
			Data:       runtime.RawExtension{Raw: []byte(`{"spec": {"template": {"spec": {"containers": [` + containers + `]}}}}`)},
		}, metav1.CreateOptions{})
		c.must(err)
	}

	c.setDriverImage("driver:v2")
	r := c.applyDriverRollout("")
	r.waitUpgraded("node-01")
	c.rollbook.restart()
	c.mustRun("replay", driver, "--server", c.rollbook.server)
	assert.Contains(t, c.mustRun("events", "--server", c.rollbook.server).Stdout, "default/tenant")
}
