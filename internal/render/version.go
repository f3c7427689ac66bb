package render

import (
	"k8s.io/utils/ptr"

	"github.com/kubectlapf/kubectl-apf/internal/buildinfo"
)

// Version draws the plugin's own version.
func (p *Page) Version(info buildinfo.Info) {
	p.line("kubectl apf %s", ptr.Deref(info.Version, "(unknown version)"))
	p.line("Commit: %s", ptr.Deref(info.Commit, "unknown"))
	p.line("Built with %s for %s", info.GoVersion, info.Platform)
}
