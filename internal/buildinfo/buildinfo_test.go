package buildinfo

import (
	"runtime/debug"
	"testing"

	"k8s.io/utils/ptr"
)

func TestEachWayOfBuilding(t *testing.T) {
	const (
		revision = "0123456789abcdef0123456789abcdef01234567"
		untagged = "v0.0.0-20260102030405-0123456789ab"
		afterTag = "v1.2.4-0.20260102030405-0123456789ab"
		null     = "null"
	)
	for _, test := range []struct {
		name                        string
		linkedVersion, linkedCommit string
		module, revision            string
		want                        [3]string
	}{
		{"make", "v1.2.3", "fedcba", untagged, revision, [3]string{"v1.2.3", "fedcba", "kubectl-apf/v1.2.3"}},
		{"clone", "", "", untagged + "+dirty", revision, [3]string{untagged + "+dirty", revision, "kubectl-apf/" + untagged + "+dirty"}},
		{"module at a commit", "", "", untagged, "", [3]string{untagged, revision[:12], "kubectl-apf/" + untagged}},
		{"module after a tag", "", "", afterTag, "", [3]string{afterTag, revision[:12], "kubectl-apf/" + afterTag}},
		{"module at a tag", "", "", "v1.2.3", "", [3]string{"v1.2.3", null, "kubectl-apf/v1.2.3"}},
		{"no git", "", "", "(devel)", "", [3]string{null, null, "kubectl-apf"}},
	} {
		info := describe(test.linkedVersion, test.linkedCommit, &debug.BuildInfo{
			Main:     debug.Module{Version: test.module},
			Settings: []debug.BuildSetting{{Key: "vcs.revision", Value: test.revision}},
		})
		if got := [3]string{ptr.Deref(info.Version, null), ptr.Deref(info.Commit, null), info.UserAgent()}; got != test.want {
			t.Errorf("%s: version, commit and User-Agent are %q, want %q", test.name, got, test.want)
		}
	}
}
