// Package sink delivers the journal to a URL as CloudEvents.
//
// The rules:
//
//   - Events are sent in order, one at a time, and each is retried until it is accepted.
//   - The journal is the queue. The writer only signals that there are new events, so a receiver
//     that is down costs it neither time nor memory.
//   - The cursor is saved after delivery, so after a crash some events are repeated and none is lost.
//   - Retention does not wait for delivery. Events that it drops undelivered are logged and counted.
//   - Only the scheme and the host of the URL are ever shown, because the rest may contain a secret.
package sink
