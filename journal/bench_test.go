package journal

import (
	"encoding/binary"
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
	bolt "go.etcd.io/bbolt"
)

// rolloutRecords generates records like those of a rollout over 1,000 nodes, 20 at a time. Each has 60 to
// 400 bytes, with names and UIDs that repeat in nearby records, and a time, an ID and a digest that do not.
func rolloutRecords(count int) (records [][]byte) {
	random := rand.New(rand.NewPCG(1, 2))
	uid := func(seed int) string {
		b := noise(uint64(seed), 16)
		return fmt.Sprintf("%x-%x-%x-%x-%x", b[:4], b[4:6], b[6:8], b[8:10], b[10:])
	}
	now := uint64(1_800_000_000_000_000_000)
	for i := range count {
		node := i/60 + random.IntN(20)
		pod := 1_000_000 + node*10 + random.IntN(10)
		now += random.Uint64N(50_000_000)
		r := binary.BigEndian.AppendUint64([]byte{0xa4, 1, byte(random.IntN(12)), 2, 0x1b}, now)
		r = fmt.Appendf(r, "\x03worker-%04d\x04%s", node%1000, uid(node%1000))
		switch random.IntN(3) {
		case 0:
			r = append(fmt.Appendf(r, "\x05evict\x06%s\x07", uid(pod)), noise(uint64(i), 16)...)
		case 1:
			r = fmt.Appendf(r, "\x05team-%d\x06web-%d-%.5s\x07%s\x08ReplicaSet\x09%s\x0aRunning"+
				"\x0bapp.kubernetes.io/name=web,app.kubernetes.io/instance=web-%d,pod-template-hash=%.10s"+
				"\x0cnode.kubernetes.io/not-ready,node.kubernetes.io/unreachable\x0d%s",
				pod%7, pod%40, uid(pod), uid(pod), uid(5000+pod%40), pod%40, uid(6000+pod%40), noise(uint64(i), 8))
		}
		records = append(records, r)
	}
	return records
}

// writeBatches writes batches of the given size for as long as the benchmark runs.
func writeBatches(b *testing.B, size int, write func([][]byte) error) {
	batches := slices.Collect(slices.Chunk(rolloutRecords(150_000), size))
	for i := 0; b.Loop(); i++ {
		require.NoError(b, write(batches[i%len(batches)]))
	}
	b.ReportMetric(float64(b.N*size)/b.Elapsed().Seconds(), "records/s")
}

func BenchmarkAppend(b *testing.B) {
	for _, size := range []int{5, 100, 1000, 150_000} {
		b.Run(fmt.Sprintf("batch=%d/journal", size), func(b *testing.B) {
			writeBatches(b, size, openWriter(b, b.TempDir(), Options{}).Append)
		})
		b.Run(fmt.Sprintf("batch=%d/bbolt", size), func(b *testing.B) {
			db, err := bolt.Open(filepath.Join(b.TempDir(), "db"), fileMode, nil)
			require.NoError(b, err)
			defer func() { require.NoError(b, db.Close()) }()
			var last uint64
			writeBatches(b, size, func(records [][]byte) error {
				return db.Update(func(tx *bolt.Tx) error {
					bucket, err := tx.CreateBucketIfNotExists([]byte(bucketName))
					for i := 0; err == nil && i < len(records); i++ {
						last++
						bucket.FillPercent = 1
						err = bucket.Put(binary.BigEndian.AppendUint64(nil, last), records[i])
					}
					return err
				})
			})
		})
	}
}

// tinyBatches writes a segment in batches of 2 to 10 records, and returns their total size. It
// skips the fsyncs, which do not affect the file's layout.
func tinyBatches(t testing.TB, j *Journal, count int) (size int) {
	t.Helper()
	j.contents.Load().newest.live.db.NoSync = true
	records := rolloutRecords(count)
	for i := 0; len(records) > 0; i++ {
		n := min(2+i%9, len(records))
		require.NoError(t, j.Append(records[:n]))
		size += len(slices.Concat(records[:n]...))
		records = records[n:]
	}
	return size
}

func BenchmarkRead(b *testing.B) {
	const count = 200_000
	j := openWriter(b, b.TempDir(), Options{})
	size := tinyBatches(b, j, count)
	scan := func(b *testing.B) {
		for b.Loop() {
			require.NoError(b, j.Scan(0, func(Record) error { return nil }))
		}
		b.ReportMetric(float64(b.N*count)/b.Elapsed().Seconds(), "records/s")
		b.ReportMetric(float64(j.Info().Size)/count, "stored-B/record")
		b.ReportMetric(float64(size)/count, "given-B/record")
	}
	b.Run("live", scan)
	b.Run("last record", func(b *testing.B) {
		for b.Loop() {
			require.NoError(b, j.Scan(count, func(Record) error { return nil }))
		}
	})
	b.Run("open", func(b *testing.B) {
		dir := copyFolder(b, j.dir)
		for b.Loop() {
			require.NoError(b, openWriter(b, dir, Options{}).Close())
		}
	})
	rotate(b, j)
	b.Run("sealed", scan)
}

func TestSealedSegmentIsSmall(t *testing.T) {
	const count = 20_000
	j := openWriter(t, t.TempDir(), Options{})
	tinyBatches(t, j, count)
	rotate(t, j)
	require.Less(t, j.Info().Size/count, int64(100))
}
