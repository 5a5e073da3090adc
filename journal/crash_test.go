package journal

import (
	"bufio"
	"bytes"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const (
	childFolder    = "ROLLBOOK_TEST_WRITER_FOLDER"
	childFileLimit = "ROLLBOOK_TEST_WRITER_FILE_LIMIT"
	childRecord    = 200
)

func TestMain(m *testing.M) {
	if dir := os.Getenv(childFolder); dir != "" {
		fmt.Fprintln(os.Stderr, writeUntilFailure(dir))
		os.Exit(1)
	}
	os.Exit(m.Run())
}

// writeUntilFailure prints the last sequence after every durable write.
func writeUntilFailure(dir string) error {
	if limit, err := strconv.ParseUint(os.Getenv(childFileLimit), 10, 64); err == nil {
		if err := syscall.Setrlimit(syscall.RLIMIT_FSIZE, &syscall.Rlimit{Cur: limit, Max: limit}); err != nil {
			return err
		}
	}
	fmt.Println(0)
	j, err := Open(dir, Options{SegmentSize: 1500, RetainSize: 400 << 10})
	for err == nil {
		last := j.Info().Last
		fmt.Println(last)
		if j.Full() {
			// The snapshot grows, so that in some runs Rotate is the call that hits the file size limit.
			err = rotateNow(j, noise(last, snapshotSize(last)))
		} else {
			err = appendNoise(j, 1, childRecord)
		}
		if err != nil && j.Append(batch("after a failure")) == nil {
			return nil
		}
	}
	return err
}

func snapshotSize(last uint64) int {
	if os.Getenv(childFileLimit) != "" {
		return int(last) * 1000
	}
	return 10
}

func childWriter(t *testing.T, dir string, environment ...string) *exec.Cmd {
	t.Helper()
	self, err := os.Executable()
	require.NoError(t, err)
	cmd := exec.CommandContext(t.Context(), self)
	cmd.Env = append(append(os.Environ(), childFolder+"="+dir), environment...)
	return cmd
}

// requireIntact checks that the journal holds what was acknowledged and at most one batch more.
func requireIntact(t *testing.T, j *Journal, acknowledged uint64) {
	t.Helper()
	info := j.Info()
	require.Contains(t, []uint64{acknowledged, acknowledged + 3}, info.Last)
	require.NoError(t, j.Verify(info.Head))
	next := info.First
	require.NoError(t, j.Scan(0, func(r Record) error {
		require.Equal(t, Record{Sequence: next, Data: noise(next, childRecord), EndsBatch: next%3 == 0}, r)
		next++
		return nil
	}))
	require.Equal(t, info.Last+1, next)
}

func TestKilledWriterAlwaysReopens(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	random := rand.New(rand.NewPCG(1, 2))
	var acknowledged uint64
	for round := range 40 {
		cmd := childWriter(t, dir)
		var stderr bytes.Buffer
		cmd.Stderr = &stderr
		stdout, err := cmd.StdoutPipe()
		require.NoError(t, err)
		require.NoError(t, cmd.Start())
		lines := bufio.NewScanner(stdout)
		for left := random.IntN(12); lines.Scan(); left-- {
			last, err := strconv.ParseUint(lines.Text(), 10, 64)
			require.NoError(t, err)
			acknowledged = max(acknowledged, last)
			if left == 0 {
				// Work for a random time, so that the signal can arrive at any point of a write.
				noise(0, random.IntN(1<<20))
				require.NoError(t, cmd.Process.Kill())
			}
		}
		require.ErrorContains(t, cmd.Wait(), "killed", stderr.String())
		if acknowledged == 0 {
			continue
		}
		j := openReader(t, dir)
		requireIntact(t, j, acknowledged)
		acknowledged = j.Info().Last
		require.NoError(t, j.Close(), "round %d", round)
	}
	assert.Greater(t, openWriter(t, dir, Options{}).Info().First, uint64(1), "retention took part")
}

func TestFullDiskStopsTheWriterUntilThereIsRoom(t *testing.T) {
	t.Parallel()
	for limit := 0; limit <= 96<<10; limit += 6 << 10 {
		dir := t.TempDir()
		cmd := childWriter(t, dir, fmt.Sprint(childFileLimit, "=", limit))
		var stderr bytes.Buffer
		cmd.Stderr = &stderr
		stdout, err := cmd.Output()
		require.ErrorContains(t, err, "exit status 1")
		assert.Regexp(t, `^cannot write journal .*file too large; .*space.*, then start again\n$`, stderr.String())
		lines := strings.Fields(string(stdout))
		acknowledged, err := strconv.ParseUint(lines[len(lines)-1], 10, 64)
		require.NoError(t, err)

		j := openWriter(t, dir, Options{})
		requireIntact(t, j, acknowledged)
		require.NoError(t, appendNoise(j, 1, childRecord))
		requireIntact(t, j, j.Info().Last)
	}
}

func TestOpenFinishesAnInterruptedRotation(t *testing.T) {
	j, dir := threeSegments(t)
	unsealed := readFolder(t, dir)[segmentName(3)]
	rotate(t, j, "abcdef")
	require.NoError(t, j.Close())
	finished := readFolder(t, dir)

	require.NoError(t, os.WriteFile(segmentPath(dir, 3), unsealed, fileMode))
	require.NoError(t, os.WriteFile(segmentPath(dir, 3)+temporarySuffix, unsealed[:100], fileMode))
	assert.Equal(t, []string{"s6:abcdef."}, visited(t, openWriter(t, dir, Options{}).Restore, 0))
	assert.Equal(t, finished, readFolder(t, dir))
}
