package main

import (
	"bytes"
	"context"
	"encoding/pem"
	"fmt"
	"io"
	"strings"

	"github.com/google/go-containerregistry/pkg/authn"
	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/google/go-containerregistry/pkg/v1/tarball"
	"github.com/google/go-containerregistry/pkg/v1/types"
	"golang.org/x/crypto/x509roots/fallback/bundle"
)

// user is the chart's runAsUser. It is numeric, because a kubelet cannot check runAsNonRoot against a name.
const user = 65532

func (r release) push(ctx context.Context, repository string, out io.Writer) error {
	// Strict validation keeps a name without a registry from defaulting to a public one.
	repo, err := name.NewRepository(repository, name.StrictValidation)
	if err != nil {
		return fmt.Errorf("IMAGE=%q is not a registry's host and a path: %w; try: IMAGE=REGISTRY/rollbook, and VERSION for the tag", repository, err)
	}
	index, err := r.index()
	if err != nil {
		return err
	}
	digest, err := index.Digest()
	if err != nil {
		return err
	}
	tag := repo.Tag(r.version)
	if err := remote.WriteIndex(tag, index, remote.WithContext(ctx), remote.WithAuthFromKeychain(authn.DefaultKeychain)); err != nil {
		return fmt.Errorf("cannot push %s: %w; check the name, and the login in ~/.docker/config.json", tag, err)
	}
	_, err = fmt.Fprintf(out, "pushed %s@%s\nfor the chart: --set image.repository=%s --set image.digest=%[2]s\n", tag, digest, repo)
	return err
}

func (r release) index() (v1.ImageIndex, error) {
	base, err := layer(
		folder("etc", 0), folder("etc/ssl", 0), folder("etc/ssl/certs", 0),
		file("etc/ssl/certs/ca-certificates.crt", 0o644, roots()),
		folder("var", 0), folder("var/lib", 0), folder("var/lib/rollbook", user),
	)
	if err != nil {
		return nil, err
	}
	var index v1.ImageIndex = empty.Index
	for _, p := range r.platforms {
		image, err := r.image(p, base)
		if err != nil {
			return nil, err
		}
		index = mutate.AppendManifests(index, mutate.IndexAddendum{
			Add: image, Descriptor: v1.Descriptor{Platform: &v1.Platform{OS: p.os, Architecture: p.arch}},
		})
	}
	return index, nil
}

func (r release) image(p platform, base v1.Layer) (v1.Image, error) {
	const bin = "/usr/local/bin"
	binary, err := r.binary(p)
	if err != nil {
		return nil, err
	}
	program, err := layer(folder("usr", 0), folder("usr/local", 0), folder("usr/local/bin", 0),
		file(strings.TrimPrefix(bin, "/")+"/rollbook", 0o755, binary))
	if err != nil {
		return nil, err
	}
	image := mutate.ConfigMediaType(mutate.MediaType(empty.Image, types.OCIManifestSchema1), types.OCIConfigJSON)
	image, err = mutate.ConfigFile(image, &v1.ConfigFile{
		OS: p.os, Architecture: p.arch, RootFS: v1.RootFS{Type: "layers"},
		Config: v1.Config{
			Entrypoint: []string{bin + "/rollbook"},
			Env:        []string{"PATH=" + bin},
			User:       fmt.Sprintf("%d:%[1]d", user),
			Labels: map[string]string{
				"org.opencontainers.image.title":    "rollbook",
				"org.opencontainers.image.version":  r.version,
				"org.opencontainers.image.licenses": "Apache-2.0",
			},
		},
	})
	if err != nil {
		return nil, err
	}
	return mutate.AppendLayers(image, base, program)
}

func layer(entries ...entry) (v1.Layer, error) {
	packed, err := pack(entries...)
	if err != nil {
		return nil, err
	}
	open := func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(packed)), nil }
	return tarball.LayerFromOpener(open, tarball.WithMediaType(types.OCILayer))
}

// roots returns Mozilla's root certificates, for gates and the sink. The build machine's own would
// not be reproducible, and might include a proxy's.
func roots() []byte {
	var all []byte
	for root := range bundle.Roots() {
		// Skip roots with constraints, which a PEM file cannot express.
		if root.Constraint == nil {
			all = append(all, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: root.Certificate})...)
		}
	}
	return all
}
