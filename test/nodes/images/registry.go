// Package images provides the only registry that the nodes use, and builds every image in it except rollbook's.
// The images are assembled from local programs; none is downloaded.
package images

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"runtime"

	"github.com/google/go-containerregistry/pkg/name"
	"github.com/google/go-containerregistry/pkg/registry"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/google/go-containerregistry/pkg/v1/types"
)

// Host is the registry's name on the nodes. It also stands in for docker.io and registry.k8s.io.
const Host = "registry.test"

// Registry keeps images in memory.
type Registry struct {
	http.Handler
	loopback *httptest.Server
	root     string
	shell    v1.Layer
}

// NewRegistry starts an empty registry, whose images take their tools from a node's root file system.
func NewRegistry(ctx context.Context, root string) (*Registry, error) {
	shell, err := shellLayer(ctx, root)
	if err != nil {
		return nil, err
	}
	handler := registry.New(registry.Logger(log.New(io.Discard, "", 0)))
	return &Registry{Handler: requireLogin(handler), loopback: httptest.NewServer(handler), root: root, shell: shell}, nil
}

// Address is the host and port on loopback to push to.
func (r *Registry) Address() string { return r.loopback.Listener.Addr().String() }

// Close stops listening on loopback.
func (r *Registry) Close() { r.loopback.Close() }

// push adds an image with two layers: the shell and files.
func (r *Registry) push(ctx context.Context, reference, entrypoint string, files *layer) error {
	return r.pushOn(ctx, reference, entrypoint, files, r.shell)
}

// pushOn adds an image that has files on top of the base layers. The environment variable VERSION is
// set to the image's tag.
func (r *Registry) pushOn(ctx context.Context, reference, entrypoint string, files *layer, base ...v1.Layer) error {
	tag, tagErr := name.NewTag(r.Address() + "/" + reference)
	top, err := files.build()
	if err := errors.Join(tagErr, err); err != nil {
		return fmt.Errorf("make the image %s: %w", reference, err)
	}
	image := mutate.ConfigMediaType(mutate.MediaType(empty.Image, types.OCIManifestSchema1), types.OCIConfigJSON)
	image, err = mutate.ConfigFile(image, &v1.ConfigFile{
		OS: "linux", Architecture: runtime.GOARCH, RootFS: v1.RootFS{Type: "layers"},
		Config: v1.Config{
			Entrypoint: []string{entrypoint},
			// The examples run a node's programs with this PATH, which is that of the real busybox.
			Env: []string{"PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin", "VERSION=" + tag.TagStr()},
		},
	})
	if err != nil {
		return err
	}
	if image, err = mutate.AppendLayers(image, append(base, top)...); err != nil {
		return err
	}
	return remote.Write(tag, image, remote.WithContext(ctx))
}
