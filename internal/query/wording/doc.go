// Package wording turns reasons and events into sentences for people.
//
// The rules:
//
//   - Each reason code has its text in one place, as a cause and a next step. To add a code, add a
//     case to one of the functions that adviceFuncs lists.
//   - Lists are sorted and cut short, so that a message changes only when its facts do.
//   - Text from the cluster goes through package printable before anyone reads it.
package wording
