package apiserver

import (
	"context"
	"encoding/json"

	"k8s.io/apimachinery/pkg/version"
	"k8s.io/client-go/kubernetes"

	"github.com/rollbook/rollbook/internal/event"
	"github.com/rollbook/rollbook/internal/slim"
)

// ReadVersion reads the API server's version. The version is empty if the cluster does not let rollbook read it.
func ReadVersion(ctx context.Context, client kubernetes.Interface) (*event.Server, error) {
	body, err := client.Discovery().RESTClient().Get().AbsPath("/version").DoRaw(ctx)
	if err != nil && !forbiddenOrNotFound(err) {
		return nil, err
	}
	var info version.Info
	if err != nil || json.Unmarshal(body, &info) != nil {
		return &event.Server{}, nil //nolint:nilerr // rollbook goes on without the version, as it does without any optional right.
	}
	return &event.Server{Version: slim.Text(info.GitVersion)}, nil
}
