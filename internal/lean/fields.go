package lean

import "slices"

// When package slim starts to read a field, add it here. A test checks that filtered and full objects give the same facts.
var (
	metaFields = within("ObjectMeta", "Name", "Namespace", "UID", "ResourceVersion", "CreationTimestamp", "DeletionTimestamp", "Labels", "Annotations", "OwnerReferences")

	containerStatusFields = []string{"Name", "State", "LastTerminationState", "RestartCount", "ImageID"}

	podFields = slices.Concat(
		metaFields,
		within("Spec", "NodeName", "Affinity.NodeAffinity", "Tolerations", "RuntimeClassName", "ResourceClaims",
			"RestartPolicy", "PriorityClassName", "Volumes.Name", "InitContainers.Resources", "Containers.Resources"),
		within("Spec.Volumes.VolumeSource", "EmptyDir", "PersistentVolumeClaim", "Ephemeral", "ISCSI", "FC", "RBD", "AWSElasticBlockStore",
			"GCEPersistentDisk", "AzureDisk", "AzureFile", "Cinder", "VsphereVolume", "PortworxVolume", "FlexVolume"),
		within("Status", "Phase", "Reason", "Message", "Conditions", "ResourceClaimStatuses", "ExtendedResourceClaimStatus"),
		within("Status.InitContainerStatuses", containerStatusFields...),
		within("Status.ContainerStatuses", containerStatusFields...),
	)

	nodeFields = slices.Concat(metaFields, []string{"ObjectMeta.ManagedFields", "Spec", "Status.Conditions", "Status.NodeInfo", "Status.Allocatable", "Status.VolumesInUse"})
)

func within(parent string, fields ...string) (paths []string) {
	for _, field := range fields {
		paths = append(paths, parent+"."+field)
	}
	return paths
}

func listOf(fields []string) []string { return append(within("Items", fields...), "ListMeta") }
