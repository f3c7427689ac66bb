package main

import (
	"context"
	"fmt"
	"strings"

	corev1 "k8s.io/api/core/v1"
	flowcontrol "k8s.io/api/flowcontrol/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"

	"github.com/kubectlapf/kubectl-apf/internal/model"
	"github.com/kubectlapf/kubectl-apf/test/lab"
)

const groundwork = `
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: reader}
rules: [{apiGroups: [""], resources: [configmaps, pods, services], verbs: [get, list]}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: reader}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: reader}
subjects: [{kind: Group, name: "system:serviceaccounts"}]
---
apiVersion: v1
kind: Namespace
metadata: {name: shop}
`

// populate grants the clients their rights and gives them something to list.
func populate(ctx context.Context, server *lab.Server) error {
	if err := server.ApplyYAML(ctx, groundwork); err != nil {
		return err
	}
	api, err := kubernetes.NewForConfig(server.RESTConfig())
	if err != nil {
		return err
	}
	// Under 100 kB in all, so that the server prices a list at one seat throughout.
	for i := range 30 {
		settings := &corev1.ConfigMap{
			ObjectMeta: metav1.ObjectMeta{Name: fmt.Sprint("settings-", i)},
			Data:       map[string]string{"padding": strings.Repeat("x", 2000)},
		}
		if _, err := api.CoreV1().ConfigMaps("shop").Create(ctx, settings, metav1.CreateOptions{}); err != nil {
			return err
		}
	}
	return nil
}

// isolate gives the culprit a small level of its own. It does without
// lab's Apply, whose marker objects would show in the recording.
func isolate(ctx context.Context, server *lab.Server) error {
	api, err := kubernetes.NewForConfig(server.RESTConfig())
	if err != nil {
		return err
	}
	meta := metav1.ObjectMeta{Name: culprit.name}
	level := &flowcontrol.PriorityLevelConfiguration{ObjectMeta: meta, Spec: flowcontrol.PriorityLevelConfigurationSpec{
		Type: flowcontrol.PriorityLevelEnablementLimited,
		Limited: &flowcontrol.LimitedPriorityLevelConfiguration{
			NominalConcurrencyShares: new(int32(30)), BorrowingLimitPercent: new(int32(0)),
			LimitResponse: flowcontrol.LimitResponse{
				Type:    flowcontrol.LimitResponseTypeQueue,
				Queuing: &flowcontrol.QueuingConfiguration{Queues: 16, HandSize: 2, QueueLengthLimit: 25},
			},
		},
	}}
	if _, err := api.FlowcontrolV1().PriorityLevelConfigurations().Create(ctx, level, metav1.CreateOptions{}); err != nil {
		return err
	}
	schema := &flowcontrol.FlowSchema{ObjectMeta: meta, Spec: flowcontrol.FlowSchemaSpec{
		MatchingPrecedence:         8000,
		PriorityLevelConfiguration: flowcontrol.PriorityLevelConfigurationReference{Name: level.Name},
		DistinguisherMethod:        &flowcontrol.FlowDistinguisherMethod{Type: flowcontrol.FlowDistinguisherMethodByUserType},
		Rules: []flowcontrol.PolicyRulesWithSubjects{{
			Subjects: []flowcontrol.Subject{model.AccountSubject(culprit.namespace, culprit.name)},
			ResourceRules: []flowcontrol.ResourcePolicyRule{{
				Verbs: []string{"list"}, APIGroups: []string{""}, Resources: []string{"configmaps"},
				ClusterScope: true, Namespaces: []string{model.Wildcard},
			}},
		}},
	}}
	_, err = api.FlowcontrolV1().FlowSchemas().Create(ctx, schema, metav1.CreateOptions{})
	return err
}
