package apiserver

import (
	"cmp"
	"context"
	"errors"
	"strconv"
	"sync"

	corev1 "k8s.io/api/core/v1"
	flowcontrol "k8s.io/api/flowcontrol/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/version"

	"github.com/kubectlapf/kubectl-apf/internal/model"
	"github.com/kubectlapf/kubectl-apf/internal/observed"
)

type list[T any] struct {
	Metadata metav1.ListMeta `json:"metadata"`
	Items    []T             `json:"items"`
}

// Listing is the APF objects, and what reading them showed.
type Listing struct {
	Objects    model.Objects
	APIVersion string
	// Cursors are where watches go on from. There are none over HTTP/1, where a watch would take the connection from the polls.
	Cursors []Cursor
	Response
}

// ListObjects tries each API version in turn, which costs less than discovery.
func (c *Client) ListObjects(ctx context.Context, apiVersions []string) (Listing, error) {
	for _, apiVersion := range apiVersions {
		found, err := c.listVersion(ctx, apiVersion)
		if err == nil || CauseOf(err) != observed.NotServed {
			return found, err
		}
	}
	return Listing{}, &Error{
		Cause: observed.NotServed, What: "the server at " + c.Address() + " does not serve " + model.APIGroup,
		Next: "It must be a kube-apiserver of " + model.Oldest.String() + " or later. To look at a release's defaults instead, use --local",
	}
}

func (c *Client) listVersion(ctx context.Context, apiVersion string) (Listing, error) {
	prefix := "/apis/" + model.APIGroup + "/" + apiVersion
	schemasPath, levelsPath := prefix+"/flowschemas", prefix+"/prioritylevelconfigurations"
	var (
		levels    list[model.VersionedLevel]
		levelsErr error
		reads     sync.WaitGroup
	)
	reads.Go(func() {
		levels, _, levelsErr = fetch(ctx, c, request{path: levelsPath}, decodeJSON[list[model.VersionedLevel]])
	})
	schemas, r, err := fetch(ctx, c, request{path: schemasPath}, decodeJSON[list[flowcontrol.FlowSchema]])
	reads.Wait()
	if err := cmp.Or(err, levelsErr); err != nil {
		return Listing{Response: r}, err
	}
	if schemas.Items == nil || levels.Items == nil {
		return Listing{Response: r}, errBody(schemasPath, errors.New("it is not a list"))
	}
	found := Listing{Objects: model.Objects{Schemas: schemas.Items}, APIVersion: apiVersion, Response: r}
	if r.multiplexed && schemas.Metadata.ResourceVersion != "" && levels.Metadata.ResourceVersion != "" {
		found.Cursors = []Cursor{{schemasPath, schemas.Metadata.ResourceVersion}, {levelsPath, levels.Metadata.ResourceVersion}}
	}
	for i := range schemas.Items {
		found.trim(model.KindSchema, &schemas.Items[i].ObjectMeta)
	}
	for i := range levels.Items {
		found.trim(model.KindLevel, &levels.Items[i].ObjectMeta)
		found.Objects.Levels = append(found.Objects.Levels, levels.Items[i].V1())
	}
	return found, nil
}

// trim takes the bulk out of an object's metadata, so that recordings do not carry it.
func (l *Listing) trim(kind model.Kind, meta *metav1.ObjectMeta) {
	if applied, found := meta.Annotations[corev1.LastAppliedConfigAnnotation]; found {
		if l.Objects.LastApplied == nil {
			l.Objects.LastApplied = map[model.Ref]string{}
		}
		l.Objects.LastApplied[model.Ref{Kind: kind, Name: meta.Name}] = applied
	}
	delete(meta.Annotations, corev1.LastAppliedConfigAnnotation)
	for i := range meta.ManagedFields {
		meta.ManagedFields[i].FieldsV1 = nil
	}
}

// Version is unknown if the server hides it.
func (c *Client) Version(ctx context.Context) model.Maybe[model.Version] {
	info, _, err := fetch(ctx, c, request{path: "/version"}, decodeJSON[version.Info])
	if err != nil {
		return model.Maybe[model.Version]{}
	}
	v, err := model.ParseVersion(info.GitVersion)
	if emulated, _ := strconv.Atoi(info.EmulationMinor); emulated >= model.Oldest.Minor && emulated < v.Minor {
		v = model.Version{Minor: emulated, Patch: model.AnyPatch}
	}
	return model.Maybe[model.Version]{Value: v, Known: err == nil}
}
