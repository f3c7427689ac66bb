package model_test

import (
	"testing"

	"github.com/kubectlapf/kubectl-apf/internal/model"
)

func TestResolve(t *testing.T) {
	types := append(model.BuiltinTypes(release(34)),
		model.ResourceType{Group: "example.com", Version: "v1", Resource: "ips", Singular: "ip", Kind: "IP"},
		model.ResourceType{Group: "v2.example.com", Version: "v1", Resource: "ips", Singular: "ip", Kind: "IP"})
	for typed, want := range map[string]string{
		"pods": "pods", "po": "pods", "Pod": "pods", "PODS": "pods", "pods.v1.": "pods", "pods.v1": "pods",
		"ep": "endpoints", "cs": "componentstatuses", "netpol": "networkpolicies.networking.k8s.io",
		"events": "events", "events.events.k8s.io": "events.events.k8s.io",
		"deploy.apps": "deployments.apps", "deployments.v1.apps": "deployments.apps",
		"leases.coordination": "leases.coordination.k8s.io",
		// A server has more versions of a type than the one that it prefers.
		"hpa.v2.autoscaling": "horizontalpodautoscalers.autoscaling", "cronjobs.v1beta1.batch": "cronjobs.batch",
		"ips.v2.example.com": "ips.v2.example.com",
		// A type's own name beats another's short name.
		"ip": "ips.example.com", "ip.networking.k8s.io": "ipaddresses.networking.k8s.io",
		"": "", "widgets": "", "pods.apps": "", "deployments.x.apps": "", "deployments.v1": "", "psp": "",
	} {
		if got, ok := types.Resolve(typed); got.FullName() != want || ok != (want != "") {
			t.Errorf("%q resolves to %q, %t; want %q", typed, got.FullName(), ok, want)
		}
	}
}

func TestTypesByRelease(t *testing.T) {
	if psp, ok := model.BuiltinTypes(release(24)).Resolve("psp"); !ok || psp.Namespaced {
		t.Errorf("1.24 has %+v, %t", psp, ok)
	}
	if _, ok := model.UniversalTypes().Resolve("psp"); ok {
		t.Error("a type that 1.25 removed is universal")
	}
}
