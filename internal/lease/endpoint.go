package lease

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	coordinationclient "k8s.io/client-go/kubernetes/typed/coordination/v1"
)

const endpointKey = "rollbook.dev/api"

// Endpoint is where the holder serves its API.
type Endpoint struct {
	Namespace string `json:"namespace"`
	Pod       string `json:"pod"`
	Port      int    `json:"port"`
	// Certificate is the Fingerprint of the API's certificate, or empty without TLS.
	Certificate string `json:"certificate,omitempty"`
	// Renewed is when the holder last renewed the Lease, by its own clock. Locate sets it.
	Renewed time.Time `json:"-"`
}

// Expired reports whether the Lease has expired. It compares the clocks of two machines, so use it only for messages.
func (e Endpoint) Expired(now time.Time) bool {
	return !e.Renewed.IsZero() && now.Sub(e.Renewed) > duration
}

// Fingerprint returns the SHA-256 of a DER-encoded certificate.
func Fingerprint(certificate []byte) string {
	sum := sha256.Sum256(certificate)
	return "sha256:" + hex.EncodeToString(sum[:])
}

// Advertise makes every later renewal write the endpoint to the Lease.
func (l *Lease) Advertise(endpoint func() Endpoint) {
	l.lock.mu.Lock()
	defer l.lock.mu.Unlock()
	l.lock.endpoint = endpoint
}

// ErrNoEndpoint means that no one holds the Lease, or that the holder has not advertised an endpoint.
var ErrNoEndpoint = errors.New("no running rollbook holds the Lease " + Namespace + "/" + Name)

// Locate returns the holder's endpoint.
func Locate(ctx context.Context, leases coordinationclient.LeasesGetter) (Endpoint, error) {
	lease, err := leases.Leases(Namespace).Get(ctx, Name, metav1.GetOptions{})
	if err != nil {
		return Endpoint{}, err
	}
	var e Endpoint
	if holder := lease.Spec.HolderIdentity; holder == nil || *holder == "" ||
		json.Unmarshal([]byte(lease.Annotations[endpointKey]), &e) != nil || e.Namespace == "" || e.Pod == "" || e.Port <= 0 {
		return Endpoint{}, ErrNoEndpoint
	}
	if renewed := lease.Spec.RenewTime; renewed != nil {
		e.Renewed = renewed.Time
	}
	return e, nil
}
