package lab

import (
	"context"
	"fmt"
	"strings"

	authorizationv1 "k8s.io/api/authorization/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/rand"
	"k8s.io/client-go/rest"
)

// User is a name that the lab's API server knows.
type User string

// The lab's users. The requests of all but Admin are audited.
const (
	// Admin is used by the test and by the control plane itself.
	Admin User = "admin"
	// Rollbook is the controller, under the name of its service account. It is
	// cluster-admin until [Lab.UseServiceAccount] or [Lab.Grant] is called.
	Rollbook User = "system:serviceaccount:rollbook:rollbook"
	// Alice and Bob have no rights until [Lab.Grant] gives them some.
	Alice User = "alice"
	Bob   User = "bob"
)

var users = []User{Admin, Rollbook, Alice, Bob}

// short returns the user's name for use in file and object names. It has no colon, which would split $KUBECONFIG.
func (u User) short() string { return string(u[strings.LastIndex(string(u), ":")+1:]) }

// Kubeconfig returns the path of the user's kubeconfig.
func (l *Lab) Kubeconfig(user User) string { return l.path(user.short() + ".kubeconfig") }

// Config returns a client configuration for the user, with no rate limit.
func (l *Lab) Config(user User) *rest.Config {
	return &rest.Config{
		Host:            "https://" + l.apiAddress,
		BearerToken:     l.credentials.tokens[user],
		TLSClientConfig: rest.TLSClientConfig{CAData: l.credentials.certificate},
		UserAgent:       "lab",
		QPS:             -1,
		WarningHandler:  rest.NoWarnings{},
	}
}

// Grant replaces all the user's rights, including those from [Lab.UseServiceAccount], with cluster-wide rules, and
// waits until they take effect. With no rules it takes all rights away.
func (l *Lab) Grant(ctx context.Context, user User, rules ...rbacv1.PolicyRule) error {
	// The role gets one unique rule, so that an access review can tell when the authorizer has seen the role.
	name := "lab-" + user.short() + "-" + rand.String(8)
	role := &rbacv1.ClusterRole{
		ObjectMeta: metav1.ObjectMeta{Name: name},
		Rules:      append([]rbacv1.PolicyRule{{Verbs: []string{"get"}, NonResourceURLs: []string{"/" + name}}}, rules...),
	}
	if _, err := l.Client.RbacV1().ClusterRoles().Create(ctx, role, metav1.CreateOptions{}); err != nil {
		return err
	}
	return l.GrantRole(ctx, user, name)
}

// GrantRole is like [Lab.Grant], with the rules of an existing ClusterRole.
func (l *Lab) GrantRole(ctx context.Context, user User, clusterRole string) error {
	if user == Rollbook {
		if err := l.revoke(ctx, func(roleBinding) bool { return true }); err != nil {
			return err
		}
	}
	return l.bindRole(ctx, user, clusterRole, "lab-"+user.short())
}

// AddRole is like [Lab.GrantRole], and takes no right away.
func (l *Lab) AddRole(ctx context.Context, user User, clusterRole string) error {
	return l.bindRole(ctx, user, clusterRole, "lab-"+user.short()+"-"+clusterRole)
}

func (l *Lab) bindRole(ctx context.Context, user User, clusterRole, name string) error {
	bindings := l.Client.RbacV1().ClusterRoleBindings()
	binding := &rbacv1.ClusterRoleBinding{
		ObjectMeta: metav1.ObjectMeta{Name: name},
		RoleRef:    rbacv1.RoleRef{APIGroup: rbacv1.GroupName, Kind: "ClusterRole", Name: clusterRole},
		Subjects:   []rbacv1.Subject{{APIGroup: rbacv1.GroupName, Kind: rbacv1.UserKind, Name: string(user)}},
	}
	role, err := l.Client.RbacV1().ClusterRoles().Get(ctx, clusterRole, metav1.GetOptions{})
	if err != nil {
		return err
	}
	// A binding's role cannot be changed in place.
	if err := bindings.Delete(ctx, binding.Name, metav1.DeleteOptions{}); ignoreNotFound(err) != nil {
		return err
	}
	if _, err := bindings.Create(ctx, binding, metav1.CreateOptions{}); err != nil {
		return err
	}
	if len(role.Rules) == 0 {
		return fmt.Errorf("ClusterRole %s has no rules; to take all rights away, call Grant with none", clusterRole)
	}
	return l.waitBinding(ctx, user, roleBinding{name: name, role: binding.RoleRef, rules: role.Rules})
}

// waitBinding waits until the authorizer has seen the binding's creation, or its deletion if it is revoked.
func (l *Lab) waitBinding(ctx context.Context, user User, g roleBinding) error {
	review := reviewOf(user, g.rules[0], g.namespace)
	return Wait(ctx, func(ctx context.Context) error {
		answer, err := l.Client.AuthorizationV1().SubjectAccessReviews().Create(ctx, review, metav1.CreateOptions{})
		if err == nil && strings.Contains(answer.Status.Reason, fmt.Sprintf("of %s %q", g.role.Kind, g.role.Name)) == g.revoked {
			return fmt.Errorf("the authorizer has not seen the change to the binding %s", g.name)
		}
		return err
	})
}

// reviewOf asks whether the user may do one thing that the rule allows.
func reviewOf(user User, rule rbacv1.PolicyRule, namespace string) *authorizationv1.SubjectAccessReview {
	spec := authorizationv1.SubjectAccessReviewSpec{User: string(user)}
	if len(rule.NonResourceURLs) > 0 {
		spec.NonResourceAttributes = &authorizationv1.NonResourceAttributes{Verb: rule.Verbs[0], Path: rule.NonResourceURLs[0]}
	} else {
		resource, subresource, _ := strings.Cut(rule.Resources[0], "/")
		spec.ResourceAttributes = &authorizationv1.ResourceAttributes{
			Namespace: namespace, Verb: rule.Verbs[0], Group: rule.APIGroups[0], Resource: resource, Subresource: subresource,
		}
		if len(rule.ResourceNames) > 0 {
			spec.ResourceAttributes.Name = rule.ResourceNames[0]
		}
	}
	return &authorizationv1.SubjectAccessReview{Spec: spec}
}
