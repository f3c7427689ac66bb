# Each right that the plugin may need, granted to a group of its own.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: may-list}
rules:
- {apiGroups: [flowcontrol.apiserver.k8s.io], resources: [flowschemas, prioritylevelconfigurations], verbs: [list]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: may-list}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: may-list}
subjects: [{kind: Group, name: may-list}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: may-impersonate}
rules:
- {apiGroups: [""], resources: [users, groups, serviceaccounts], verbs: [impersonate]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: may-impersonate}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: may-impersonate}
subjects: [{kind: Group, name: may-impersonate}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: may-scrape}
rules:
- {nonResourceURLs: [/metrics], verbs: [get]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: may-scrape}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: may-scrape}
subjects: [{kind: Group, name: may-scrape}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: may-dump}
rules:
- {nonResourceURLs: [/debug/api_priority_and_fairness/*], verbs: [get]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: may-dump}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: may-dump}
subjects: [{kind: Group, name: may-dump}]
