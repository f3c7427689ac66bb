package recording

import (
	"cmp"
	"slices"

	flowcontrol "k8s.io/api/flowcontrol/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubectlapf/kubectl-apf/internal/observed"
)

// problemWording stands in for a problem's own message, which can quote a
// proxy or a credential plugin, and so a credential.
var problemWording = map[observed.Cause]string{
	observed.Unreachable:  "the server could not be reached, or answered with an error",
	observed.Unauthorized: "the recorder's credentials were missing or refused (401)",
	observed.Forbidden:    "the recorder was forbidden to read this (403)",
	observed.NotServed:    "the server did not serve this (404)",
	observed.Throttled:    "the server was throttling the recorder's own requests (429)",
	observed.Delayed:      "the server was reached, but this waited for etcd or in a queue",
	observed.EtcdFailing:  "etcd failed the server's health check, and this waited for it",
	observed.Unreadable:   "the server's answer could not be read",
}

// redact returns a copy of the sample without the free text in which a credential could hide.
func redact(sample observed.Sample) observed.Sample {
	sample.Problems = slices.Clone(sample.Problems)
	for i := range sample.Problems {
		problem := &sample.Problems[i]
		problem.What, problem.Next = cmp.Or(problemWording[problem.Cause], string(problem.Cause)), ""
	}
	if sample.Config != nil {
		settings := *sample.Config
		settings.Schemas, settings.Levels = slices.Clone(settings.Schemas), slices.Clone(settings.Levels)
		for i := range settings.Schemas {
			redactMetadata(&settings.Schemas[i].ObjectMeta)
		}
		for i := range settings.Levels {
			redactMetadata(&settings.Levels[i].ObjectMeta)
		}
		sample.Config = &settings
	}
	return sample
}

func redactMetadata(meta *metav1.ObjectMeta) {
	kept := metav1.ObjectMeta{
		Name: meta.Name, UID: meta.UID, Generation: meta.Generation,
		CreationTimestamp: meta.CreationTimestamp, ManagedFields: meta.ManagedFields,
	}
	if value, ok := meta.Annotations[flowcontrol.AutoUpdateAnnotationKey]; ok {
		kept.Annotations = map[string]string{flowcontrol.AutoUpdateAnnotationKey: value}
	}
	*meta = kept
}
