package engine_test

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"

	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/json"
	"sigs.k8s.io/yaml"

	"github.com/rollbook/rollbook/internal/event"
	"github.com/rollbook/rollbook/internal/slim"
)

// objectOf returns an object whose spec is a YAML fragment.
func (s *story) objectOf(fragment string) *unstructured.Unstructured {
	text, err := yaml.YAMLToJSON([]byte("spec: {" + fragment + "}"))
	require.NoError(s.t, err)
	u := &unstructured.Unstructured{}
	require.NoError(s.t, json.Unmarshal(text, &u.Object))
	return u
}

// editNodeBudget replaces the whole spec. A story begins on Friday 2027-01-15 at 08:00 UTC.
func (s *story) editNodeBudget(name, fragment string) {
	was := cmp.Or(find[event.NodeBudget](s.fakeCluster, name), &event.NodeBudget{Ref: s.ref("", name)})
	b := slim.NodeBudget(s.objectOf(fragment))
	b.Ref, b.Generation = was.Ref, was.Generation+1
	s.put(b)
}

// editRequest creates a NodeMaintenance from its spec, or does to one what its requestors can.
func (s *story) editRequest(name, rest string) {
	request := find[event.NodeMaintenance](s.fakeCluster, name)
	if request == nil {
		request = slim.NodeMaintenance(s.objectOf("requestorID: nic, " + rest))
		request.Ref, request.Created = s.ref("ns", name), s.wall()
		s.put(request)
		return
	}
	s.parseOptions(rest, func(option, value string) bool {
		if option == "shared-with" {
			request.OtherRequestors = strings.Fields(value)
			return true
		}
		return setFlag(option, map[string]*bool{"failed": &request.Failed, "deleting": &request.Deleting})
	})
	if len(request.OtherRequestors) == 0 {
		request.OtherRequestors = nil
	}
	s.put(request)
}

// addPools adds rollouts r01, r02 and so on, each with a node of its own.
func (s *story) addPools(count, fragment string) {
	pools, err := strconv.Atoi(count)
	require.NoError(s.t, err)
	for i := 1; i <= pools; i++ {
		s.editNode(fmt.Sprintf("n%02d", i), fmt.Sprintf("label=pool:p%d", i))
		s.editRollout(fmt.Sprintf("r%02d", i), fmt.Sprintf("nodeSelector: {matchLabels: {pool: p%d}}, %s", i, fragment))
	}
}

func describeHold(h *event.Hold) (text string) {
	if h.HasAnnotation() {
		text = " for the annotation"
	}
	for _, uid := range cmp.Or(h, &event.Hold{}).Requests {
		name, _, _ := strings.Cut(string(uid), "#")
		text += " for " + name
	}
	return text
}
