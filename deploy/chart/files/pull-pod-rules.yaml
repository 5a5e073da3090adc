# The rules for the pods that rollbook creates. They describe slim.NewPullPod's pod, after the API server's
# defaults and admission plugins. Fields are listed by what is allowed, so one that Kubernetes adds later is refused.
variables:
# dyn lets an expression go through the names of an object's fields.
- name: metadata
  expression: dyn(object.metadata)
- name: spec
  expression: dyn(object.spec)
- name: otherMetadata
  expression: >-
    variables.metadata.filter(field, !(field in [
      'name', 'namespace', 'labels', 'annotations', 'ownerReferences', 'uid', 'creationTimestamp', 'generation', 'managedFields']))
# The PodTopologyLabels plugin copies the zone and the region from the node.
- name: otherLabels
  expression: >-
    variables.metadata.?labels.orValue({}).filter(key, !(key in [
      'rollbook.dev/rollout', 'topology.kubernetes.io/zone', 'topology.kubernetes.io/region']))
- name: otherAnnotations
  expression: variables.metadata.?annotations.orValue({}).filter(key, key != 'kubernetes.io/limit-ranger')
# The last line has defaults, and what the Priority and PodNodeSelector plugins set. None of them can move a pod that has its node.
- name: otherSpec
  expression: >-
    variables.spec.filter(field, !(field in [
      'containers', 'nodeName', 'os', 'tolerations', 'restartPolicy', 'terminationGracePeriodSeconds', 'securityContext',
      'imagePullSecrets', 'serviceAccountName', 'serviceAccount', 'automountServiceAccountToken', 'enableServiceLinks',
      'dnsPolicy', 'schedulerName', 'priority', 'priorityClassName', 'preemptionPolicy', 'nodeSelector']))
- name: otherContainerFields
  expression: >-
    variables.spec.containers.map(c, c.filter(field, !(field in [
      'name', 'image', 'imagePullPolicy', 'command', 'resources', 'securityContext',
      'terminationMessagePath', 'terminationMessagePolicy', 'resizePolicy']))).filter(fields, size(fields) > 0)
validations:
- expression: size(variables.otherMetadata) == 0
  messageExpression: "'a pull pod may not set metadata.' + variables.otherMetadata[0]"
- expression: size(variables.otherLabels) == 0
  messageExpression: "'a pull pod may not have the label ' + variables.otherLabels[0]"
- expression: size(variables.otherAnnotations) == 0
  messageExpression: "'a pull pod may not have the annotation ' + variables.otherAnnotations[0]"
- expression: size(variables.otherSpec) == 0
  messageExpression: "'a pull pod may not set spec.' + variables.otherSpec[0]"
- expression: size(variables.otherContainerFields) == 0
  messageExpression: "'a container of a pull pod may not set ' + variables.otherContainerFields[0][0]"
# With any other name, it could keep a StatefulSet from creating its pod.
- expression: variables.metadata.name.startsWith('rollbook-pull-')
  message: the name of a pull pod must begin with rollbook-pull-
# No other controller adopts a pod that has one.
- expression: >-
    size(variables.metadata.?ownerReferences.orValue([])) == 1 && variables.metadata.ownerReferences.all(owner,
      owner.apiVersion.startsWith('rollbook.dev/') && owner.kind == 'NodeRollout' &&
      owner.?controller.orValue(false) && !owner.?blockOwnerDeletion.orValue(false))
  message: the only owner of a pull pod must be a NodeRollout, as its controller
# The scheduler preempts for a pod that has no node, and a kubelet for one of a system class.
# Other classes are allowed, because the Priority plugin fills in the cluster's default.
- expression: has(variables.spec.nodeName) && variables.spec.?priority.orValue(0) <= 1000000000
  message: a pull pod must have a nodeName, and no system priority
- expression: variables.spec.restartPolicy == 'Never' && variables.spec.terminationGracePeriodSeconds == 0
  message: a pull pod must have restartPolicy Never, and no grace period
- expression: "!variables.spec.?automountServiceAccountToken.orValue(true) && !variables.spec.?enableServiceLinks.orValue(true)"
  message: a pull pod must turn off automountServiceAccountToken and enableServiceLinks
- expression: >-
    variables.spec.securityContext == {
      'runAsNonRoot': dyn(true), 'runAsUser': dyn(65534), 'seccompProfile': dyn({'type': 'RuntimeDefault'})}
  message: the securityContext of a pull pod must have only runAsNonRoot, user 65534 and the default seccomp profile
- expression: variables.spec.containers.all(c, c.?command.orValue([]) == ['/proc/rollbook-pull'])
  message: the command of a pull pod must be /proc/rollbook-pull
# On Windows, an image could have a program at that path.
- expression: variables.spec.?os.?name.orValue('') == 'linux'
  message: a pull pod must have os.name linux
# The kubelet mounts a file at this path.
- expression: variables.spec.containers.all(c, c.terminationMessagePath == '/dev/termination-log')
  message: a pull pod must have the default terminationMessagePath
- expression: >-
    variables.spec.containers.all(c, has(c.securityContext) && c.securityContext == {
      'allowPrivilegeEscalation': dyn(false), 'readOnlyRootFilesystem': dyn(true), 'capabilities': dyn({'drop': ['ALL']})})
  message: the securityContext of a container of a pull pod must only drop all capabilities, forbid privilege escalation and make the root read-only
# A LimitRange may add ephemeral storage, or none of a device.
- expression: >-
    variables.spec.containers.all(c,
      c.resources.all(field, field in ['requests', 'limits']) &&
      c.resources.?limits.?cpu.orValue('') == '100m' && c.resources.?limits.?memory.orValue('') == '64Mi' &&
      c.resources.limits.all(name, name in ['cpu', 'memory', 'ephemeral-storage'] || c.resources.limits[name] == '0') &&
      c.resources.requests.all(name, name == 'ephemeral-storage' || c.resources.requests[name] == '0'))
  message: the resources of a pull pod must be limits of 100m and 64Mi, with no requests and no devices
