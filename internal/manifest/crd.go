package manifest

import (
	_ "embed"
	"sync"

	"k8s.io/apiextensions-apiserver/pkg/apis/apiextensions"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/cel"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	celconfig "k8s.io/apiserver/pkg/apis/cel"
	"sigs.k8s.io/yaml"
)

// crdYAML is a copy of the CRD in deploy/crd, made by make generate.
//
//go:embed crd.yaml
var crdYAML []byte

// rolloutSchema is the CRD's schema, and its CEL rules, compiled.
type rolloutSchema struct {
	structural *schema.Structural
	rules      *cel.Validator
}

// loadSchema runs on first use, so that commands that read no file do not pay for it.
// Its only input is built in, so an error is a bug that any test of this package finds.
var loadSchema = sync.OnceValue(func() *rolloutSchema {
	var crd apiextensionsv1.CustomResourceDefinition
	utilruntime.Must(yaml.Unmarshal(crdYAML, &crd))
	var props apiextensions.JSONSchemaProps
	utilruntime.Must(apiextensionsv1.Convert_v1_JSONSchemaProps_To_apiextensions_JSONSchemaProps(crd.Spec.Versions[0].Schema.OpenAPIV3Schema, &props, nil))
	structural, err := schema.NewStructural(&props)
	utilruntime.Must(err)
	return &rolloutSchema{structural, cel.NewValidator(structural, true, celconfig.PerCallLimit)}
})
