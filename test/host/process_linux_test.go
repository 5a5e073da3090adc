package host

import (
	"bufio"
	"io"
	"os"
	"os/exec"
	"runtime"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

// The test runs its own binary as the parent. The parent's child keeps a pipe open, so EOF on that pipe shows
// that the child has died.
func TestAChildDiesWithItsParentAndNotWithAThread(t *testing.T) {
	if os.Getenv("LAB_PLAY_PARENT") != "" {
		runAsParent(t)
		return
	}
	stdinReader, stdin, err := os.Pipe()
	require.NoError(t, err)
	defer func() { _ = stdin.Close() }()
	stdout, stdoutWriter, err := os.Pipe()
	require.NoError(t, err)
	require.NoError(t, stdout.SetReadDeadline(time.Now().Add(time.Minute)))
	cmd := exec.Command(os.Args[0], "-test.run=^"+t.Name()+"$")
	cmd.Env = append(os.Environ(), "LAB_PLAY_PARENT=1")
	cmd.Stdin, cmd.Stdout = stdinReader, stdoutWriter
	parent, err := Spawn(cmd)
	require.NoError(t, err)
	defer parent.Kill()
	require.NoError(t, stdoutWriter.Close())

	lines := bufio.NewReader(stdout)
	expect := func(want string) {
		line, err := lines.ReadString('\n')
		require.NoError(t, err)
		require.Equal(t, want, line)
	}
	expect("started\n")
	_, err = stdin.WriteString("alive\n")
	require.NoError(t, err)
	expect("alive\n")

	parent.Kill()
	_, err = lines.ReadByte()
	require.ErrorIs(t, err, io.EOF)
}

func runAsParent(t *testing.T) {
	spawned := make(chan error)
	var child *Process
	go func() {
		runtime.LockOSThread() // Never unlocked, so the thread ends with the goroutine.
		cmd := exec.Command("cat")
		cmd.Stdin, cmd.Stdout = os.Stdin, os.Stdout
		var err error
		child, err = Spawn(cmd)
		spawned <- err
	}()
	require.NoError(t, <-spawned)
	_, err := os.Stdout.WriteString("started\n")
	require.NoError(t, err)
	<-child.done
}
