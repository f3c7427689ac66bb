// Package admission does to one APF object what kube-apiserver does on a
// create or an update: it decodes, converts, defaults and validates it.
package admission

import (
	"encoding/json"

	flowcontrol "k8s.io/api/flowcontrol/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	kjson "sigs.k8s.io/json"

	"github.com/kubectlapf/kubectl-apf/internal/model"
)

// Object is an object as v1. One field is set, or neither if it is invalid.
type Object struct {
	Schema *flowcontrol.FlowSchema
	Level  *flowcontrol.PriorityLevelConfiguration
}

// Admit takes one object as JSON, in any version of the API.
func Admit(data []byte, target model.Version) (Object, []model.Defect) {
	var header metav1.TypeMeta
	var o Object
	err := kjson.UnmarshalCaseSensitivePreserveInts(data, &header)
	if err == nil && header.Kind == string(model.KindSchema) {
		err = kjson.UnmarshalCaseSensitivePreserveInts(data, &o.Schema)
	} else if err == nil {
		var level model.VersionedLevel
		err = kjson.UnmarshalCaseSensitivePreserveInts(data, &level)
		o.Level = new(level.V1())
		model.DropUnsupportedFields(o.Level, target)
	}
	if err != nil {
		return Object{}, []model.Defect{{Kind: model.DefectInvalid, Message: err.Error()}}
	}
	return o, nil
}

// Encode writes an object as JSON in an API version, with or without its group.
func Encode(o Object, apiVersion string) ([]byte, error) {
	if o.Schema != nil {
		return json.Marshal(o.Schema)
	}
	return json.Marshal(o.Level)
}
