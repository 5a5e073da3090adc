// Package keeper makes the summary of each finished run before retention drops the run's beginning.
//
// The rules:
//
//   - It runs beside the engine, reads only the journal and the published state, and never makes the engine wait.
//   - It does nothing until a run without a summary begins in a segment that retention drops soon. It then
//     audits the journal once, and summarizes that run and every other that later events cannot change.
//   - It keeps nothing that a crash could lose. A summary exists once its file is on disk and the journal has the
//     event that names it. A file without its event is deleted, and made again from the events.
//   - Retention by age waits for it, and for the end of a run that is under 90 days old. Retention
//     by size does not, and is foreseen instead.
//   - A failure is logged, counted and tried again.
//   - Past the journal's limit on summaries, those of the runs that ended first are removed.
package keeper
