package host

import (
	"os"
	"os/exec"
	"slices"
	"strings"
)

// GoCommand runs go in dir, outside any workspace.
func GoCommand(dir string, args ...string) *exec.Cmd {
	cmd := exec.Command("go", args...)
	cmd.Dir = dir
	cmd.Env = append(cmd.Environ(), "GOWORK=off")
	return cmd
}

// IsolatedEnv returns the current environment without the variables that could point a program at another cluster,
// or at the user's own settings and caches.
func IsolatedEnv(home, kubeconfig string) []string {
	env := slices.DeleteFunc(os.Environ(), func(entry string) bool {
		return slices.ContainsFunc([]string{"KUBE", "KWOK_", "ETCD_", "XDG_"}, func(prefix string) bool {
			return strings.HasPrefix(entry, prefix)
		})
	})
	return append(env, "HOME="+home, "KUBECONFIG="+kubeconfig)
}
