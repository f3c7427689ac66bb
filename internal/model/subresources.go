package model

import (
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/sets"
)

const statusSubresource = "status"

// subresources are those beside status, by the type's full name.
var subresources = map[string]string{
	"pods":                   "attach binding ephemeralcontainers eviction exec log portforward proxy resize",
	"nodes":                  "proxy",
	"services":               "proxy",
	"namespaces":             "finalize",
	"serviceaccounts":        "token",
	"replicationcontrollers": "scale",
	"deployments.apps":       "scale",
	"replicasets.apps":       "scale",
	"statefulsets.apps":      "scale",

	"certificatesigningrequests.certificates.k8s.io": "approval",
}

// Subresources are those that a built-in type may have in any supported release.
// Every type is allowed status, since types gain it from release to release.
func (t ResourceType) Subresources() []string {
	return append(strings.Fields(subresources[t.FullName()]), statusSubresource)
}

// LacksSubresource reports whether the type is built in, and no supported release gives it that subresource.
func (t ResourceType) LacksSubresource(name string) bool {
	if name == "" || slices.Contains(t.Subresources(), name) {
		return false
	}
	_, builtin := BuiltinType(t.Group, t.Resource)
	return builtin
}

// AllSubresources are those of all the built-in types, in order.
var AllSubresources = func() []string {
	all := sets.New(statusSubresource)
	for _, names := range subresources {
		all.Insert(strings.Fields(names)...)
	}
	return sets.List(all)
}()
