package apiserver

import (
	"cmp"

	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"

	"github.com/rollbook/rollbook/api/v1alpha1"
)

// Client is the typed client for Kubernetes' own resources, together with one for NodeRollouts.
type Client struct {
	kubernetes.Interface
	Rollouts dynamic.ResourceInterface
	Config   *rest.Config
}

// NewClient sends no request.
func NewClient(config *rest.Config) (*Client, error) {
	typed, typedErr := kubernetes.NewForConfig(config)
	custom, customErr := dynamic.NewForConfig(config)
	if err := cmp.Or(typedErr, customErr); err != nil {
		return nil, err
	}
	return &Client{typed, custom.Resource(v1alpha1.Resource), config}, nil
}
