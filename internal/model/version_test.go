package model_test

import (
	"slices"
	"testing"

	"github.com/kubectlapf/kubectl-apf/internal/model"
)

func TestParseVersion(t *testing.T) {
	for text, want := range map[string]string{
		"1.29": "1.29", "v1.29.0": "1.29.0", "v1.29.4-eks-036c24b": "1.29.4", "v1.30.2+k3s1": "1.30.2", "1.20": "1.20", "1.99": "1.99",
		"1.19.16": "", "2.30": "", "1": "", "": "", "latest": "",
	} {
		var got model.Version
		if err := got.UnmarshalText([]byte(text)); (err != nil) != (want == "") || err == nil && got.String() != want {
			t.Errorf("%q reads as %v, %v; want %q", text, got, err, want)
		}
	}
}

func TestServedAPIVersions(t *testing.T) {
	for _, test := range []struct {
		first, last int
		want        []string
	}{
		{20, 22, []string{"v1beta1"}},
		{23, 25, []string{"v1beta2", "v1beta1"}},
		{26, 28, []string{"v1beta3", "v1beta2"}},
		{29, 31, []string{"v1", "v1beta3"}},
		{32, 40, []string{"v1"}},
	} {
		for minor := test.first; minor <= test.last; minor++ {
			v := release(minor)
			served := slices.DeleteFunc(slices.Clone(model.APIVersions), func(api string) bool { return !v.Serves(api) })
			if !slices.Equal(served, test.want) || v.PreferredAPIVersion() != test.want[0] {
				t.Errorf("%v serves %v and prefers %s, want %v", v, served, v.PreferredAPIVersion(), test.want)
			}
		}
	}
	for api, want := range map[string]model.Version{"v1beta1": release(22), "v1beta2": release(25), "v1beta3": release(28), "v1": model.Newest} {
		if got := model.NewestServing(api); got != want {
			t.Errorf("the last to prefer %s is %v, want %v", api, got, want)
		}
	}
}

func TestDefaultSchemasByRelease(t *testing.T) {
	for name, span := range map[string]struct{ first, last int }{
		"probes": {21, 99}, "system-node-high": {22, 99}, "endpoint-controller": {24, 33}, "workload-leader-election": {20, 33},
	} {
		for minor := model.Oldest.Minor; minor <= model.Newest.Minor; minor++ {
			if has := model.DefaultConfig(release(minor)).Schema(name) != nil; has != (span.first <= minor && minor <= span.last) {
				t.Errorf("1.%d has %s: %t", minor, name, has)
			}
		}
	}
}
