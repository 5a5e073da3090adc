// Package contexts reads the status of the NodeRollouts in several clusters at once, for `rollbook status --contexts`.
// It sends each cluster one request, to list them, with the credentials of that cluster's own context.
package contexts
