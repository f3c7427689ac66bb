package model

import (
	"slices"
	"strings"
)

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
	return append(strings.Fields(subresources[t.FullName()]), "status")
}

// AllSubresources are those of all the built-in types, in order.
func AllSubresources() (names []string) {
	for _, t := range allBuiltinTypes {
		names = append(names, t.Subresources()...)
	}
	slices.Sort(names)
	return slices.Compact(names)
}
