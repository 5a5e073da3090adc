package host

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
)

const etcdVersion = "v3.7.4"

// condaPackages names the conda-forge package of each program of Kubernetes.
var condaPackages = map[string]string{
	"kube-apiserver":          "kubernetes-server",
	"kube-controller-manager": "kubernetes-server",
	"kube-scheduler":          "kubernetes-server",
	"kubectl":                 "kubernetes-client",
	"kubeadm":                 "kubernetes-node",
	"kubelet":                 "kubernetes-node",
	"kube-proxy":              "kubernetes-node",
}

// Kubernetes returns a bundle of programs from a Kubernetes release, such as v1.34.3. They come from conda-forge
// if micromamba is on PATH, and otherwise from the official release.
func Kubernetes(version string, programs ...string) Bundle {
	return Bundle{
		Name: "kubernetes", Version: version, Files: programs, CostHint: "a download of up to 300 MB",
		Install: func(ctx context.Context, bin, scratch string) error {
			if micromamba, err := exec.LookPath("micromamba"); err == nil {
				return installFromCondaForge(ctx, micromamba, version, programs, bin, scratch)
			}
			if runtime.GOOS != "linux" {
				return fmt.Errorf("the servers have no official release for %s; put %s on PATH",
					runtime.GOOS, strings.Join(programs, ", "))
			}
			return downloadRelease(ctx, releaseURL+"/"+version+"/bin/linux/"+runtime.GOARCH, programs, bin)
		},
	}
}

func installFromCondaForge(ctx context.Context, micromamba, version string, programs []string, bin, scratch string) error {
	prefix := filepath.Join(scratch, "env")
	args := []string{"create", "--yes", "--quiet", "--prefix", prefix, "--override-channels", "--channel", "conda-forge", "--no-deps"}
	for _, program := range programs {
		if spec := condaPackages[program] + "=" + strings.TrimPrefix(version, "v"); !slices.Contains(args, spec) {
			args = append(args, spec)
		}
	}
	if _, err := Output(ctx, exec.Command(micromamba, args...)); err != nil {
		return err
	}
	// The programs need nothing else from the conda environment, so they can be moved out of it.
	for _, program := range programs {
		if err := os.Rename(filepath.Join(prefix, "bin", program), filepath.Join(bin, program)); err != nil {
			return err
		}
	}
	return nil
}

// Etcd returns a bundle that builds etcd from its Go module.
func Etcd() Bundle {
	return Bundle{Name: "etcd", Version: etcdVersion, Files: []string{"etcd"}, CostHint: "a build of about a minute", Install: buildEtcd}
}

// buildEtcd builds inside a temporary module, because "go install" refuses the replace
// directives in etcd's go.mod.
func buildEtcd(ctx context.Context, bin, scratch string) error {
	const server = "go.etcd.io/etcd/server/v3"
	for _, args := range [][]string{
		{"mod", "init", "etcd"},
		{"get", "-tool", server + "@" + etcdVersion},
		{"build", "-o", filepath.Join(bin, "etcd"), server},
	} {
		if _, err := Output(ctx, GoCommand(scratch, args...)); err != nil {
			return err
		}
	}
	return nil
}
