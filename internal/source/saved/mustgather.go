package saved

import (
	"io/fs"
	"os"
	"path/filepath"
	"slices"
)

const (
	podsDir   = "namespaces/openshift-kube-apiserver/pods"
	container = podsDir + "/*/kube-apiserver/kube-apiserver"
	dumpsDir  = "api_priority_and_fairness"
)

// gathered are the places of evidence. The audit logs of OpenShift's other apiservers, beside these, have their own APF.
var gathered = []string{
	"cluster-scoped-resources/flowcontrol.apiserver.k8s.io/*.yaml",
	"cluster-scoped-resources/flowcontrol.apiserver.k8s.io/*/*.yaml",
	container + "/" + dumpsDir + "/*",
	container + "/logs/*.log",
	container + "/logs/rotated/*",
	"audit_logs/kube-apiserver/*audit*",
}

// FindMustGather lists the files that may be evidence in the output of oc adm must-gather,
// which has a directory for each image that it ran. Dir may be the whole, or one of those.
func FindMustGather(dir string) (paths []string, found bool) {
	glob := func(pattern string) []string {
		own, _ := fs.Glob(os.DirFS(dir), pattern) // The patterns are valid.
		below, _ := fs.Glob(os.DirFS(dir), "*/"+pattern)
		return append(own, below...)
	}
	// A directory that only holds one beside other files is not one.
	isRoot := func(name string) bool {
		_, err := os.Stat(filepath.Join(dir, name))
		return err == nil
	}
	entries, _ := os.ReadDir(dir) // The caller reads any other directory, and reports the failure.
	if !slices.ContainsFunc([]string{"timestamp", "cluster-scoped-resources", podsDir, "audit_logs/kube-apiserver"}, isRoot) &&
		slices.ContainsFunc(entries, func(e fs.DirEntry) bool { return !e.IsDir() }) {
		return nil, false
	}
	for _, pattern := range gathered {
		for _, path := range glob(pattern) {
			paths = append(paths, filepath.Join(dir, path))
		}
	}
	return paths, len(paths) > 0
}

// podOf names the pod whose dump a file of a must-gather is, and the directory of all the pods.
func podOf(file string) (pod, pods string, ok bool) {
	dumps := filepath.Dir(file)
	podDir := filepath.Dir(filepath.Dir(filepath.Dir(dumps)))
	pods = filepath.Dir(podDir)
	return filepath.Base(podDir), pods, filepath.Base(dumps) == dumpsDir && filepath.Base(pods) == "pods"
}
