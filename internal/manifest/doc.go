// Package manifest reads Kubernetes objects from files as people save them: YAML
// or JSON, in UTF-8 or UTF-16, in several documents or in a List.
//
// It uses kubectl's libraries, so a value means what it would to kubectl. It is
// stricter than kubectl: a field that is unknown or given twice is an error, and so
// is a file that exceeds a limit. Every error starts with the file's name.
package manifest
