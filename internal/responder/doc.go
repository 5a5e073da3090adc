// Package responder answers NodeMaintenance objects: it writes the condition Ready and the finalizer that
// [query.RequestAnswers] gives for the latest state.
//
// The rules:
//
//   - It acts only on a synced state that is on disk. No decision depends on what it wrote.
//   - It never delays a command. Publish does not block, and its requests have their own rate limit.
//   - It reads an object before it writes, and the write names the UID and resourceVersion that it read. So it keeps
//     the conditions and finalizers of others, and writes nothing that is there already.
//   - What it remembers only saves requests. After a restart it reads each object once more.
//   - Grants, their withdrawals and finalizers go first, then other reasons, and last messages.
//     A message has to last a while before it is written, and longer the more requests there are.
package responder
