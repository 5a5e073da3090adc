//go:build nodes

package machine

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rollbook/rollbook/test/host"
	"github.com/rollbook/rollbook/test/nodes/cgroup"
	"github.com/rollbook/rollbook/test/nodes/debian"
	"github.com/rollbook/rollbook/test/nodes/network"
)

func init() { Init() }

// cgroupAndDir returns a test's cgroup and folder. Their names are fixed, so that the next run clears up after a killed one.
func cgroupAndDir(t *testing.T) (cgroup.Group, string) {
	t.Helper()
	layout, err := Check()
	require.NoError(t, err)
	cache, err := host.CacheFolder()
	require.NoError(t, err)
	return cgroup.Group{Layout: layout, Path: GroupName(cache) + "-test"}, filepath.Join(cache, "machine-test")
}

func lock(t *testing.T, dir string) {
	t.Helper()
	file, err := host.Lock(t.Context(), dir+".lock", "another test of machines", os.Stderr)
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, file.Close()) })
}

func boot(t *testing.T, group cgroup.Group, dir string) *Machine {
	t.Helper()
	ctx := context.Background()
	root, err := host.Installer{Cache: filepath.Dir(dir), Progress: os.Stderr}.Folder(ctx, debian.Root(HostUID))
	require.NoError(t, err)
	shared := filepath.Join(dir, "shared")
	require.NoError(t, errors.Join(group.Remove(ctx), host.EmptyFolder(dir, shared)))
	require.NoError(t, group.CreateParent(cgroup.Limits{MemoryBytes: 1 << 30, Tasks: 1000, Weight: 1}))
	bridge, err := network.New(ctx)
	require.NoError(t, err)
	m, err := New(ctx, Spec{Name: "n1", Root: root, Disk: filepath.Join(dir, "n1"), Shared: shared, Network: bridge, Index: 1, Cgroup: group.Child("n1")})
	require.NoError(t, err)
	t.Cleanup(func() {
		assert.NoError(t, errors.Join(m.CutPower(), bridge.Close(), group.Remove(ctx), os.RemoveAll(dir)))
	})
	require.NoError(t, m.PowerOn(ctx))
	return m
}

func run(t *testing.T, m *Machine, script string) string {
	t.Helper()
	output, err := m.Run(t.Context(), script)
	require.NoError(t, err)
	return strings.TrimSpace(output)
}

// requireIsolated checks that the node cannot change the host. It only reads and tests permissions, so it does no
// harm if the isolation is broken.
func requireIsolated(t *testing.T, m *Machine) {
	t.Helper()
	for _, ids := range []string{"uid_map", "gid_map"} {
		require.Equal(t, []string{"0", "1000000", "65536"}, strings.Fields(run(t, m, "cat /proc/self/"+ids)))
	}
	for _, kind := range []string{"user", "pid", "mnt", "net", "uts", "ipc", "cgroup"} {
		ours, err := os.Readlink("/proc/self/ns/" + kind)
		require.NoError(t, err)
		require.NotEqual(t, ours, run(t, m, "readlink /proc/self/ns/"+kind))
	}
	const writable = `for file in /etc/hostname /proc/sysrq-trigger /proc/sys/kernel/{panic,sysrq,core_pattern,modprobe} /proc/sys/vm/drop_caches \
		/sys/power/state /sys/kernel/mm/transparent_hugepage/enabled; do if [ -w $file ]; then echo $file; fi; done`
	require.Equal(t, "/etc/hostname", run(t, m, writable))
	require.Empty(t, run(t, m, "find /dev -type b -o -name kmsg -o -name mem"))
	require.Equal(t, []string{"eth0", "lo"}, strings.Fields(run(t, m, "ls /sys/class/net")))
	links, err := host.Output(t.Context(), m.Network.Command("sh", "-c", "ip -brief link | sed 's/[@ ].*//'"))
	require.NoError(t, err)
	require.ElementsMatch(t, []string{"lo", "hub", "node1"}, strings.Fields(links))
}

func TestANodeIsIsolated(t *testing.T) {
	group, dir := cgroupAndDir(t)
	lock(t, dir)
	m := boot(t, group, dir)
	requireIsolated(t, m)

	_, err := m.Run(t.Context(), "echo why; exit 3")
	require.ErrorContains(t, err, "exit code 3: why")
	require.NoError(t, m.CutPower())
	_, err = m.Run(t.Context(), "true")
	require.ErrorContains(t, err, "did not answer", "with the node off, a command has nowhere to run")
}

func TestANodeRebootsAndPowersOff(t *testing.T) {
	group, dir := cgroupAndDir(t)
	lock(t, dir)
	layouts := []cgroup.Layout{group.Layout}
	// A host in hybrid mode also has a cgroup v2 hierarchy, though with few controllers or none.
	if i := slices.IndexFunc(group.Layout, func(h cgroup.Hierarchy) bool { return h.Unified }); i > 0 {
		layouts = append(layouts, group.Layout[i:i+1])
	}
	for _, layout := range layouts {
		t.Run(fmt.Sprintf("cgroup v%d", layout.Version()), func(t *testing.T) {
			m := boot(t, cgroup.Group{Layout: layout, Path: group.Path}, dir)
			requireIsolated(t, m)
			assert.Equal(t, layout.Version() == 2, run(t, m, "stat -f -c %T /sys/fs/cgroup") == "cgroup2fs")

			const bootID = "cat /proc/sys/kernel/random/boot_id"
			before, machineID := run(t, m, bootID), run(t, m, "cat /etc/machine-id")
			run(t, m, "touch /etc/kept /var/kept /run/lost")
			require.NoError(t, m.Reboot(t.Context()))
			require.NoError(t, host.Wait(t.Context(), func(ctx context.Context) error {
				_, err := m.Run(ctx, "test $("+bootID+") != "+before)
				return err
			}))
			assert.Equal(t, machineID, run(t, m, "test -e /etc/kept -a -e /var/kept -a ! -e /run/lost; cat /etc/machine-id"))

			require.NoError(t, m.PowerOff(t.Context()))
			require.NoError(t, m.WaitOff(t.Context()))
			require.NoError(t, m.PowerOn(t.Context()))
			assert.Equal(t, 3, m.Boots())
		})
	}
}

func TestNodesDieWithTheLab(t *testing.T) {
	const role = "ROLLBOOK_TEST_DOOMED_LAB"
	group, dir := cgroupAndDir(t)
	if os.Getenv(role) != "" {
		run(t, boot(t, group, dir), "systemd-run sleep infinity")
		fmt.Println("up")
		_, _ = bufio.NewReader(os.Stdin).ReadByte() // Until it is killed.
		return
	}
	lock(t, dir)
	cmd := exec.Command(os.Args[0], "-test.run=^"+t.Name()+"$")
	cmd.Env = append(os.Environ(), role+"=1")
	_, err := cmd.StdinPipe()
	require.NoError(t, err)
	child, err := host.SpawnLogged(cmd, t.TempDir())
	require.NoError(t, err)
	require.NoError(t, child.WaitUntil(t.Context(), func(context.Context) error {
		if !strings.HasSuffix(child.Log(), "up\n") {
			return errors.New("its node is not up")
		}
		return nil
	}))
	folder := filepath.Join(group.Layout[0].Mount, group.Path, "n1")
	require.DirExists(t, folder)

	child.Kill()
	// The kernel refuses to remove a cgroup that has a process, so this shows that the node's processes are gone.
	require.NoError(t, errors.Join(group.Remove(t.Context()), os.RemoveAll(dir)))
	assert.NoDirExists(t, folder)
}
