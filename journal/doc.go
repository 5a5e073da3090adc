// Package journal keeps an ordered, durable and tamper-evident log of opaque records in a
// directory of bbolt files called segments.
//
// One process writes. It calls [Open], folds what [Journal.Restore] visits, and then calls
// [Journal.Append] for each batch and [Journal.Rotate] whenever [Journal.Full] says so, best on a
// goroutine of its own. Any number of goroutines may read beside it. Other processes use [OpenReadOnly] once the writer has stopped.
//
// The rules:
//
//   - A batch is on disk, whole, when Append returns. After a crash it is there whole or not at all.
//   - Sequences start at 1 and have no gaps.
//   - Each segment starts with a snapshot, so it replays alone. Retention drops whole segments,
//     oldest first.
//   - A SHA-256 chain runs over the stored bytes of all segments. No record from a file is visited
//     before its link in the chain has been checked.
//   - Damage is an error that names its place. Nothing is repaired, and no file is changed.
//   - A reader never holds the writer up, however slowly it consumes what it reads.
//   - After a failed write every later write fails. Opening the journal again resumes it.
//
// bbolt trusts its files: on a damaged one it can fault, loop, or fall back to an older
// transaction without a word. So bbolt only writes here, and only to a file that has been checked.
// Reading goes through a small bounds-checked parser of its pages.
//
// docs/journal.md describes the format.
package journal
