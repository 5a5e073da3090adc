// Command release packages the binaries that the Makefile has built: as archives for "make dist",
// and as a multi-architecture image for "make image".
//
// The image has no base image, and building it needs no container daemon. Both outputs are
// reproducible: the same binaries give the same checksums and the same digest.
package main
