package debian

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"

	"github.com/rollbook/rollbook/test/host"
)

// KubernetesPackages are the packages in a [Repository]. Each contains only the program of the same name.
var KubernetesPackages = []string{"kubeadm", "kubectl", "kubelet"}

// RepositoryPath is where pkgs.k8s.io has the packages of a release, such as v1.34.3.
func RepositoryPath(version string) string {
	return "/core:/stable:/" + version[:strings.LastIndex(version, ".")] + "/deb/"
}

// Repository is a flat apt repository of one release, whose programs are in the folder programs.
func Repository(version, programs string) host.Bundle {
	return host.Bundle{
		Name: "kubernetes-packages", Version: version, Files: []string{"Packages"}, CostHint: "a few seconds",
		Install: func(ctx context.Context, repository, scratch string) error {
			var index strings.Builder
			for _, name := range KubernetesPackages {
				control := fmt.Sprintf("Package: %s\nVersion: %s-1.1\nArchitecture: %s\nMaintainer: the lab\nDescription: %[1]s\n",
					name, strings.TrimPrefix(version, "v"), runtime.GOARCH)
				deb := filepath.Join(repository, name+".deb")
				if err := pack(ctx, control, filepath.Join(programs, name), filepath.Join(scratch, name), deb); err != nil {
					return err
				}
				content, err := os.ReadFile(deb)
				if err != nil {
					return err
				}
				fmt.Fprintf(&index, "%sFilename: %s.deb\nSize: %d\nSHA256: %x\n\n", control, name, len(content), sha256.Sum256(content))
			}
			return os.WriteFile(filepath.Join(repository, "Packages"), []byte(index.String()), 0o644)
		},
	}
}

func pack(ctx context.Context, control, program, tree, deb string) error {
	err := errors.Join(
		os.MkdirAll(filepath.Join(tree, "DEBIAN"), 0o755),
		os.MkdirAll(filepath.Join(tree, "usr/bin"), 0o755),
		os.WriteFile(filepath.Join(tree, "DEBIAN/control"), []byte(control), 0o644),
		os.Link(program, filepath.Join(tree, "usr/bin", filepath.Base(program))),
	)
	if err != nil {
		return err
	}
	_, err = host.Output(ctx, exec.Command("dpkg-deb", "-Znone", "--root-owner-group", "--build", tree, deb))
	return err
}
