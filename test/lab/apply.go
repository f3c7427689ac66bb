package lab

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	flowcontrolv1 "k8s.io/api/flowcontrol/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/yaml"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/kubernetes/scheme"
)

// Objects decodes YAML documents.
func Objects(manifest string) ([]runtime.Object, error) {
	var objects []runtime.Object
	decoder := yaml.NewYAMLToJSONDecoder(strings.NewReader(manifest))
	for {
		var u unstructured.Unstructured
		switch err := decoder.Decode(&u); {
		case errors.Is(err, io.EOF):
			return objects, nil
		case err != nil:
			return nil, fmt.Errorf("decoding a manifest: %w", err)
		case u.Object != nil:
			objects = append(objects, &u)
		}
	}
}

// ApplyYAML is Apply for YAML documents.
func (s *Server) ApplyYAML(ctx context.Context, manifest string) error {
	objects, err := Objects(manifest)
	if err != nil {
		return err
	}
	return s.Apply(ctx, objects...)
}

// Apply creates or updates objects. Write schemas and levels as v1: they are
// sent in the version that the server serves, and are in force on return.
func (s *Server) Apply(ctx context.Context, objects ...runtime.Object) error {
	return s.change(ctx, objects, applyOne)
}

// Delete undoes Apply.
func (s *Server) Delete(ctx context.Context, objects ...runtime.Object) error {
	return s.change(ctx, objects, deleteOne)
}

type operation func(context.Context, dynamic.ResourceInterface, *unstructured.Unstructured) error

func applyOne(ctx context.Context, client dynamic.ResourceInterface, u *unstructured.Unstructured) error {
	_, err := client.Apply(ctx, u.GetName(), u, metav1.ApplyOptions{FieldManager: "lab", Force: true})
	return err
}

func deleteOne(ctx context.Context, client dynamic.ResourceInterface, u *unstructured.Unstructured) error {
	return client.Delete(ctx, u.GetName(), metav1.DeleteOptions{})
}

func (s *Server) change(ctx context.Context, objects []runtime.Object, op operation) error {
	touchesAPF := false
	err := s.each(ctx, objects, func(ctx context.Context, client dynamic.ResourceInterface, u *unstructured.Unstructured) error {
		touchesAPF = touchesAPF || u.GroupVersionKind().Group == flowcontrolv1.GroupName
		return op(ctx, client, u)
	})
	if err != nil || !touchesAPF {
		return err
	}
	return s.Sync(ctx)
}

func (s *Server) each(ctx context.Context, objects []runtime.Object, op operation) error {
	for _, object := range objects {
		u, err := s.Release.AsServed(object)
		if err != nil {
			return err
		}
		client, err := s.clientFor(u)
		if err == nil {
			err = op(ctx, client, u)
		}
		if err != nil {
			return fmt.Errorf("%s %s: %w", u.GetKind(), u.GetName(), err)
		}
	}
	return nil
}

func (s *Server) clientFor(u *unstructured.Unstructured) (dynamic.ResourceInterface, error) {
	disco, err := discovery.NewDiscoveryClientForConfig(s.RESTConfig())
	if err != nil {
		return nil, err
	}
	served, err := disco.ServerResourcesForGroupVersion(u.GetAPIVersion())
	if err != nil {
		return nil, err
	}
	i := slices.IndexFunc(served.APIResources, func(r metav1.APIResource) bool {
		return r.Kind == u.GetKind() && !strings.Contains(r.Name, "/")
	})
	if i < 0 {
		return nil, fmt.Errorf("%s has no such kind", u.GetAPIVersion())
	}
	client, err := dynamic.NewForConfig(s.RESTConfig())
	if err != nil {
		return nil, err
	}
	resource := u.GroupVersionKind().GroupVersion().WithResource(served.APIResources[i].Name)
	return client.Resource(resource).Namespace(u.GetNamespace()), nil
}

// AsServed returns a copy of object that this release accepts.
func (r Release) AsServed(object runtime.Object) (*unstructured.Unstructured, error) {
	kinds, _, err := scheme.Scheme.ObjectKinds(object)
	if err != nil {
		return nil, err
	}
	content, err := runtime.DefaultUnstructuredConverter.ToUnstructured(object.DeepCopyObject())
	if err != nil {
		return nil, err
	}
	u, kind := &unstructured.Unstructured{Object: content}, kinds[0]
	if kind.Group == flowcontrolv1.GroupName {
		kind.Version = r.flowcontrolVersion()
		field, _, _ := unstructured.NestedFieldNoCopy(content, "spec", "limited")
		if limited, ok := field.(map[string]any); ok && !r.AtLeast(26) {
			if shares, ok := limited["nominalConcurrencyShares"]; ok {
				limited["assuredConcurrencyShares"] = shares
			}
			delete(limited, "nominalConcurrencyShares")
			delete(limited, "lendablePercent")
			delete(limited, "borrowingLimitPercent")
		}
	}
	u.SetGroupVersionKind(kind)
	return u, nil
}
