package manifest

import (
	"regexp"
	"slices"
	"time"

	"k8s.io/kube-openapi/pkg/validation/spec"
)

// rule is one of the CRD's rules in CEL.
type rule struct{ Rule, Message, FieldPath string }

func rulesOf(s *spec.Schema) (rules []rule) {
	listed, _ := s.Extensions["x-kubernetes-validations"].([]any)
	for _, entry := range listed {
		r := operand{entry}
		rules = append(rules, rule{r.get("rule").text(), r.get("message").text(), r.get("fieldPath").text()})
	}
	return rules
}

// operand is the JSON value that a rule calls self.
type operand struct{ value any }

func (o operand) get(field string) operand {
	fields, _ := o.value.(map[string]any)
	return operand{fields[field]}
}

func (o operand) text() string {
	text, _ := o.value.(string)
	return text
}

func (o operand) empty() bool {
	fields, _ := o.value.(map[string]any)
	items, _ := o.value.([]any)
	return len(fields)+len(items) == 0
}

// has counts the fields that are there.
func (o operand) has(fields ...string) (count int) {
	for _, field := range fields {
		if o.get(field).value != nil {
			count++
		}
	}
	return count
}

func (o operand) observes() bool { return o.get("mode").text() == "Observe" }

var (
	durationText = regexp.MustCompile(`^([0-9]{1,5}([.][0-9]+)?(ms|s|m|h))+$`)
	percentText  = regexp.MustCompile(`^([1-9][0-9]?|100)%$`)
	urlText      = regexp.MustCompile(`^https?://[^/?#@ ]+([/?#]|$)`)
)

func anyOf(fields ...string) func(operand) bool {
	return func(o operand) bool { return o.has(fields...) > 0 }
}

func oneOf(fields ...string) func(operand) bool {
	return func(o operand) bool { return o.has(fields...) == 1 }
}

func notObserved(list string) func(operand) bool {
	return func(o operand) bool { return o.get(list).empty() || !o.observes() }
}

// twins say in Go what the CRD's rules say in CEL, whose interpreter would be the largest
// dependency of the program. They are keyed by the rule, and a test finds one that has no twin.
var twins = map[string]func(operand) bool{
	"has(self.daemonSets) != has(self.nodeVersion)": oneOf("daemonSets", "nodeVersion"),
	"has(self.names) != has(self.selector)":         oneOf("names", "selector"),
	"has(self.job) != has(self.agent)":              oneOf("job", "agent"),
	"has(self.pods) || has(self.job)":               anyOf("pods", "job"),

	"(has(self.prometheus) ? 1 : 0) + (has(self.http) ? 1 : 0) + (has(self.pods) ? 1 : 0) == 1":          oneOf("prometheus", "http", "pods"),
	"has(self.podSelector) || has(self.resources) || has(self.runtimeClasses) || has(self.claimDrivers)": anyOf("podSelector", "resources", "runtimeClasses", "claimDrivers"),

	"!has(self.waves) || size(self.waves) == 0 || self.mode != 'Observe'":       notObserved("waves"),
	"!has(self.topology) || size(self.topology) == 0 || self.mode != 'Observe'": notObserved("topology"),
	"!has(self.windows) || size(self.windows) == 0 || self.mode != 'Observe'":   notObserved("windows"),
	"!has(self.gates) || size(self.gates) == 0 || self.mode != 'Observe'":       notObserved("gates"),

	"!has(self.validation) || self.mode != 'Observe'":  func(o operand) bool { return o.has("validation") == 0 || !o.observes() },
	"!has(self.nodeVersion) || self.mode != 'Observe'": func(o operand) bool { return o.has("nodeVersion") == 0 || !o.observes() },
	"!has(self.waitFor) || self.mode in ['Drain', 'Replace']": func(o operand) bool {
		return o.has("waitFor") == 0 || slices.Contains([]string{"Drain", "Replace"}, o.get("mode").text())
	},
	// Only whoever has the live object can tell.
	"has(self.nodeVersion) == has(oldSelf.nodeVersion)": func(operand) bool { return true },

	"has(self.matchLabels) && size(self.matchLabels) > 0 || has(self.matchExpressions) && size(self.matchExpressions) > 0": func(o operand) bool {
		return !o.get("matchLabels").empty() || !o.get("matchExpressions").empty()
	},
	"(self.operator in ['In', 'NotIn']) == (has(self.values) && size(self.values) > 0)": func(o operand) bool {
		return slices.Contains([]string{"In", "NotIn"}, o.get("operator").text()) != o.get("values").empty()
	},
	"has(self.maxUnavailable) || has(self.oneAtATime) && self.oneAtATime": func(o operand) bool {
		return o.has("maxUnavailable") > 0 || o.get("oneAtATime").value == true
	},
	"!(self in ['cpu', 'memory', 'ephemeral-storage'])": func(o operand) bool {
		return !slices.Contains([]string{"cpu", "memory", "ephemeral-storage"}, o.text())
	},
	"type(self) == int ? self >= 1 && self <= 1000000 : self.matches('" + percentText.String() + "')": func(o operand) bool {
		number, _ := o.value.(int64)
		return number >= 1 && number <= 1_000_000 || percentText.MatchString(o.text())
	},
	"type(self) in [string] || self >= 1 && self <= 1000000": func(o operand) bool {
		number, is := o.value.(int64)
		return !is || number >= 1 && number <= 1_000_000
	},
	"self.matches('" + urlText.String() + "')":      func(o operand) bool { return urlText.MatchString(o.text()) },
	"self.matches('" + durationText.String() + "')": func(o operand) bool { return durationText.MatchString(o.text()) },
	"self.matches('" + durationText.String() + "') && duration(self) > duration('0s')": func(o operand) bool {
		d, err := time.ParseDuration(o.text())
		return durationText.MatchString(o.text()) && err == nil && d > 0
	},
}
