package compat

import (
	"fmt"
	"regexp"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/rollbook/rollbook/internal/manifest"
)

// environment is a container's variables, as the kubelet would set them.
type environment map[string]envValue

// envValue is a variable's text or, if the input does not show that, where it comes from.
type envValue struct {
	text, from string
}

// maxEnvValue is Linux's limit for one argument or variable. Variables that refer to each other could grow without end.
const maxEnvValue = 128 << 10

// environment reads the ConfigMaps of the input. It never reads a Secret, so that none can be printed.
func (c *conversion) environment(namespace string, container *corev1.Container) (environment, error) {
	env := environment{}
	for _, source := range container.EnvFrom {
		if source.SecretRef != nil {
			c.pause(fmt.Sprintf("envFrom can set any flag from Secret %s, which import cannot read", source.SecretRef.Name))
		}
		if source.ConfigMapRef == nil {
			continue
		}
		configMap, err := c.configMap(namespace, source.ConfigMapRef.Name)
		if err != nil {
			return nil, err
		} else if configMap == nil {
			c.pause(fmt.Sprintf("envFrom can set any flag from ConfigMap %s, which is not in the input", source.ConfigMapRef.Name))
			continue
		}
		for key, text := range configMap.Data {
			env[source.Prefix+key] = envValue{text: text}
		}
		if len(env) > maxKuredSettings {
			return nil, fmt.Errorf("envFrom sets more than %d variables; keep those that kured reads", maxKuredSettings)
		}
	}
	for _, v := range container.Env {
		switch from := v.ValueFrom; {
		case from == nil:
			env[v.Name] = env.expand(v.Value)
		case from.SecretKeyRef != nil:
			env[v.Name] = envValue{from: "Secret " + from.SecretKeyRef.Name}
		case from.ConfigMapKeyRef != nil:
			configMap, err := c.configMap(namespace, from.ConfigMapKeyRef.Name)
			if err != nil {
				return nil, err
			} else if configMap == nil {
				env[v.Name] = envValue{from: "ConfigMap " + from.ConfigMapKeyRef.Name + " outside the input"}
			} else if text, found := configMap.Data[from.ConfigMapKeyRef.Key]; found {
				env[v.Name] = envValue{text: text}
			}
		default:
			env[v.Name] = envValue{from: "the running pod"}
		}
	}
	return env, nil
}

// configMap returns nil if the input lacks it. An object without a namespace is in whichever it is applied to.
func (in *Importer) configMap(namespace, name string) (*corev1.ConfigMap, error) {
	key := namespace + "/" + name
	if known, found := in.decodedConfigMaps[key]; found {
		return known, nil
	}
	for _, o := range in.configMaps[name] {
		configMap, err := manifest.Decode[corev1.ConfigMap](o)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", o, err)
		}
		if namespace == "" || configMap.Namespace == "" || configMap.Namespace == namespace {
			in.decodedConfigMaps[key] = configMap
			break
		}
	}
	return in.decodedConfigMaps[key], nil
}

var envReference = regexp.MustCompile(`\$\$|\$\([^)]*\)`)

// expand replaces $(NAME) and $$ as the kubelet does. A reference to a variable that is not set stays as it is.
func (env environment) expand(text string) (expanded envValue) {
	size := 0
	expanded.text = envReference.ReplaceAllStringFunc(text, func(reference string) string {
		if reference == "$$" {
			return "$"
		}
		value, found := env[strings.TrimSuffix(reference[2:], ")")]
		if !found {
			return reference
		}
		if size += len(value.text); size > maxEnvValue {
			value = envValue{from: "variables that add up to more than 128 KiB"}
		}
		if value.from != "" {
			expanded.from = value.from
		}
		return value.text
	})
	return expanded
}
