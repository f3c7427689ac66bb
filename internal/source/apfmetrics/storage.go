package apfmetrics

import "github.com/kubectlapf/kubectl-apf/internal/model"

// Storage are the families that a request's work estimate follows from. They have a
// series for every resource, so they stay out of All and out of most samples.
var Storage = map[string]Family{
	"apiserver_storage_objects":  {read: (*Builder).readCount},
	"apiserver_resource_objects": {read: (*Builder).readCount},
	"apiserver_resource_size_estimate_bytes": {read: func(b *Builder, s Series) {
		put(&b.metrics.Storage.Bytes, s.groupResource(), int64(s.Value))
	}},
	// The gates that bear on the estimate all concern lists, and are named so.
	"kubernetes_feature_enabled": {Hint: "List", read: func(b *Builder, s Series) {
		put(&b.metrics.Storage.Gates, s.Label("name"), s.Value != 0)
	}},
}

// groupResource is RESOURCE.GROUP, which the older family has in one label.
func (s Series) groupResource() string {
	return model.ResourceType{Group: s.Label("group"), Resource: s.Label("resource")}.FullName()
}

func (b *Builder) readCount(s Series) {
	put(&b.metrics.Storage.Objects, s.groupResource(), int64(s.Value))
}
