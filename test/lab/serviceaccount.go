package lab

import (
	"context"
	"errors"
	"fmt"
	"slices"

	authenticationv1 "k8s.io/api/authentication/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// keepManager is the field manager that marks the objects that Reset must keep.
const keepManager = "lab-keep"

var createAndKeep = metav1.CreateOptions{FieldManager: keepManager}

// UseServiceAccount creates the manifest's namespace, service account and roles, which then survive every Reset.
// From then on the user [Rollbook] has that account's token, and only its rights. Call it once, before any test.
func (l *Lab) UseServiceAccount(ctx context.Context, m Manifest) error {
	var errs []error
	collect := func(_ metav1.Object, err error) { errs = append(errs, err) }
	rbac := l.Client.RbacV1()
	collect(l.Client.CoreV1().Namespaces().Create(ctx, m.Namespace, createAndKeep))
	collect(l.Client.CoreV1().ServiceAccounts(m.ServiceAccount.Namespace).Create(ctx, m.ServiceAccount, createAndKeep))
	for _, role := range m.ClusterRoles {
		collect(rbac.ClusterRoles().Create(ctx, role, createAndKeep))
	}
	for _, role := range m.Roles {
		collect(rbac.Roles(role.Namespace).Create(ctx, role, createAndKeep))
	}
	errs = append(errs, rbac.ClusterRoleBindings().Delete(ctx, "lab-"+Rollbook.short(), metav1.DeleteOptions{}))
	l.accountBindings = m.bindings()
	for i, g := range l.accountBindings {
		if len(g.rules) == 0 {
			return fmt.Errorf("the binding %s names a role that the manifest lacks", g.name)
		}
		l.accountBindings[i].revoked = true
	}
	if err := errors.Join(append(errs, l.restoreRights(ctx))...); err != nil {
		return err
	}
	token, err := l.AccountToken(ctx, m)
	if err != nil {
		return err
	}
	l.credentials.tokens[Rollbook] = token
	return l.credentials.writeKubeconfig(l.Kubeconfig(Rollbook), l.apiAddress, Rollbook)
}

// AccountToken returns a token of the service account that the manifest's pod runs as.
func (l *Lab) AccountToken(ctx context.Context, m Manifest) (string, error) {
	const day = 24 * 60 * 60
	request := &authenticationv1.TokenRequest{Spec: authenticationv1.TokenRequestSpec{ExpirationSeconds: new(int64(day))}}
	request, err := l.Client.CoreV1().ServiceAccounts(m.StatefulSet.Namespace).
		CreateToken(ctx, m.StatefulSet.Spec.Template.Spec.ServiceAccountName, request, metav1.CreateOptions{})
	if err != nil {
		return "", err
	}
	return request.Status.Token, nil
}

// Revoke takes one of the roles from [Lab.UseServiceAccount] away from [Rollbook], until the next Reset.
func (l *Lab) Revoke(ctx context.Context, role string) error {
	named := func(g roleBinding) bool { return g.role.Name == role }
	if !slices.ContainsFunc(l.accountBindings, named) {
		return fmt.Errorf("the service account has no role %s", role)
	}
	return l.revoke(ctx, named)
}

func (l *Lab) revoke(ctx context.Context, match func(roleBinding) bool) error {
	for i, g := range l.accountBindings {
		if g.revoked || !match(g) {
			continue
		}
		remove := l.Client.RbacV1().ClusterRoleBindings().Delete
		if g.namespace != "" {
			remove = l.Client.RbacV1().RoleBindings(g.namespace).Delete
		}
		if err := remove(ctx, g.name, metav1.DeleteOptions{}); err != nil {
			return err
		}
		l.accountBindings[i].revoked = true
		if err := l.waitBinding(ctx, Rollbook, l.accountBindings[i]); err != nil {
			return err
		}
	}
	return nil
}

func (l *Lab) restoreRights(ctx context.Context) error {
	if l.accountBindings == nil {
		return l.GrantRole(ctx, Rollbook, "cluster-admin")
	}
	for i, g := range l.accountBindings {
		if !g.revoked {
			continue
		}
		var err error
		meta := metav1.ObjectMeta{Namespace: g.namespace, Name: g.name}
		if rbac := l.Client.RbacV1(); g.namespace == "" {
			_, err = rbac.ClusterRoleBindings().Create(ctx, &rbacv1.ClusterRoleBinding{ObjectMeta: meta, RoleRef: g.role, Subjects: g.subjects}, createAndKeep)
		} else {
			_, err = rbac.RoleBindings(g.namespace).Create(ctx, &rbacv1.RoleBinding{ObjectMeta: meta, RoleRef: g.role, Subjects: g.subjects}, createAndKeep)
		}
		if err != nil {
			return err
		}
		l.accountBindings[i].revoked = false
		if err := l.waitBinding(ctx, Rollbook, l.accountBindings[i]); err != nil {
			return err
		}
	}
	return nil
}
