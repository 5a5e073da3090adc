package manifest

import (
	_ "embed"
	"fmt"
	"sync"

	"k8s.io/apiextensions-apiserver/pkg/apis/apiextensions"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/cel"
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
var loadSchema = sync.OnceValues(func() (*rolloutSchema, error) {
	var crd apiextensionsv1.CustomResourceDefinition
	if err := yaml.Unmarshal(crdYAML, &crd); err != nil {
		return nil, fmt.Errorf("the built-in CRD does not parse: %w", err)
	}
	var props apiextensions.JSONSchemaProps
	if err := apiextensionsv1.Convert_v1_JSONSchemaProps_To_apiextensions_JSONSchemaProps(crd.Spec.Versions[0].Schema.OpenAPIV3Schema, &props, nil); err != nil {
		return nil, fmt.Errorf("the built-in CRD does not convert: %w", err)
	}
	structural, err := schema.NewStructural(&props)
	if err != nil {
		return nil, fmt.Errorf("the built-in CRD has no structural schema: %w", err)
	}
	return &rolloutSchema{structural, cel.NewValidator(structural, true, celconfig.PerCallLimit)}, nil
})
