// Package sentinel turns a file on a node into the annotation rollbook.dev/reboot-required.
//
//	The file is                The annotation becomes
//	modified in this boot      the node's boot ID
//	from an earlier boot       stale
//	gone                       absent, if the sentinel wrote it
//
// Someone else's request for the present boot is never changed.
//
// The boot ID is the one in the Node's status, since that is what the controller compares it with.
//
// The clock alone cannot say whether a file is from an earlier boot. If it was ahead when the file
// was written, or is behind now, the file looks new after every reboot. So each write records which
// version of the file it is about, and a version asks in one boot only. The sentinel has no disk and
// may change nothing but its annotation, so the record is the name of the write's field manager. That
// also tells its own writes from a person's, across restarts.
//
// While there is no file it sends no requests. While there is one, it reads its Node from the API
// server's cache once an interval.
package sentinel
