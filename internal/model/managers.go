package model

import (
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// statusWriter sets the Dangling condition of every schema. Old servers do not mark its entry as a subresource's.
const statusWriter = "api-priority-and-fairness-config-consumer-v1"

// FieldManagers are those that wrote an object, other than its status.
func FieldManagers(o metav1.Object) []string {
	managers := []string{}
	for _, entry := range o.GetManagedFields() {
		if entry.Subresource == "" && entry.Manager != statusWriter && !slices.Contains(managers, entry.Manager) {
			managers = append(managers, entry.Manager)
		}
	}
	return managers
}

// IsServerManager reports whether the apiserver writes its default objects under that name.
func IsServerManager(manager string) bool {
	return manager == "api-priority-and-fairness-config-producer-v1" || manager == "kube-apiserver"
}
