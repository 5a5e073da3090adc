// Package apiserver is what the controller and the commands share in talking to the Kubernetes API server:
// the client configuration, the errors for a cluster that does not answer, and the two reads that no
// informer covers, which are the server's version and where rollbook's own pod can run.
package apiserver
