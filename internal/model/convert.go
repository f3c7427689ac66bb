package model

import (
	flowcontrol "k8s.io/api/flowcontrol/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// The two names of a limited level's shares.
const (
	NominalShares = "nominalConcurrencyShares"
	AssuredShares = "assuredConcurrencyShares"
)

// SharesField is the name of a limited level's shares in a version of APIGroup.
func SharesField(apiVersion string) string {
	switch apiVersion {
	case "v1alpha1", "v1beta1", "v1beta2":
		return AssuredShares
	}
	return NominalShares
}

// VersionedLevel decodes a PriorityLevelConfiguration of any API version.
// They differ only in the name of the shares; a FlowSchema is the same in all.
type VersionedLevel struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata"`
	Spec              struct {
		Type    flowcontrol.PriorityLevelEnablement           `json:"type"`
		Exempt  *flowcontrol.ExemptPriorityLevelConfiguration `json:"exempt,omitempty"`
		Limited *struct {
			flowcontrol.LimitedPriorityLevelConfiguration `json:",inline"`
			AssuredConcurrencyShares                      *int32 `json:"assuredConcurrencyShares,omitempty"`
		} `json:"limited,omitempty"`
	} `json:"spec"`
}

// V1 converts the level.
func (l *VersionedLevel) V1() flowcontrol.PriorityLevelConfiguration {
	converted := flowcontrol.PriorityLevelConfiguration{
		ObjectMeta: l.ObjectMeta,
		Spec:       flowcontrol.PriorityLevelConfigurationSpec{Type: l.Spec.Type, Exempt: l.Spec.Exempt},
	}
	if l.Spec.Limited != nil {
		limited := l.Spec.Limited.LimitedPriorityLevelConfiguration
		if limited.NominalConcurrencyShares == nil {
			limited.NominalConcurrencyShares = l.Spec.Limited.AssuredConcurrencyShares
		}
		converted.Spec.Limited = &limited
	}
	return converted
}
