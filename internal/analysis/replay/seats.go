package replay

import (
	"net/http"
	"net/url"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"

	"github.com/kubectlapf/kubectl-apf/internal/model"
)

// width is a request's seats, and the options that they follow from.
type width struct {
	seats   int16
	known   bool
	options Options
}

type widthKey struct {
	target *target
	level  *model.Level
	query  string
}

// widthOf asks the work estimator once for each query that differs in what it reads.
func (s *scratch) widthOf(estimator *model.WorkEstimator, to *target, level *model.Level, query string) width {
	if !to.list && !to.watch {
		return width{seats: 1, known: true}
	}
	s.query = appendEssentials(s.query[:0], query)
	if w, ok := s.widths[widthKey{to, level, string(s.query)}]; ok {
		return w
	}
	request := to.request
	request.Query = string(s.query)
	if parsed, err := model.ParseURL(http.MethodGet, request.Path+"?"+request.Query); err == nil && request.Name == "" {
		request.Name = parsed.Name // A field selector may name one object.
	}
	cost := estimator.Estimate(&request, level)
	w := width{int16(cost.Least), cost.Seats.Known, optionsOf(estimator, &request)}
	if len(request.Query)+len(request.Path) <= maxNameBytes {
		remember(s.widths, widthKey{to, level, request.Query}, w)
	}
	return w
}

// appendEssentials keeps the parameters that decide seats and Options, without the values that differ every time.
func appendEssentials(essentials []byte, query string) []byte {
	for pair := range strings.SplitSeq(query, "&") {
		switch name, value, _ := strings.Cut(pair, "="); name {
		case "resourceVersion", "continue", "labelSelector":
			if value != "" && value != "0" {
				essentials = append(append(essentials, name...), "=1&"...)
				continue
			}
			fallthrough
		case "limit", "fieldSelector", "resourceVersionMatch", "sendInitialEvents":
			essentials = append(append(essentials, pair...), '&')
		}
	}
	return essentials
}

func optionsOf(estimator *model.WorkEstimator, request *model.Request) Options {
	var list metav1.ListOptions
	query, _ := url.ParseQuery(request.Query)
	if metav1.Convert_url_Values_To_v1_ListOptions(&query, &list, nil) != nil {
		return Options{}
	}
	o := Options{Selector: list.LabelSelector != "" || list.FieldSelector != "", OneNode: request.Name != ""}
	if selector, err := fields.ParseSelector(list.FieldSelector); err == nil {
		node, _ := selector.RequiresExactMatch("spec.nodeName")
		o.OneNode = o.OneNode || node != ""
	}
	if request.Verb == "watch" {
		o.InitialEvents = list.SendInitialEvents != nil && *list.SendInitialEvents
		return o
	}
	o.FromEtcd = request.IsUncached() || !estimator.FromCache(&list)
	o.Paged = list.Limit > 0 && (list.ResourceVersion != "0" || request.IsUncached())
	o.LimitIgnored = list.Limit > 0 && !o.Paged
	o.Continued = list.Continue != ""
	return o
}
