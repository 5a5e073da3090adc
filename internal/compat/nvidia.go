package compat

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/rollbook/rollbook/api/v1alpha1"
	"github.com/rollbook/rollbook/internal/manifest"
)

// operatorPolicy is any of the four kinds of NVIDIA's operators. Most of their fields are not about upgrades, and stay raw.
type operatorPolicy struct {
	metav1.TypeMeta `json:",inline"`
	Metadata        metav1.ObjectMeta `json:"metadata"`
	Spec            section           `json:"spec"`
	Status          section           `json:"status"`
}

// section is a mapping of which only some fields are read.
type section map[string]json.RawMessage

// upgradePolicy has the fields of both operators, and of the GPU Operator's chart.
type upgradePolicy struct {
	AutoUpgrade         *bool               `json:"autoUpgrade"`
	MaxParallelUpgrades *int64              `json:"maxParallelUpgrades"`
	MaxUnavailable      *intstr.IntOrString `json:"maxUnavailable"`
	WaitForCompletion   struct {
		PodSelector    string `json:"podSelector"`
		TimeoutSeconds int64  `json:"timeoutSeconds"`
	} `json:"waitForCompletion"`
	PodDeletion    *evictionRules `json:"podDeletion"`
	GPUPodDeletion *evictionRules `json:"gpuPodDeletion"`
	Drain          *nvidiaDrain   `json:"drain"`
	SafeLoad       bool           `json:"safeLoad"`
}

func (p *upgradePolicy) isOn() bool { return p.AutoUpgrade != nil && *p.AutoUpgrade }

type evictionRules struct {
	Force          bool   `json:"force"`
	TimeoutSeconds *int64 `json:"timeoutSeconds"`
	DeleteEmptyDir bool   `json:"deleteEmptyDir"`
}

type nvidiaDrain struct {
	evictionRules `json:",inline"`
	Enable        *bool  `json:"enable"`
	PodSelector   string `json:"podSelector"`
}

// checkFields looks for unknown fields in a section. The operators gain fields with each release, so an
// unknown one is only a warning, unless it looks like a typo or like a wrongly indented line.
func (c *conversion) checkFields(path string, s section, known string) error {
	names := strings.Fields(known)
	for _, name := range slices.Sorted(maps.Keys(s)) {
		if slices.Contains(names, name) {
			continue
		}
		if manifest.Nearest(name, slices.Concat(names, strings.Fields(policyFields))) != "" {
			return manifest.UnknownField(path, name, names)
		}
		if slices.Contains(names, "upgradePolicy") && s["upgradePolicy"] == nil && isUpgradePolicy(s[name]) {
			return fmt.Errorf(`unknown field "%s.%s"; did you mean "upgradePolicy"?`, path, name)
		}
		c.warn("%s.%s is not a field that rollbook knows, and was not read", path, name)
	}
	return nil
}

// isUpgradePolicy recognizes a policy under any name, such as ofedUpgradePolicy.
func isUpgradePolicy(value json.RawMessage) bool {
	var fields section
	return json.Unmarshal(value, &fields) == nil && (fields["autoUpgrade"] != nil || fields["maxParallelUpgrades"] != nil)
}

const policyFields = "upgradePolicy autoUpgrade maxParallelUpgrades maxUnavailable waitForCompletion podDeletion gpuPodDeletion drain safeLoad"

// decodePolicy returns a policy and its driver's section, which is nil if there is none.
func (c *conversion) decodePolicy(o manifest.Object, name, specFields, driverFields string) (*operatorPolicy, section, error) {
	policy, err := manifest.Decode[operatorPolicy](o)
	if err != nil {
		return nil, nil, err
	}
	driver, err := manifest.DecodeField[section]("spec."+name, policy.Spec[name])
	if err != nil {
		return nil, nil, err
	}
	return policy, *driver, cmp.Or(c.checkFields("spec", policy.Spec, specFields), c.checkFields("spec."+name, *driver, driverFields))
}

// operatorNamespace returns the namespace of the first policy that has one. A policy may be nil.
func (c *conversion) operatorNamespace(usual string, policies ...*operatorPolicy) string {
	namespace := c.namespace
	for _, policy := range policies {
		if policy == nil {
			continue
		}
		var reported string
		// Only the GPU Operator reports it.
		_ = json.Unmarshal(policy.Status["namespace"], &reported)
		namespace = cmp.Or(namespace, reported, policy.Metadata.Annotations["meta.helm.sh/release-namespace"])
	}
	if variable.MatchString(namespace) {
		c.variableFields = append(c.variableFields, "the operator's namespace")
	}
	if namespace == "" {
		c.warn("the policy does not say where the operator runs; taking namespace %s, unless -n gives another", usual)
	}
	return cmp.Or(namespace, usual)
}

// commonSettings converts the settings that mean the same for both operators.
func (c *conversion) commonSettings(path string, p *upgradePolicy) (err error) {
	if p.isOn() {
		c.warn("%s.autoUpgrade is true; set it to false before you apply the rollout, or both would upgrade the nodes", path)
	} else {
		c.pause(path + ".autoUpgrade is not true")
	}
	switch parallel := *cmp.Or(p.MaxParallelUpgrades, new(int64(1))); {
	case parallel < 0:
		return fmt.Errorf("%s.maxParallelUpgrades: must be 0 or more", path)
	case parallel == 0:
		c.spec.MaxParallel = allNodes()
		c.warn("%s.maxParallelUpgrades is 0, no limit, which became maxParallel: 100%%", path)
	default:
		if c.spec.MaxParallel, err = nodeCount(path+".maxParallelUpgrades", parallel); err != nil {
			return err
		}
	}
	if err := c.maxUnavailable(path+".maxUnavailable", p.MaxUnavailable); err != nil {
		return err
	}
	pods, err := parseSelector(path+".waitForCompletion.podSelector", p.WaitForCompletion.PodSelector)
	if pods != nil {
		c.spec.WaitFor = &v1alpha1.WaitFor{PodSelector: *pods}
		if limit := p.WaitForCompletion.TimeoutSeconds; limit != 0 {
			c.spec.WaitFor.Timeout, err = c.timeoutSeconds(path+".waitForCompletion.timeoutSeconds", limit)
		}
	}
	c.warn("one failed node halts the rollout, where the operator goes on while it has room; raise spec.maxFailed to allow more")
	return err
}

func (c *conversion) maxUnavailable(field string, limit *intstr.IntOrString) (err error) {
	if c.spec.MaxUnavailable = allNodes(); limit == nil {
		return nil
	}
	switch value, malformed := amountOf(limit); {
	case malformed != nil || value < 0:
		return fmt.Errorf("%s: %q is neither a number without quotes nor a percentage such as 25%%", field, limit)
	case value == 0:
		c.spec.MaxUnavailable = new(intstr.FromInt32(1))
		c.pause(field + " is 0, which became 1")
	case limit.Type == intstr.Int:
		c.spec.MaxUnavailable, err = nodeCount(field, value)
	case value < 100:
		c.spec.MaxUnavailable = new(intstr.FromString(fmt.Sprintf("%d%%", value)))
		c.warn("%s (%s) is rounded down, to at least 1, where the operator rounds up", field, limit)
	}
	return err
}

// amountOf returns the number in a number or a percentage.
func amountOf(a *intstr.IntOrString) (int64, error) {
	if a.Type == intstr.Int {
		return int64(a.IntVal), nil
	}
	digits, isPercentage := strings.CutSuffix(a.StrVal, "%")
	if !isPercentage {
		return 0, strconv.ErrSyntax
	}
	return strconv.ParseInt(digits, 10, 32)
}

// enabledDrain converts a policy's drain. It evicts every pod or, if it has a podSelector, the pods that this or only selects.
func (c *conversion) enabledDrain(path string, d *nvidiaDrain, only *v1alpha1.PodFilter) (err error) {
	if only.PodSelector, err = parseSelector(path+".podSelector", d.PodSelector); only.PodSelector == nil {
		only = nil
	}
	return cmp.Or(err, c.drain(path, d.evictionRules, only))
}

// drain sets spec.drain.
func (c *conversion) drain(path string, r evictionRules, only *v1alpha1.PodFilter) error {
	timeout, err := c.timeoutSeconds(path+".timeoutSeconds", *cmp.Or(r.TimeoutSeconds, new(int64(300))))
	c.spec.Drain = &v1alpha1.Drain{Only: only, Force: r.Force, DeleteEmptyDirData: r.DeleteEmptyDir, Timeout: timeout}
	c.warn("a drain that times out is undone and tried again later; set spec.drain.onTimeout: Fail to keep the node cordoned, as the operator does")
	return err
}
