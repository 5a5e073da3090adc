// Package gang ties together the nodes that must be upgraded at the same time.
//
// A gang is the pods that share a value of one of the labels in workloads.together, or the nodes of a topology
// domain that has together. Each outdated node's row lists its gangs ([Of]), and the state indexes the rows by them.
// Gangs that share a node form one [Set], which package admit starts in one decision. The nodes are then
// claimed by separate patches, so package claim has each [Wait] for the others before it evicts anything.
package gang
