package slim

import (
	"cmp"
	"errors"
	"fmt"
	"reflect"
	"regexp/syntax"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	kubelabels "k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	operator "k8s.io/apimachinery/pkg/selection"

	"github.com/rollbook/rollbook/internal/event"
)

// NodeMaintenanceResource is where the API server serves the requests of NVIDIA's operators.
var NodeMaintenanceResource = schema.GroupVersionResource{Group: "maintenance.nvidia.com", Version: "v1alpha1", Resource: "nodemaintenances"}

// NodeMaintenanceFinalizer keeps a deleted request until its node is back.
const NodeMaintenanceFinalizer = "maintenance.nvidia.com/finalizer"

// The CRD is NVIDIA's and sets no limits, and each pod of the node is matched against these fields.
const (
	maxRequestors      = 16
	maxSelectorText    = 4096
	maxPatterns        = 16
	maxPatternText     = 256
	maxPatternCompiled = 1000
)

// requestedDrain is the part of a NodeMaintenance's spec that says what to do to the node.
type requestedDrain struct {
	Cordon               *bool `json:"cordon"`
	WaitForPodCompletion *struct {
		PodSelector    string `json:"podSelector"`
		TimeoutSeconds int32  `json:"timeoutSeconds"`
	} `json:"waitForPodCompletion"`
	DrainSpec *struct {
		Force              bool   `json:"force"`
		DeleteEmptyDir     bool   `json:"deleteEmptyDir"`
		PodSelector        string `json:"podSelector"`
		TimeoutSeconds     int32  `json:"timeoutSeconds"`
		PodEvictionFilters []struct {
			ByResourceNameRegex *string `json:"byResourceNameRegex"`
		} `json:"podEvictionFilters"`
	} `json:"drainSpec"`
}

// NodeMaintenance returns the fact for a request. Who asks for which node is read even if the rest is wrong, so that the request can be answered.
func NodeMaintenance(u *unstructured.Unstructured) *event.NodeMaintenance {
	node, _, _ := unstructured.NestedString(u.Object, "spec", "nodeName")
	requestor, _, _ := unstructured.NestedString(u.Object, "spec", "requestorID")
	others, _, _ := unstructured.NestedStringSlice(u.Object, "spec", "additionalRequestors")
	fact := &event.NodeMaintenance{
		Ref: Ref(u), Generation: u.GetGeneration(), Created: event.TimeOf(u.GetCreationTimestamp().Time), Node: Text(node), Requestor: Text(requestor),
		Deleting: u.GetDeletionTimestamp() != nil, HasFinalizer: slices.Contains(u.GetFinalizers(), NodeMaintenanceFinalizer),
	}
	for _, other := range others[:min(len(others), maxRequestors)] {
		fact.OtherRequestors = append(fact.OtherRequestors, Text(other))
	}
	readConditions(fact, u)
	if asks, err := drainRequest(u); err != nil {
		fact.Invalid = Text(err.Error())
	} else {
		fact.Asks = asks
	}
	return fact
}

func readConditions(fact *event.NodeMaintenance, u *unstructured.Unstructured) {
	var typed struct {
		Status struct {
			Conditions []struct {
				Type    string `json:"type"`
				Status  string `json:"status"`
				Reason  string `json:"reason"`
				Message string `json:"message"`
			} `json:"conditions"`
		} `json:"status"`
	}
	if runtime.DefaultUnstructuredConverter.FromUnstructured(u.Object, &typed) != nil {
		return
	}
	for _, c := range typed.Status.Conditions {
		switch {
		case c.Type == "Ready":
			fact.Answer = Text(c.Reason)
		case c.Type == "RequestorFailed" && c.Status == "True":
			fact.Failed, fact.Failure = true, Text(cmp.Or(c.Message, c.Reason))
		}
	}
}

func drainRequest(u *unstructured.Unstructured) (asks event.DrainRequest, err error) {
	var typed struct {
		Spec requestedDrain `json:"spec"`
	}
	if err := cmp.Or(checkNumbers("spec", reflect.TypeOf(typed.Spec), u.Object["spec"]), runtime.DefaultUnstructuredConverter.FromUnstructured(u.Object, &typed)); err != nil {
		return asks, err
	}
	var r specReader
	spec := typed.Spec
	// A drain without a cordon would never be known to be over.
	asks.NoCordon = spec.Cordon != nil && !*spec.Cordon && spec.DrainSpec == nil
	// NVIDIA's library sends an empty selector if its policy names no pods. To wait for all pods would never end.
	if wait := spec.WaitForPodCompletion; wait != nil && wait.PodSelector != "" {
		asks.WaitFor = &event.WaitFor{Pods: r.selectorText("waitForPodCompletion.podSelector", wait.PodSelector), Cordon: true, Timeout: seconds(wait.TimeoutSeconds)}
	}
	if drain := spec.DrainSpec; drain != nil {
		asks.Pods, asks.Timeout = r.selectorText("drainSpec.podSelector", drain.PodSelector), seconds(drain.TimeoutSeconds)
		asks.Force, asks.DeleteEmptyDirData = drain.Force, drain.DeleteEmptyDir
		if len(drain.PodEvictionFilters) > maxPatterns {
			return asks, fmt.Errorf("spec.drainSpec.podEvictionFilters: may have at most %d entries", maxPatterns)
		}
		for i, filter := range drain.PodEvictionFilters {
			asks.Resources = append(asks.Resources, r.pattern(fmt.Sprintf("drainSpec.podEvictionFilters[%d].byResourceNameRegex", i), filter.ByResourceNameRegex))
		}
	}
	return asks, r.err
}

func seconds(count int32) time.Duration { return time.Duration(max(count, 0)) * time.Second }

var operators = map[operator.Operator]event.Operator{
	operator.Equals: event.In, operator.DoubleEquals: event.In, operator.In: event.In, operator.NotEquals: event.NotIn, operator.NotIn: event.NotIn,
	operator.Exists: event.Exists, operator.DoesNotExist: event.DoesNotExist, operator.GreaterThan: event.GreaterThan, operator.LessThan: event.LessThan,
}

// selectorText reads a selector as kubectl -l takes it.
func (r *specReader) selectorText(field, text string) *event.Selector {
	if len(text) > maxSelectorText {
		r.problem(field, errors.New("is past the limit of 4,096 bytes"))
		return nil
	}
	requirements, err := kubelabels.ParseToRequirements(text)
	if err != nil {
		r.problem(field, err)
	}
	parsed := &event.Selector{}
	for _, one := range requirements {
		parsed.Requirements = append(parsed.Requirements, event.Requirement{Key: one.Key(), Operator: operators[one.Operator()], Values: orNil(one.ValuesUnsorted())})
	}
	return parsed
}

func (r *specReader) pattern(field string, text *string) string {
	if text == nil || len(*text) > maxPatternText {
		r.problem(field, fmt.Errorf("must be a regular expression of at most %d bytes", maxPatternText))
		return ""
	}
	parsed, err := syntax.Parse(*text, syntax.Perl)
	if err != nil {
		r.problem(field, err)
	} else if program, err := syntax.Compile(parsed.Simplify()); err != nil || len(program.Inst) > maxPatternCompiled {
		r.problem(field, errors.New("repeats too much; use * or + in place of large counts"))
	}
	return *text
}
