package lease

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"math"
	"regexp"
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

var (
	// ErrNoEndpoint means that no one holds the Lease, or that the holder has not advertised an endpoint.
	ErrNoEndpoint = errors.New("no running rollbook holds the Lease " + Namespace + "/" + Name)
	// ErrGarbledEndpoint means that the Lease has a holder, and an endpoint that rollbook cannot have written.
	ErrGarbledEndpoint = errors.New("the annotation " + endpointKey + " of the Lease " + Namespace + "/" + Name + " is garbled")
)

// namePattern is wider than the rule for a pod's name, because outside a cluster rollbook gives its host's name.
var namePattern = regexp.MustCompile(`^\w[\w.-]{0,252}$`)

func (e Endpoint) valid() bool {
	return namePattern.MatchString(e.Namespace) && namePattern.MatchString(e.Pod) && e.Port > 0 && e.Port <= math.MaxUint16
}

// Locate returns the holder's endpoint.
func Locate(ctx context.Context, leases coordinationclient.LeasesGetter) (Endpoint, error) {
	lease, err := leases.Leases(Namespace).Get(ctx, Name, metav1.GetOptions{})
	if err != nil {
		return Endpoint{}, err
	}
	text, advertised := lease.Annotations[endpointKey]
	if holder := lease.Spec.HolderIdentity; holder == nil || *holder == "" || !advertised {
		return Endpoint{}, ErrNoEndpoint
	}
	var e Endpoint
	if json.Unmarshal([]byte(text), &e) != nil || !e.valid() {
		return Endpoint{}, ErrGarbledEndpoint
	}
	if renewed := lease.Spec.RenewTime; renewed != nil {
		e.Renewed = renewed.Time
	}
	return e, nil
}
