package cluster

import (
	"context"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/rest"

	"github.com/kubectlapf/kubectl-apf/internal/model"
)

// Types asks the server which types it serves. Complete is false if some API did not answer.
func (c *Client) Types(ctx context.Context) (types model.Types, complete bool) {
	ctx, cancel := context.WithTimeout(ctx, c.timeout)
	defer cancel()
	config := rest.CopyConfig(c.config)
	config.QPS, config.Burst = 50, 100 // Old servers take a request for each group.
	client, err := discovery.NewDiscoveryClientForConfigAndClient(config, c.http)
	if err != nil {
		return nil, false
	}
	_, lists, err := client.ServerGroupsAndResourcesWithContext(ctx)
	for _, resources := range lists {
		gv, _ := schema.ParseGroupVersion(resources.GroupVersion) // The client has parsed it before.
		for _, r := range resources.APIResources {
			if !strings.Contains(r.Name, "/") {
				types = append(types, model.ResourceType{
					Group: gv.Group, Version: gv.Version, Resource: r.Name, Kind: r.Kind,
					Singular: r.SingularName, ShortNames: slices.Clone(r.ShortNames), Namespaced: r.Namespaced,
				})
			}
		}
	}
	return types, err == nil
}
