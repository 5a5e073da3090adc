package compat

import (
	"cmp"
	"fmt"
	"strings"
)

var planVariables = newVariableRules(
	`spec\.(concurrency|exclusive|cordon|jobActiveDeadlineSecs|postCompleteDelay|window\.(days|startTime|endTime)|secrets\[\d+\]\.(ignoreUpdates|defaultMode)|`+
		`(nodeSelector|drain\.podSelector)\.matchExpressions\[\d+\]\.operator|drain\.(timeout|force|delete|ignore|grace|disable|skip))`,
	`metadata\.name$|spec\.(version|nodeSelector|drain\.podSelector|window\.timeZone|secrets|serviceAccountName|priorityClassName|imagePullSecrets|`+
		`(prepare|upgrade)\.(image|volumes|envFrom|securityContext|envs\[\d+\]\.(name|valueFrom)))`,
)

// checkDecidingVariables refuses a variable in that part of a field which the conversion looks at. The rest of the field is carried over.
func checkDecidingVariables(spec *planSpec) error {
	switch prepare := cmp.Or(spec.Prepare, &planContainer{}); {
	case spec.Upgrade.imageNameHasVariable():
		return needsValue("spec.upgrade.image", spec.Upgrade.Image)
	case prepare.imageNameHasVariable():
		return needsValue("spec.prepare.image", prepare.Image)
	case prepare.upgradesKubernetes() && len(prepare.Args) > 0 && variable.MatchString(prepare.Args[0]):
		return needsValue("spec.prepare.args[0]", prepare.Args[0])
	}
	for i, secret := range spec.Secrets {
		// The first character decides whether the path is absolute.
		if strings.HasPrefix(maskVariables(secret.Path), "$") {
			return needsValue(fmt.Sprintf("spec.secrets[%d].path", i), secret.Path)
		}
	}
	return nil
}
