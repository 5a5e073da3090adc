package e2e

import (
	"bytes"
	"context"
	"encoding/json"
	"encoding/pem"
	"errors"
	"net/http"
	"net/http/httptest"
	"sync/atomic"

	admissionv1 "k8s.io/api/admission/v1"
	registrationv1 "k8s.io/api/admissionregistration/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/rollbook/rollbook/test/lab"
)

// addWebhook serves a mutating webhook for nodes, Jobs, rollouts and DaemonSets on loopback, and waits until the API server calls it.
// mutate returns a JSON patch for a write by the controller or a control, or nothing. The webhook lets everything through once stop is called.
func (c *cluster) addWebhook(mutate func(*admissionv1.AdmissionRequest) string) (stop func()) {
	c.t.Helper()
	var called, stopped atomic.Bool
	server := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var review admissionv1.AdmissionReview
		if err := json.NewDecoder(r.Body).Decode(&review); err != nil {
			http.Error(w, err.Error(), http.StatusBadRequest)
			return
		}
		called.Store(true)
		review.Response = &admissionv1.AdmissionResponse{UID: review.Request.UID, Allowed: true}
		if bytes.Contains(review.Request.Options.Raw, []byte(`"fieldManager":"rollbook`)) && !stopped.Load() {
			if patch := mutate(review.Request); patch != "" {
				review.Response.Patch, review.Response.PatchType = []byte(patch), new(admissionv1.PatchTypeJSONPatch)
			}
		}
		// If the API server has hung up, it reports that to whoever was writing.
		_ = json.NewEncoder(w).Encode(review)
	}))
	c.t.Cleanup(server.Close)
	_, err := c.Client.AdmissionregistrationV1().MutatingWebhookConfigurations().Create(c.ctx, &registrationv1.MutatingWebhookConfiguration{
		ObjectMeta: metav1.ObjectMeta{Name: "neighbour"},
		Webhooks: []registrationv1.MutatingWebhook{{
			Name: "neighbour.example.com", AdmissionReviewVersions: []string{"v1"},
			SideEffects: new(registrationv1.SideEffectClassNone), FailurePolicy: new(registrationv1.Ignore),
			ClientConfig: registrationv1.WebhookClientConfig{
				URL: &server.URL, CABundle: pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw}),
			},
			Rules: []registrationv1.RuleWithOperations{{
				Operations: []registrationv1.OperationType{registrationv1.Create, registrationv1.Update},
				Rule:       registrationv1.Rule{APIGroups: []string{"*"}, APIVersions: []string{"*"}, Resources: []string{"nodes", "jobs", "noderollouts", "daemonsets"}},
			}},
		}},
	}, metav1.CreateOptions{})
	c.must(err)
	c.must(lab.Wait(c.ctx, func(ctx context.Context) error {
		nodes, err := c.Client.CoreV1().Nodes().List(ctx, metav1.ListOptions{Limit: 1})
		if err == nil {
			_, err = c.Client.CoreV1().Nodes().Patch(ctx, nodes.Items[0].Name, types.MergePatchType, []byte("{}"), metav1.PatchOptions{DryRun: []string{metav1.DryRunAll}})
		}
		if err == nil && !called.Load() {
			return errors.New("the webhook is not in force")
		}
		return err
	}))
	return func() { stopped.Store(true) }
}
