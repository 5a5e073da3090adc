package compat

import (
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/rollbook/rollbook/api/v1alpha1"
	"github.com/rollbook/rollbook/internal/manifest"
)

// variable matches ${VAR}, $(VAR), $VAR and {{ template }}, which Flux, envsubst, make or Helm replace
// before a file is applied. None spans a double quote, so none spans two JSON strings.
var variable = regexp.MustCompile(`\$\{[^}"]*\}|\$\([^)"]*\)|\$[A-Za-z_]\w*|\{\{[^"]*?\}\}`)

// maskVariables replaces each variable with one $, so that a slash or a colon in its default value is not taken for the text's own.
func maskVariables(text string) string { return variable.ReplaceAllLiteralString(text, "$") }

// variableRules say what becomes of a variable in each field of one kind. Each pattern matches the start of a
// field's path. A field that none matches is either left out of the rollout, or is input for a container, where
// a variable may well be meant for the shell or the kubelet. Such a field is copied as it is.
type variableRules struct {
	// refused are the fields whose value decides something.
	refused *regexp.Regexp
	// carried are the fields that are copied into the rollout, and that nothing expands at run time.
	carried *regexp.Regexp
}

// noField is the pattern that matches no field's path.
const noField = `$`

func newVariableRules(refused, carried string) variableRules {
	return variableRules{regexp.MustCompile(`^(` + refused + `)`), regexp.MustCompile(`^(` + carried + `)`)}
}

// checkVariables refuses the variables whose values the conversion needs, and warns of those that it copies.
func (c *conversion) checkVariables(o manifest.Object, rules variableRules) error {
	for field, text := range o.Strings() {
		switch isTemplate := strings.Contains(text, "{{"); {
		case !isTemplate && !variable.MatchString(text):
		// Printing the rollout as YAML could change the quotes inside a template.
		case rules.refused.MatchString(field), isTemplate && rules.carried.MatchString(field):
			return needsValue(field, text)
		case rules.carried.MatchString(field) && len(c.variableFields) < maxVariableFields && !slices.Contains(c.variableFields, field):
			c.variableFields = append(c.variableFields, field)
		}
	}
	return nil
}

// carryVariables notes a field for the warning, if its text has a variable.
func (c *conversion) carryVariables(field, text string) {
	if variable.MatchString(text) && !slices.Contains(c.variableFields, field) {
		c.variableFields = append(c.variableFields, field)
	}
}

// maxVariableFields is how many fields a warning names.
const maxVariableFields = 20

func needsValue(field, text string) error {
	return fmt.Errorf("%s: %q has a variable, and import needs its value; substitute or render the file first, or import what kubectl get -o yaml prints", field, text)
}

// WithSampleValues returns the rollout as JSON, with a valid value in place of each variable, so that the rest of it can be validated.
func WithSampleValues(r *v1alpha1.NodeRollout) ([]byte, error) {
	r = r.DeepCopy()
	for i, w := range r.Spec.Windows {
		if variable.MatchString(w.TimeZone) {
			r.Spec.Windows[i].TimeZone = "UTC"
		}
	}
	data, err := json.Marshal(r)
	// The values differ, because two variables can be keys of one map.
	count := 0
	return variable.ReplaceAllFunc(data, func([]byte) []byte {
		count++
		return fmt.Appendf(nil, "x%d", count)
	}), err
}

// keepFluxOptOut copies the mark that tells Flux to leave an object's variables alone.
// Without it, Flux would replace the variables of the Job's script with nothing.
func (c *conversion) keepFluxOptOut(labels, annotations map[string]string) {
	const key = "kustomize.toolkit.fluxcd.io/substitute"
	if labels[key] == "disabled" || annotations[key] == "disabled" {
		c.annotations = map[string]string{key: "disabled"}
	}
}
