package journal

import (
	"encoding/hex"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
)

var headPattern = regexp.MustCompile(`^[0-9a-fA-F]{16,64}$`)

// headMatcher returns a function that tests whether a hash starts with the given hex digits.
func headMatcher(head string) (func(hash) bool, error) {
	if !headPattern.MatchString(head) {
		return nil, fmt.Errorf("%q is not a journal head: give 16 to 64 hex digits", head)
	}
	prefix := strings.ToLower(head)
	return func(h hash) bool { return strings.HasPrefix(hex.EncodeToString(h[:]), prefix) }, nil
}

// Verify checks every page, frame and record of every segment, and every summary. If head is not empty, it must also
// be the chain's hash at the end of some batch or snapshot. A prefix of 16 hex digits is enough.
func (j *Journal) Verify(head string) error { return j.VerifyRecords(head, nil) }

// VerifyRecords is Verify, and also passes each record to check, including those of the snapshots.
// It stops at check's first error, and returns it with the segment's name. check may be nil.
func (j *Journal) VerifyRecords(head string, check func(Record) error) error {
	if err := j.verifySegments(head, check); err != nil {
		return err
	}
	return j.eachSummary(checkSummary)
}

func (j *Journal) verifySegments(head string, check func(Record) error) error {
	matches := func(hash) bool { return true }
	if head != "" {
		var err error
		if matches, err = headMatcher(head); err != nil {
			return err
		}
	}
	opened, err := j.openReaders(allSegments)
	if err != nil {
		return err
	}
	defer opened.close()
	oldest := opened[0]
	found := oldest.number > 1 && matches(oldest.prevHash)
	for _, r := range opened {
		err := r.verify(func(g *group, records []byte) error {
			found = found || slices.ContainsFunc(g.frames, func(f frame) bool { return f.endsBatch && matches(f.end.head) })
			if check == nil || g.kind() == clusterKind {
				return nil
			}
			if err := g.each(records, check); err != nil {
				return fmt.Errorf("journal segment %s: %w", r.file.Name(), err)
			}
			return nil
		})
		if err != nil {
			return err
		}
	}
	if found {
		return nil
	}
	reason := "it was rewritten, is an older copy, or is another journal"
	if oldest.number > 1 {
		reason += fmt.Sprintf(", unless that head is from before sequence %d, which retention has dropped", oldest.base+1)
	}
	return fmt.Errorf("the chain of journal %s does not pass through %s: %s", j.dir, head, reason)
}

// verify checks a whole segment, and calls observe with each group and its records.
func (r reader) verify(observe func(g *group, records []byte) error) error {
	err := r.groups(0, func(g *group) error {
		records, err := r.expand(g)
		if err != nil {
			return err
		}
		return observe(g, records)
	})
	if err != nil {
		return err
	}
	if err := r.withPages(r.checkFile); err != nil {
		return damaged(r.file.Name(), err)
	}
	return nil
}

// checkFile checks everything but the frames. It reads the header and tip again, because the file
// may have changed since Open.
func (r reader) checkFile(pages pageFile) error {
	stored, err := pages.readHeaderAndTip()
	if err != nil {
		return err
	}
	if stored.start() != r.start() || r.live == nil && stored.position != r.position {
		return errors.New("it was replaced after the journal was opened")
	}
	return pages.checkPages()
}

// Holds reports whether the journal had this head when its last record had this sequence. If
// retention has deleted that record, it reports true.
func (j *Journal) Holds(sequence uint64, head string) (bool, error) {
	matches, err := headMatcher(head)
	if err != nil {
		return false, err
	}
	var held bool
	opened, err := j.openReaders(func(segments []segment) ([]segment, error) {
		if held = segments[0].number > 1 && sequence <= segments[0].base; held {
			return nil, nil
		}
		// Bind and Rotate change the head without adding a record, so one sequence can have several heads.
		return slices.DeleteFunc(segments, func(s segment) bool { return sequence < s.base || sequence > s.last }), nil
	})
	if err != nil {
		return false, err
	}
	defer opened.close()
	for _, r := range opened {
		err := r.groups(sequence, func(g *group) error {
			for _, f := range g.frames {
				held = held || f.end.last == sequence && f.endsBatch && matches(f.end.head)
				if held || f.end.last > sequence {
					return errStop
				}
			}
			return nil
		})
		if err := ignoreStop(err); err != nil || held {
			return held, err
		}
	}
	return held, nil
}
