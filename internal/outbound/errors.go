package outbound

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"net"
	"syscall"
)

// DescribeError returns a fixed text for each kind of error, because the error's own text contains
// ports, addresses and times.
func DescribeError(ctx context.Context, err error) string {
	lookup, unresolved := errors.AsType[*net.DNSError](err)
	operation, _ := errors.AsType[*net.OpError](err)
	switch {
	case ctx.Err() != nil:
		return "it did not answer within " + Timeout.String()
	case unresolved && lookup.IsNotFound:
		return "its host is not in DNS"
	case unresolved:
		return "its host could not be looked up"
	case operation != nil && operation.Op == "proxyconnect":
		return "the proxy could not be reached"
	case errors.Is(err, syscall.ECONNREFUSED):
		return "it refused the connection"
	case operation != nil && operation.Op == "dial":
		return "it could not be reached"
	case is[x509.UnknownAuthorityError](err):
		return "its certificate is from an unknown authority, which ca.crt in its credentials must name"
	case is[x509.HostnameError](err):
		return "its certificate is for another host"
	case is[*tls.CertificateVerificationError](err):
		return "its certificate has expired or is not valid"
	case is[tls.RecordHeaderError](err):
		return "it does not speak TLS"
	case operation != nil && operation.Op == "remote error":
		return "it refused the TLS handshake"
	}
	// A malformed response and a reset get the same text, because which is noticed first is a race.
	return "it gave no complete HTTP answer"
}

func is[E error](err error) bool {
	_, found := errors.AsType[E](err)
	return found
}
