package lab

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/yaml"
	"k8s.io/client-go/kubernetes/scheme"
)

// Manifest is the part of an install that says how rollbook runs, and with which rights.
type Manifest struct {
	Namespace           *corev1.Namespace
	ServiceAccount      *corev1.ServiceAccount
	StatefulSet         *appsv1.StatefulSet
	ClusterRoles        []*rbacv1.ClusterRole
	ClusterRoleBindings []*rbacv1.ClusterRoleBinding
	Roles               []*rbacv1.Role
	RoleBindings        []*rbacv1.RoleBinding
}

// ReadManifest reads deploy/install.yaml, or what the chart renders.
func ReadManifest(data []byte) (Manifest, error) {
	var m Manifest
	documents := yaml.NewYAMLReader(bufio.NewReader(bytes.NewReader(data)))
	for {
		document, err := documents.Read()
		if errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return m, err
		}
		object, _, err := scheme.Codecs.UniversalDeserializer().Decode(document, nil, nil)
		if err != nil && !runtime.IsNotRegisteredError(err) && !runtime.IsMissingKind(err) {
			return m, err
		}
		switch o := object.(type) {
		case *corev1.Namespace:
			m.Namespace = o
		case *corev1.ServiceAccount:
			m.ServiceAccount = o
		case *appsv1.StatefulSet:
			m.StatefulSet = o
		case *rbacv1.ClusterRole:
			m.ClusterRoles = append(m.ClusterRoles, o)
		case *rbacv1.ClusterRoleBinding:
			m.ClusterRoleBindings = append(m.ClusterRoleBindings, o)
		case *rbacv1.Role:
			m.Roles = append(m.Roles, o)
		case *rbacv1.RoleBinding:
			m.RoleBindings = append(m.RoleBindings, o)
		}
	}
	if m.ServiceAccount == nil || m.StatefulSet == nil {
		return m, errors.New("the manifest lacks a ServiceAccount or a StatefulSet")
	}
	return m, nil
}

// Command returns the container's arguments and environment, as a kubelet would pass them in the StatefulSet's
// pod. rewrite replaces the values of flags; it is an error if the container lacks one of them.
func (m Manifest) Command(rewrite map[string]string) (args, env []string, err error) {
	container := m.StatefulSet.Spec.Template.Spec.Containers[0]
	left := maps.Clone(rewrite)
	for _, arg := range container.Args {
		flag, _, _ := strings.Cut(arg, "=")
		if value, found := left[flag]; found {
			arg = flag + "=" + value
			delete(left, flag)
		}
		args = append(args, arg)
	}
	if len(left) > 0 {
		return nil, nil, fmt.Errorf("the StatefulSet has no %v", slices.Sorted(maps.Keys(left)))
	}
	for _, variable := range container.Env {
		switch from := variable.ValueFrom; {
		case from == nil:
			env = append(env, variable.Name+"="+variable.Value)
		case from.FieldRef != nil && from.FieldRef.FieldPath == "metadata.name":
			env = append(env, variable.Name+"="+m.StatefulSet.Name+"-0")
		default:
			return nil, nil, fmt.Errorf("the lab cannot fill in the variable %s", variable.Name)
		}
	}
	return args, env, nil
}

// Right is one verb on one resource. An empty Namespace or Name stands for any.
type Right struct {
	Verb, Resource, Namespace, Name string
}

// Allows reports whether the right covers the call.
func (r Right) Allows(call Call) bool {
	return call.Verb == r.Verb && strings.TrimSuffix(call.Resource+"/"+call.Subresource, "/") == r.Resource &&
		(r.Namespace == "" || call.Namespace == r.Namespace) && (r.Name == "" || call.Name == r.Name)
}

// Rights returns all that the manifest allows its service account.
func (m Manifest) Rights() []Right {
	var rights []Right
	for _, g := range m.bindings() {
		for _, rule := range g.rules {
			names := rule.ResourceNames
			if len(names) == 0 {
				names = []string{""}
			}
			for _, resource := range rule.Resources {
				for _, verb := range rule.Verbs {
					for _, name := range names {
						rights = append(rights, Right{verb, resource, g.namespace, name})
					}
				}
			}
		}
	}
	return rights
}

// roleBinding is a RoleBinding with its role's rules, or a ClusterRoleBinding if it has no namespace.
type roleBinding struct {
	namespace, name string
	role            rbacv1.RoleRef
	subjects        []rbacv1.Subject
	rules           []rbacv1.PolicyRule
	// revoked is set while the binding is deleted from the cluster.
	revoked bool
}

func (m Manifest) bindings() []roleBinding {
	var all []roleBinding
	for _, b := range m.ClusterRoleBindings {
		all = append(all, roleBinding{name: b.Name, role: b.RoleRef, subjects: b.Subjects, rules: m.rulesOf(b.RoleRef, "")})
	}
	for _, b := range m.RoleBindings {
		all = append(all, roleBinding{namespace: b.Namespace, name: b.Name, role: b.RoleRef, subjects: b.Subjects, rules: m.rulesOf(b.RoleRef, b.Namespace)})
	}
	account := rbacv1.Subject{Kind: rbacv1.ServiceAccountKind, Namespace: m.ServiceAccount.Namespace, Name: m.ServiceAccount.Name}
	return slices.DeleteFunc(all, func(g roleBinding) bool { return !slices.Contains(g.subjects, account) })
}

func (m Manifest) rulesOf(ref rbacv1.RoleRef, namespace string) []rbacv1.PolicyRule {
	for _, role := range m.ClusterRoles {
		if ref.Kind == "ClusterRole" && role.Name == ref.Name {
			return role.Rules
		}
	}
	for _, role := range m.Roles {
		if ref.Kind == "Role" && role.Name == ref.Name && role.Namespace == namespace {
			return role.Rules
		}
	}
	return nil
}
