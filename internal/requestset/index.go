package requestset

import (
	"slices"
	"strings"

	flowcontrol "k8s.io/api/flowcontrol/v1"
	"k8s.io/apiserver/pkg/authentication/serviceaccount"

	"github.com/kubectlapf/kubectl-apf/internal/model"
)

// The indexes keep the work for one tenant from growing with the number of tenants.

// subjectIndex finds rules by whom they name.
type subjectIndex map[subjectKey][]int

type subjectKey struct {
	kind            flowcontrol.SubjectKind
	namespace, name string
}

func (x subjectIndex) add(rule int, subjects []flowcontrol.Subject) {
	for _, subject := range subjects {
		key := subjectKey{kind: subject.Kind}
		switch {
		case key.kind == flowcontrol.SubjectKindUser && subject.User != nil:
			key.name = subject.User.Name
		case key.kind == flowcontrol.SubjectKindGroup && subject.Group != nil:
			key.name = subject.Group.Name
		case key.kind == flowcontrol.SubjectKindServiceAccount && subject.ServiceAccount != nil:
			key.namespace, key.name = subject.ServiceAccount.Namespace, subject.ServiceAccount.Name
		default:
			continue
		}
		x[key] = append(x[key], rule)
	}
}

// naming lists, in order, the rules for which model.MatchingSubject finds the identity.
func (x subjectIndex) naming(id model.Identity) (rules []int) {
	collect := func(kind flowcontrol.SubjectKind, namespace string, names ...string) {
		rules = append(rules, x[subjectKey{kind, namespace, model.Wildcard}]...)
		for _, name := range names {
			rules = append(rules, x[subjectKey{kind, namespace, name}]...)
		}
	}
	collect(flowcontrol.SubjectKindUser, "", id.User)
	collect(flowcontrol.SubjectKindGroup, "", id.Groups...)
	account, isAccount := strings.CutPrefix(id.User, serviceaccount.ServiceAccountUsernamePrefix)
	if namespace, name, hasName := strings.Cut(account, ":"); isAccount && hasName {
		collect(flowcontrol.SubjectKindServiceAccount, namespace, name)
	}
	slices.Sort(rules)
	return slices.Compact(rules)
}

// boxIndex finds, among numbered sets, those that another set could overlap.
type boxIndex struct {
	withResources, withPaths []int
	// fields follows box.fields, without the verbs: they are too few to narrow a search.
	fields [3]fieldIndex
}

type fieldIndex struct {
	listing map[string][]int
	// open are the sets that take values which they do not list.
	open []int
}

// add takes sets in the order of their numbers.
func (x *boxIndex) add(n int, s Set) {
	for i := range s.boxes {
		b := &s.boxes[i]
		if !b.isResource() {
			x.withPaths = appendOnce(x.withPaths, n)
			continue
		}
		x.withResources = appendOnce(x.withResources, n)
		for f := range x.fields {
			x.fields[f].add(n, *b.fields()[f])
		}
	}
}

func (f *fieldIndex) add(n int, v values) {
	if v.allBut {
		f.open = appendOnce(f.open, n)
		return
	}
	if f.listing == nil {
		f.listing = map[string][]int{}
	}
	for _, value := range v.listed {
		f.listing[value] = appendOnce(f.listing[value], n)
	}
}

func appendOnce(numbers []int, n int) []int {
	if len(numbers) > 0 && numbers[len(numbers)-1] == n {
		return numbers
	}
	return append(numbers, n)
}

// near lists, in order, all the sets that overlap s, and some that do not.
func (x *boxIndex) near(s Set) []int {
	numbers := make([]int, 0, 8)
	for i := range s.boxes {
		numbers = x.appendNear(numbers, &s.boxes[i])
	}
	slices.Sort(numbers)
	return slices.Compact(numbers)
}

// appendNear searches by whichever field leaves the fewest sets.
func (x *boxIndex) appendNear(numbers []int, b *box) []int {
	if !b.isResource() {
		return append(numbers, x.withPaths...)
	}
	best, fewest := -1, len(x.withResources)
	for f, field := range x.fields {
		count := len(field.open)
		for _, value := range b.fields()[f].listed {
			count += len(field.listing[value])
		}
		if !b.fields()[f].allBut && count < fewest {
			best, fewest = f, count
		}
	}
	if best < 0 {
		return append(numbers, x.withResources...)
	}
	numbers = append(numbers, x.fields[best].open...)
	for _, value := range b.fields()[best].listed {
		numbers = append(numbers, x.fields[best].listing[value]...)
	}
	return numbers
}
