// Package printable makes text safe to print. Much of what rollbook shows comes from the cluster,
// such as a container's last error, and may be very long or contain terminal escape sequences.
package printable
