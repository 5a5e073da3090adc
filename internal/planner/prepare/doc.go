// Package prepare runs spec.prepare on a node that is still in service: it pulls the images, and then runs the Job.
//
// Package admit says which nodes are next, and the planner then calls [Begin], once for the pull and once for the Job.
// [Advance] follows what has begun. The node has no claim yet, so only its row remembers how far it has got.
//
// A pull pod has a container for each image, with a command that cannot exist. Once the kubelet has tried
// to start them all, the images are on the node. While a pull fails the pod stays, so that the kubelet keeps trying.
package prepare
