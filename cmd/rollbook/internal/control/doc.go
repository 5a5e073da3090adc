// Package control pauses, resumes, promotes, aborts, rolls back and retries a rollout.
//
// The rules:
//
//   - A control is a change to a Kubernetes object, made with the caller's own permissions. It needs
//     no running controller, and plain kubectl could make it too.
//   - Each write carries the resourceVersion that it is based on. After a conflict, the object is read
//     and the decision is made again.
//   - A rollback never picks a revision that is known to have failed.
//   - A control that does not apply changes nothing, and its error says why.
package control
