// Package notify sends the chat messages that spec.notify asks for.
//
// One goroutine follows the journal, picks the decisions that a person wants to hear of, and puts their
// messages in an outbox for each webhook. An outbox that has messages has a goroutine that sends them.
//
// The rules:
//
//   - The engine only signals that there are new events. While no rollout has spec.notify, the journal is not read.
//   - Who gets a message is decided by the spec as the journal had it at the decision. So an entry gets nothing
//     from before it existed, and deleting the rollout takes no message back.
//   - The position in the journal and the outboxes are saved together, in one file. After a crash
//     some messages are repeated and none is lost.
//   - Without a file that fits the journal, following starts at its end. Earlier events are never sent.
//   - A webhook is known only by the name of its credentials. Its URL stays inside package outbound.
//   - Text from the cluster is only ever sent as code, with the characters that could end that replaced.
package notify
