# The rules for the sentinel's writes to nodes. Fields are listed by what may change, so one that Kubernetes adds later may not.
variables:
# The API server takes this from a token that is bound to a pod.
- name: ownNode
  expression: request.userInfo.?extra[?'authentication.kubernetes.io/node-name'][?0].orValue('')
# dyn lets an expression go through the names of an object's fields.
- name: before
  expression: dyn(oldObject.metadata)
- name: after
  expression: dyn(object.metadata)
- name: changedMetadata
  expression: >-
    (variables.before.filter(field, !(field in variables.after)) +
     variables.after.filter(field, !(field in variables.before) || variables.before[field] != variables.after[field])
    ).filter(field, !(field in ['annotations', 'managedFields']))
- name: annotationsBefore
  expression: variables.before.?annotations.orValue({})
- name: annotationsAfter
  expression: variables.after.?annotations.orValue({})
- name: changedAnnotations
  expression: >-
    (variables.annotationsBefore.filter(key, !(key in variables.annotationsAfter)) +
     variables.annotationsAfter.filter(key, !(key in variables.annotationsBefore) || variables.annotationsBefore[key] != variables.annotationsAfter[key])
    ).filter(key, key != 'rollbook.dev/reboot-required')
# The status needs no rule, because a write to the node itself cannot change it.
validations:
- expression: variables.ownNode == object.metadata.name
  message: the sentinel may change only the node that its pod runs on
- expression: object.spec == oldObject.spec
  message: the sentinel may not change a node's spec
- expression: size(variables.changedMetadata) == 0
  messageExpression: "'the sentinel may not change metadata.' + variables.changedMetadata[0]"
- expression: size(variables.changedAnnotations) == 0
  messageExpression: "'the sentinel may not change the annotation ' + variables.changedAnnotations[0]"
