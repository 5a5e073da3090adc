package lab

import (
	"context"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
)

// The versions that the lab installs.
const (
	kubernetesVersion = "v1.34.3"
	etcdVersion       = "v3.7.4"
	kwokVersion       = "v0.8.0"
)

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
func (in installer) findAll(ctx context.Context) (map[string]string, error) {
	bundles := []bundle{
		{"kubernetes", kubernetesVersion, kubernetesPrograms, "a download of up to 300 MB", installKubernetes},
		{etcd, etcdVersion, []string{etcd}, "a build of about a minute", buildEtcd},
		{kwok, kwokVersion, []string{kwok}, "a build of about three minutes", buildKwok},
	}
	all := map[string]string{}
	for _, b := range bundles {
		paths, err := in.find(ctx, b)
		if err != nil {
			return nil, err
		}
		maps.Copy(all, paths)
	}
	return all, nil
}

func installKubernetes(ctx context.Context, bin, scratch string) error {
	if micromamba, err := exec.LookPath("micromamba"); err == nil {
		return installFromCondaForge(ctx, micromamba, bin, scratch)
	}
	if runtime.GOOS != "linux" {
		return fmt.Errorf("the servers have no official release for %s; put %s on PATH",
			runtime.GOOS, strings.Join(kubernetesPrograms, ", "))
	}
	return downloadRelease(ctx, releaseURL+"/"+kubernetesVersion+"/bin/linux/"+runtime.GOARCH, kubernetesPrograms, bin)
}

func installFromCondaForge(ctx context.Context, micromamba, bin, scratch string) error {
	prefix := filepath.Join(scratch, "env")
	version := strings.TrimPrefix(kubernetesVersion, "v")
	_, err := output(ctx, exec.Command(micromamba, "create", "--yes", "--quiet", "--prefix", prefix,
		"--override-channels", "--channel", "conda-forge", "kubernetes-server="+version, "kubernetes-client="+version))
	if err != nil {
		return err
	}
	// The programs need nothing else of the environment, so they can leave it.
	for _, program := range kubernetesPrograms {
		if err := os.Rename(filepath.Join(prefix, "bin", program), filepath.Join(bin, program)); err != nil {
			return err
		}
	}
	return nil
}

// buildEtcd works in a module of its own: etcd's has replace directives, which
// go install refuses.
func buildEtcd(ctx context.Context, bin, scratch string) error {
	const server = "go.etcd.io/etcd/server/v3"
	for _, args := range [][]string{
		{"mod", "init", "etcd"},
		{"get", "-tool", server + "@" + etcdVersion},
		{"build", "-o", filepath.Join(bin, etcd), server},
	} {
		if _, err := output(ctx, goCommand(scratch, args...)); err != nil {
			return err
		}
	}
	return nil
}

func buildKwok(ctx context.Context, bin, scratch string) error {
	cmd := goCommand(scratch, "install", "sigs.k8s.io/kwok/cmd/kwok@"+kwokVersion)
	cmd.Env = append(cmd.Env, "GOBIN="+bin)
	_, err := output(ctx, cmd)
	return err
}

func goCommand(dir string, args ...string) *exec.Cmd {
	cmd := exec.Command("go", args...)
	cmd.Dir = dir
	cmd.Env = append(cmd.Environ(), "GOWORK=off")
	return cmd
}

// isolatedEnv is the caller's environment without anything that could lead a
// program to another cluster, or to the user's own settings and caches.
func isolatedEnv(home, kubeconfig string) []string {
	env := slices.DeleteFunc(os.Environ(), func(entry string) bool {
		return slices.ContainsFunc([]string{"KUBE", "KWOK_", "ETCD_", "XDG_"}, func(prefix string) bool {
			return strings.HasPrefix(entry, prefix)
		})
	})
	return append(env, "HOME="+home, "KUBECONFIG="+kubeconfig)
}
