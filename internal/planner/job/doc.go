// Package job runs one of rollbook's Jobs on a node, whatever the Job is for.
//
// A Job must not run twice, even if a reply or the whole journal is lost. So it is created suspended,
// its UID is written into the claim's [event.NodeTask], and only then is it resumed. A task without
// a UID has never run, and its Job may be created again. A task with one never gets another Job.
// The task of a prepare.job is in the node's row instead, so that Job does run again if the journal is lost.
//
// [Run] takes a task through those steps. [Cleanup] deletes the Jobs that no claim needs any more.
package job
