package apiserver

import (
	"errors"
	"fmt"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	utilnet "k8s.io/apimachinery/pkg/util/net"
)

// Unreachable is the error for a cluster that gave no usable answer.
type Unreachable struct {
	Server string
	Cause  error
}

func (u Unreachable) Error() string {
	return fmt.Sprintf("cannot reach the cluster at %s: %v; check the kubeconfig and that the API server is up", u.Server, u.Cause)
}

// Listening reports whether something accepted the connection.
func (u Unreachable) Listening() bool {
	_, isStatus := errors.AsType[*apierrors.StatusError](u.Cause)
	return isStatus || utilnet.IsProbableEOF(u.Cause) || utilnet.IsConnectionReset(u.Cause)
}

// ErrCredentials is a 401. An API server also answers 401 while it is starting and cannot check tokens yet.
var ErrCredentials = errors.New("does not accept the credentials")

// Explain turns an error that the caller has no special case for into ErrCredentials or Unreachable.
func Explain(server string, err error) error {
	if apierrors.IsUnauthorized(err) {
		return fmt.Errorf("the cluster at %s %w; renew those in the kubeconfig", server, ErrCredentials)
	}
	return Unreachable{server, err}
}

// forbiddenOrNotFound reports whether asking again would get the same error, which is not so while an API server is starting or failing.
func forbiddenOrNotFound(err error) bool {
	return apierrors.IsForbidden(err) || apierrors.IsNotFound(err)
}
