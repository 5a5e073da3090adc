// Package compat turns the upgrade policies of other tools into NodeRollouts.
//
// The rollout matches the policy as closely as it can, but never permits more loss of
// data than the policy did. Each setting that differs or is dropped gives a warning.
package compat
