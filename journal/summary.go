package journal

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

const (
	summarySuffix  = ".summary"
	maxSummarySize = 64 << 20
	// summariesPerSize is the inverse of the share of RetainSize that summaries may take.
	summariesPerSize = 4
)

var digestPattern = regexp.MustCompile(`^[0-9a-f]{64}$`)

func summaryDigest(fileName string) (string, bool) {
	digest, found := strings.CutSuffix(fileName, summarySuffix)
	return digest, found && digestPattern.MatchString(digest)
}

func digestOf(data []byte) string {
	sum := sha256.Sum256(data)
	return hex.EncodeToString(sum[:])
}

func (j *Journal) summaryPath(digest string) (string, error) {
	if !digestPattern.MatchString(digest) {
		return "", fmt.Errorf("journal %s: %.80q is not the digest of a summary", j.dir, digest)
	}
	return filepath.Join(j.dir, digest+summarySuffix), nil
}

// AddSummary durably stores up to 64 MiB that retention does not delete, and returns their SHA-256 in hex, by which they are
// known from then on. Append a record with that digest, so that the chain covers them. Appends go on meanwhile, even if it fails.
func (j *Journal) AddSummary(data []byte) (digest string, err error) {
	if len(data) > maxSummarySize {
		return "", fmt.Errorf("journal %s: a summary of %d bytes is over the limit of %d", j.dir, len(data), maxSummarySize)
	}
	digest = digestOf(data)
	return digest, j.changeSummary(digest, func(path string) error {
		temporary := path + temporarySuffix
		err := os.WriteFile(temporary, data, fileMode)
		if err == nil {
			err = syncPath(temporary)
		}
		if err == nil {
			err = os.Rename(temporary, path)
		}
		if err != nil {
			_ = os.Remove(temporary)
			return err
		}
		return j.lock.sync()
	})
}

// RemoveSummary deletes a summary, if it is there.
func (j *Journal) RemoveSummary(digest string) error { return j.changeSummary(digest, removeIfPresent) }

// changeSummary calls change with a summary's path, and counts the bytes that it has added or freed.
func (j *Journal) changeSummary(digest string, change func(path string) error) error {
	path, err := j.summaryPath(digest)
	if err != nil {
		return err
	}
	j.summarizing.Lock()
	defer j.summarizing.Unlock()
	if err := j.write(func() error { return nil }); err != nil {
		return err
	}
	before := sizeOf(path)
	err = change(path)
	j.summaryBytes.Add(sizeOf(path) - before)
	return err
}

// sizeOf returns 0 for a file that is not there.
func sizeOf(path string) int64 {
	info, err := os.Stat(path)
	if err != nil {
		return 0
	}
	return info.Size()
}

// Summaries returns the size of each summary in the folder, by its digest, and how many bytes they may take together:
// a quarter of RetainSize. Only the writer knows which it can best do without, so it must remove those over that limit.
func (j *Journal) Summaries() (sizes map[string]int64, limit int64, err error) {
	l, err := listFolder(j.dir)
	return l.summaries, j.summaryLimit(), err
}

func (j *Journal) summaryLimit() int64 { return j.options.RetainSize / summariesPerSize }

// ReadSummary returns a summary, after checking it against its digest. If there is none, the error wraps fs.ErrNotExist.
func (j *Journal) ReadSummary(digest string) ([]byte, error) {
	data, err := j.readSummaryFile(digest)
	if err == nil {
		err = checkSummary(digest, data)
	}
	if err != nil {
		return nil, err
	}
	return data, nil
}

// checkSummary does not name the folder, which may be a temporary copy of the one that needs the repair.
func checkSummary(digest string, data []byte) error {
	if digestOf(data) == digest {
		return nil
	}
	return fmt.Errorf("the journal's file %s is damaged: its SHA-256 is not the one in its name; copy it from an older backup, or delete it", digest+summarySuffix)
}

func (j *Journal) readSummaryFile(digest string) ([]byte, error) {
	path, err := j.summaryPath(digest)
	if err != nil {
		return nil, err
	}
	file, err := openRegular(path)
	if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }()
	return io.ReadAll(io.LimitReader(file, maxSummarySize+1))
}

// eachSummary reads the summaries one at a time, without checking them. It skips any that is removed meanwhile.
func (j *Journal) eachSummary(visit func(digest string, data []byte) error) error {
	sizes, _, err := j.Summaries()
	if err != nil {
		return err
	}
	for _, digest := range slices.Sorted(maps.Keys(sizes)) {
		data, err := j.readSummaryFile(digest)
		if errors.Is(err, fs.ErrNotExist) {
			continue
		}
		if err == nil {
			err = visit(digest, data)
		}
		if err != nil {
			return err
		}
	}
	return nil
}
