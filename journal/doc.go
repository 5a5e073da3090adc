// Package journal keeps an ordered, durable and tamper-evident log of opaque records in a directory
// of bbolt files.
//
// One process writes. It calls [Open] and rebuilds its state with [Journal.Restore]. It then calls
// [Journal.Append] for each batch, and [Journal.Rotate] whenever [Journal.Full] is true, preferably
// on another goroutine. Any number of goroutines may read at the same time. Other processes can use
// [OpenReadOnly] once the writer has stopped.
//
// The rules:
//
//   - When Append returns, the whole batch is on disk. After a crash, a batch is either complete or
//     absent.
//   - Sequence numbers start at 1 and have no gaps.
//   - Each file, called a segment, starts with a snapshot, so it can be replayed without the ones
//     before it. Retention deletes whole segments, oldest first.
//   - A summary is a file of opaque bytes that the writer wants to outlast the records. It is named by
//     its SHA-256, never changes, and is part of a backup. Retention counts it and does not delete it.
//     [Journal.Expiring] says when it is time to add one.
//   - A SHA-256 hash chain covers the stored bytes of all segments. A record read from a file
//     reaches the caller only after its link in the chain has been checked.
//   - Damage is reported as an error that says where it is. Nothing is repaired, and no file is
//     changed.
//   - A reader never blocks the writer, however slow the reader is.
//   - After a failed write, every later write fails. Open the journal again to continue.
//
// bbolt trusts its files: on a damaged one it can crash, loop, or silently fall back to an older
// transaction. So this package uses bbolt only to write, and only to a file that it has checked. It
// reads with a small bounds-checked parser of bbolt's pages.
//
// docs/contributing/journal-format.md describes the format. The code uses these terms from it:
//
//   - A frame is one batch, or part of a large one. It is one link of the hash chain.
//   - A group is consecutive frames that are compressed together.
//   - The head is the last hash of the chain. A segment's tip records its head and last sequence.
//   - The newest segment is live. The older ones are sealed: rewritten compactly, and then never
//     changed.
package journal
