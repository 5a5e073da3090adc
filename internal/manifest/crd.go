package manifest

import (
	_ "embed"
	"reflect"
	"sync"

	"k8s.io/apiextensions-apiserver/pkg/apis/apiextensions"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/cel"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	celconfig "k8s.io/apiserver/pkg/apis/cel"
	"sigs.k8s.io/yaml"

	"github.com/rollbook/rollbook/api/v1alpha1"
)

// These are copies of the CRDs in deploy/crd, made by make generate.
var (
	//go:embed crd.yaml
	rolloutCRD []byte
	//go:embed nodebudget_crd.yaml
	nodeBudgetCRD []byte
)

// The schemas are loaded on first use, so that commands that read no file do not pay for them.
var (
	rolloutSchema    = sync.OnceValue(func() *crdSchema { return loadSchema[v1alpha1.NodeRollout](rolloutCRD) })
	nodeBudgetSchema = sync.OnceValue(func() *crdSchema { return loadSchema[v1alpha1.NodeBudget](nodeBudgetCRD) })
)

// crdSchema is a CRD's schema, and its CEL rules, compiled.
type crdSchema struct {
	structural *schema.Structural
	rules      *cel.Validator
	goType     reflect.Type
}

// loadSchema has only built-in input, so an error is a bug that any test of this package finds.
func loadSchema[T any](crdYAML []byte) *crdSchema {
	var crd apiextensionsv1.CustomResourceDefinition
	utilruntime.Must(yaml.Unmarshal(crdYAML, &crd))
	var props apiextensions.JSONSchemaProps
	utilruntime.Must(apiextensionsv1.Convert_v1_JSONSchemaProps_To_apiextensions_JSONSchemaProps(crd.Spec.Versions[0].Schema.OpenAPIV3Schema, &props, nil))
	structural, err := schema.NewStructural(&props)
	utilruntime.Must(err)
	return &crdSchema{structural, cel.NewValidator(structural, true, celconfig.PerCallLimit), reflect.TypeFor[T]()}
}
