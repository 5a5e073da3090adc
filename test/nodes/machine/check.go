package machine

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strings"

	"k8s.io/apimachinery/pkg/util/version"

	"github.com/rollbook/rollbook/test/nodes/cgroup"
)

// Check returns the cgroup layout for the nodes, or an error that says why nodes cannot run on this host.
func Check() (cgroup.Layout, error) {
	if os.Geteuid() != 0 {
		return nil, errors.New(`real nodes need root, to make their cgroups and links; try: sudo env "PATH=$PATH" make test-nodes`)
	}
	release, err := os.ReadFile("/proc/sys/kernel/osrelease")
	if err != nil {
		return nil, err
	}
	if kernel, err := version.ParseGeneric(strings.TrimSpace(string(release))); err != nil || kernel.LessThan(version.MajorMinor(5, 16)) {
		return nil, fmt.Errorf("real nodes need Linux 5.16 or later, and this is %s", strings.TrimSpace(string(release)))
	}
	if limit, _ := os.ReadFile("/proc/sys/user/max_user_namespaces"); len(limit) == 0 || limit[0] == '0' {
		return nil, errors.New("real nodes need user namespaces, which are off; see the sysctl user.max_user_namespaces")
	}
	for _, program := range []string{"apt-get", "dpkg-deb", "chroot", "ip", "nsenter"} {
		if _, err := exec.LookPath(program); err != nil {
			return nil, fmt.Errorf("real nodes need %s on PATH; use Debian or Ubuntu, with iproute2 and util-linux installed", program)
		}
	}
	layout, err := cgroup.Find()
	if err != nil {
		return nil, err
	}
	return layout, layout.CheckForKubelet()
}

// GroupName derives the name of the nodes' cgroup from the cache folder, so that the folder's lock also
// protects the cgroup.
func GroupName(cache string) string {
	sum := sha256.Sum256([]byte(cache))
	return fmt.Sprintf("rollbook-nodes-%x", sum[:4])
}
