// Package buildinfo says which version of the plugin is running.
package buildinfo

import (
	"cmp"
	"regexp"
	"runtime"
	"runtime/debug"
)

// The Makefile and releases set these with the linker's -X flag.
var version, commit string

// Info describes a build. Version and Commit are nil if the build recorded none.
type Info struct {
	Version   *string `json:"version"`
	Commit    *string `json:"commit"`
	GoVersion string  `json:"goVersion"`
	Platform  string  `json:"platform"`
}

// Get describes the running program.
func Get() Info {
	build, _ := debug.ReadBuildInfo()
	return describe(version, commit, cmp.Or(build, &debug.BuildInfo{}))
}

// UserAgent names the plugin in a server's audit log, in kubectl's NAME/VERSION form.
func (i Info) UserAgent() string {
	if i.Version == nil {
		return "kubectl-apf"
	}
	return "kubectl-apf/" + *i.Version
}

// pseudoVersion is how Go names a module at an untagged commit.
var pseudoVersion = regexp.MustCompile(`[-.]\d{14}-([0-9a-f]{12})(\+.*)?$`)

// describe prefers what the linker was told to what Go recorded by itself.
func describe(version, commit string, build *debug.BuildInfo) Info {
	if build.Main.Version != "(devel)" {
		version = cmp.Or(version, build.Main.Version)
	}
	for _, setting := range build.Settings {
		if setting.Key == "vcs.revision" {
			commit = cmp.Or(commit, setting.Value)
		}
	}
	if match := pseudoVersion.FindStringSubmatch(version); match != nil {
		commit = cmp.Or(commit, match[1])
	}
	return Info{known(version), known(commit), runtime.Version(), runtime.GOOS + "/" + runtime.GOARCH}
}

func known(value string) *string {
	if value == "" {
		return nil
	}
	return &value
}
