package slim

import (
	"encoding/json"
	"errors"
	"net/url"

	"github.com/rollbook/rollbook/api/v1alpha1"
	"github.com/rollbook/rollbook/internal/event"
)

func (r *specReader) gate(field string, g v1alpha1.Gate) event.Gate {
	gate := event.Gate{Name: g.Name, Hash: GateHash(g), For: duration(g.For, 0)}
	switch {
	case g.Prometheus != nil && g.HTTP == nil && g.Pods == nil:
		gate.Kind, gate.Host, gate.Query = event.PrometheusGate, r.host(field+".prometheus.url", g.Prometheus.URL), Text(g.Prometheus.Query)
	case g.HTTP != nil && g.Prometheus == nil && g.Pods == nil:
		gate.Kind, gate.Host = event.HTTPGate, r.host(field+".http.url", g.HTTP.URL)
	case g.Pods != nil && g.Prometheus == nil && g.HTTP == nil:
		gate.Kind, gate.Pods = event.PodsGate, r.podSet(field+".pods", g.Pods)
	default:
		r.problem(field, errors.New("needs exactly one of prometheus, http and pods"))
	}
	return gate
}

// host returns the URL's host. Its error does not quote the URL, which may contain a secret.
func (r *specReader) host(field, address string) string {
	u, err := url.Parse(address)
	if err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Host == "" || u.User != nil {
		r.problem(field, errors.New("must be an http or https URL without a user or password"))
		return ""
	}
	return Text(u.Host)
}

// GateHash returns a hash of the gate's whole spec.
func GateHash(g v1alpha1.Gate) string {
	// Marshalling structs of strings cannot fail.
	encoded, _ := json.Marshal(g)
	return digest(encoded)
}
