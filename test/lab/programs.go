package lab

import (
	"cmp"
	"context"
	"maps"
	"os"

	"github.com/rollbook/rollbook/test/host"
)

// The versions that the lab installs.
const (
	kubernetesVersion = "v1.34.3"
	kwokVersion       = "v0.8.0"
)

// SupportedKubernetes lists the releases on which the install is tested, oldest first.
var SupportedKubernetes = []string{"v1.31.4", "v1.33.4", kubernetesVersion}

// DefaultKubernetes returns the release that a lab runs unless its options name one.
func DefaultKubernetes() string {
	return cmp.Or(os.Getenv("ROLLBOOK_LAB_KUBERNETES"), kubernetesVersion)
}

const (
	etcd              = "etcd"
	kwok              = "kwok"
	apiServer         = "kube-apiserver"
	controllerManager = "kube-controller-manager"
	scheduler         = "kube-scheduler"
	kubectl           = "kubectl"
)

var kubernetesPrograms = []string{apiServer, controllerManager, scheduler, kubectl}

// findAll returns the path of every program of the lab, by name.
func findAll(ctx context.Context, in host.Installer, kubernetes string) (map[string]string, error) {
	bundles := []host.Bundle{
		host.Kubernetes(cmp.Or(kubernetes, DefaultKubernetes()), kubernetesPrograms...),
		host.Etcd(),
		{Name: kwok, Version: kwokVersion, Files: []string{kwok}, CostHint: "a build of about three minutes", Install: buildKwok},
	}
	all := map[string]string{}
	for _, b := range bundles {
		paths, err := in.Find(ctx, b)
		if err != nil {
			return nil, err
		}
		maps.Copy(all, paths)
	}
	return all, nil
}

func buildKwok(ctx context.Context, bin, scratch string) error {
	cmd := host.GoCommand(scratch, "install", "sigs.k8s.io/kwok/cmd/kwok@"+kwokVersion)
	cmd.Env = append(cmd.Env, "GOBIN="+bin)
	_, err := host.Output(ctx, cmd)
	return err
}
