package slim

import (
	"encoding/json"
	"errors"
	"path"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/rollbook/rollbook/api/v1alpha1"
	"github.com/rollbook/rollbook/internal/event"
	"github.com/rollbook/rollbook/internal/expression"
	"github.com/rollbook/rollbook/internal/weburl"
)

func (r *specReader) gate(field string, g v1alpha1.Gate) event.Gate {
	gate := event.Gate{Name: g.Name, Hash: GateHash(g), For: duration(g.For, 0)}
	kinds := []bool{g.Prometheus != nil, g.HTTP != nil, g.Pods != nil, g.Objects != nil}
	switch {
	case len(slices.DeleteFunc(kinds, func(set bool) bool { return !set })) != 1:
		r.problem(field, errors.New("needs exactly one of prometheus, http, pods and objects"))
	case g.Prometheus != nil:
		gate.Kind, gate.Host, gate.Query = event.PrometheusGate, r.host(field+".prometheus.url", g.Prometheus.URL), Text(g.Prometheus.Query)
	case g.HTTP != nil:
		gate.Kind, gate.Host = event.HTTPGate, r.host(field+".http.url", g.HTTP.URL)
	case g.Pods != nil:
		gate.Kind, gate.Pods = event.PodsGate, r.podSet(field+".pods", g.Pods)
	default:
		r.checkObjects(field+".objects", g.Objects)
		gate.Kind, gate.Objects, gate.Query = event.ObjectsGate, Text(g.Objects.APIVersion+" "+g.Objects.Kind), Text(g.Objects.Expression)
	}
	return gate
}

// checkObjects finds the mistakes that show without a cluster.
func (r *specReader) checkObjects(field string, g *v1alpha1.ObjectsGate) {
	if namesSecrets(g) {
		r.problem(field+".kind", errors.New("cannot be Secret"))
	}
	// The two parts become a request's path.
	version, err := schema.ParseGroupVersion(g.APIVersion)
	if err != nil || len(validation.IsDNS1035Label(version.Version)) > 0 || version.Group != "" && len(validation.IsDNS1123Subdomain(version.Group)) > 0 {
		r.problem(field+".apiVersion", errors.New("must be a group and a version, such as longhorn.io/v1beta2, or v1"))
	}
	r.selector(field+".selector", g.Selector)
	if _, err := expression.Compile(g.Expression); err != nil {
		r.problem(field+".expression", err)
	}
}

// namesSecrets also knows the misspellings, so that nobody is told to correct one. Another group's kind Secret is not meant.
func namesSecrets(g *v1alpha1.ObjectsGate) bool {
	group, _ := path.Split(strings.ToLower(strings.TrimSpace(g.APIVersion)))
	return slices.Contains([]string{"", "/", "core/"}, group) &&
		slices.Contains([]string{"secret", "secrets", "secretlist"}, strings.ToLower(strings.TrimSpace(g.Kind)))
}

// host returns the URL's host. Its error does not quote the URL, which may contain a secret.
func (r *specReader) host(field, address string) string {
	host, ok := weburl.Host(address)
	if !ok {
		r.problem(field, errors.New("must be an http or https URL without a user or password"))
		return ""
	}
	return Text(host)
}

// GateHash returns a hash of the gate's whole spec.
func GateHash(g v1alpha1.Gate) string {
	// Marshalling structs of strings cannot fail.
	encoded, _ := json.Marshal(g)
	return digest(encoded)
}
