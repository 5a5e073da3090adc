package nodes

import (
	"context"
	"errors"
	"net/http"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"

	"github.com/rollbook/rollbook/test/host"
	"github.com/rollbook/rollbook/test/lab"
	"github.com/rollbook/rollbook/test/nodes/debian"
	"github.com/rollbook/rollbook/test/nodes/images"
	"github.com/rollbook/rollbook/test/nodes/machine"
)

// The releases of Kubernetes that a cluster can start at, or be upgraded to.
const (
	OldKubernetes = "v1.33.4"
	NewKubernetes = "v1.34.3"
)

const rollbookTag = "v0.0.0-lab"

// artifacts are the root file system, programs, images and packages that clusters are built from.
type artifacts struct {
	checkout, root    string
	kubectl, rollbook string
	registry          *images.Registry
	// web serves the registry and the apt repositories.
	web *http.ServeMux
}

func prepareArtifacts(ctx context.Context, in host.Installer) (s artifacts, err error) {
	if s.checkout, err = lab.RepoRoot(); err != nil {
		return s, err
	}
	if s.root, err = in.Folder(ctx, debian.Root(machine.HostUID)); err != nil {
		return s, err
	}
	etcd, err := in.Folder(ctx, host.Etcd())
	if err != nil {
		return s, err
	}
	if s.registry, err = images.NewRegistry(ctx, s.root); err != nil {
		return s, err
	}
	s.web = http.NewServeMux()
	s.web.Handle("/v2/", s.registry)
	for _, version := range []string{OldKubernetes, NewKubernetes} {
		err = errors.Join(err, s.addRelease(ctx, in, version, filepath.Join(etcd, "etcd")))
	}
	if err == nil {
		host.Logf(in.Progress, "building rollbook's image")
		err = host.WithHeartbeat(in.Progress, "building rollbook's image", func() error { return s.build(ctx) })
	}
	if err != nil {
		s.registry.Close()
	}
	return s, err
}

func (s *artifacts) addRelease(ctx context.Context, in host.Installer, version, etcd string) error {
	bundle := host.Kubernetes(version, "kubeadm", "kubelet", "kubectl", "kube-proxy", "kube-apiserver", "kube-controller-manager", "kube-scheduler")
	// Package lab caches a smaller set of programs under the default name.
	bundle.Name = "kubernetes-nodes"
	programs, err := in.Folder(ctx, bundle)
	if err != nil {
		return err
	}
	s.kubectl = filepath.Join(programs, "kubectl")
	packages, err := in.Folder(ctx, debian.Repository(version, programs))
	if err != nil {
		return err
	}
	path := debian.RepositoryPath(version)
	s.web.Handle(path, http.StripPrefix(strings.TrimSuffix(path, "/"), http.FileServer(http.Dir(packages))))
	return s.registry.AddKubernetes(ctx, version, programs, etcd)
}

// build makes the images whose source is in the checkout.
func (s *artifacts) build(ctx context.Context) error {
	dist, platform := filepath.Join(s.checkout, "bin", "nodes"), "linux/"+runtime.GOARCH
	s.rollbook = filepath.Join(dist, platform, "rollbook")
	image := exec.Command("make", "-C", s.checkout, "image", "IMAGE="+s.registry.Address()+"/rollbook",
		"VERSION="+rollbookTag, "PLATFORMS="+platform, "DIST="+dist)
	if _, err := host.Output(ctx, image); err != nil {
		return err
	}
	plugin := filepath.Join(dist, "device-plugin")
	build := host.GoCommand(filepath.Join(s.checkout, "test"), "build", "-trimpath", "-o", plugin, "./nodes/deviceplugin")
	build.Env = append(build.Env, "CGO_ENABLED=0")
	if _, err := host.Output(ctx, build); err != nil {
		return err
	}
	return errors.Join(s.registry.AddWorkloads(ctx, plugin), s.registry.AddPrivate(ctx))
}
