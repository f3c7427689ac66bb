package clientlog

import (
	"strings"

	"github.com/kubectlapf/kubectl-apf/internal/observed"
)

// objectName admits only a namespace and a name, since it is printed.
const objectName = `([a-z0-9-]{1,63}/[a-z0-9][a-z0-9.-]{0,252})`

var (
	limiterDeadline = newPattern("Wait returned an error: context deadline exceeded", ``)

	helmNotReady = newPattern(" not ", `\b((?:Pod|Job|Service|Deployment|DaemonSet|StatefulSet|ReplicaSet|PersistentVolumeClaim)) (?:is|does) not [\w ]+: `+objectName)
	helmWaits    = newPattern("beginning wait for ", `beginning wait for \d+ resources`)
	helmFailed   = compile(`(?:INSTALLATION|UPGRADE) FAILED|Helm (?:install|upgrade|rollback) failed|when checking status of resource`)

	leaseErrors = []pattern{newPattern("rror retrieving ", `rror retrieving (?:resource|lease) lock`), newPattern("Failed to update l", `Failed to update (?:lock|lease)`)}
	notRenewed  = newPattern("ailed to renew lease", `ailed to renew lease `+objectName+`|$`)
	leaseField  = newPattern("lock", `\block`+is+objectName)
	leaderLost  = newPattern("election lost", `(?i)leader ?election lost`)
	timedOut    = compile(`deadline exceeded|Client\.Timeout|unable to return a response in the time|Timeout: request did not complete`)
	// A process that is told to stop gives up its lease with the same words.
	stopping = compile(`context canceled|after stop sequence was engaged`)

	denial = newPattern(" denied ", `(?i)(?:admission webhook|ValidatingAdmissionPolicy) .* denied (?:the )?request`)
	ofAPF  = compile(`(?i)flow-?schema|priority ?level ?configuration|flowcontrol`)
)

// failures is what a client remembers of the trouble that is no response's: Helm's wait, and its lease.
type failures struct {
	// helmWaitAt is the client's last line that told of Helm's wait.
	helmWaitAt int
	notReady   string
	// renewalTimedOut is of the last failed renewal. It and the loss were on these of the client's lines.
	renewalTimedOut   bool
	renewalAt, lostAt int
}

// readFailure leaves the line to the other readers too: a renewal may fail with a 429.
func (c *client) readFailure(text string) {
	switch {
	case helmWaits.in(text):
		c.helmWaitAt, c.notReady = c.own, ""
	case c.helmWaitAt > 0 && helmNotReady.in(text):
		m := helmNotReady.expr().FindStringSubmatch(text)
		c.helmWaitAt, c.notReady = c.own, m[1]+" "+m[2]
	case anyIn(leaseErrors, text):
		c.renewalTimedOut, c.renewalAt = timedOut().MatchString(text) && !strings.Contains(text, "dial tcp"), c.own
	case notRenewed.in(text):
		lease, _ := firstOf([]pattern{leaseField, notRenewed}, text)
		c.loseLease(strings.Clone(lease), text)
		c.lostAt = c.own
	case leaderLost.in(text):
		if !c.isRecent(c.lostAt) {
			c.loseLease("", text)
		}
		c.lostAt = c.own
	case denial.in(text) && ofAPF().MatchString(text):
		symptom := observed.SymptomDenied
		if strings.Contains(text, "flowcontrol-guardrails") {
			symptom = observed.SymptomDeniedByGKE
		}
		c.emit(observed.LogEntry{Line: c.line, Symptom: symptom})
	}
}

func (c *client) isRecent(own int) bool { return own > 0 && c.own-own <= maxLineGap }

func (c *client) loseLease(lease, text string) {
	entry := observed.LogEntry{Line: c.line, Symptom: observed.SymptomLeaseLost, Object: lease}
	if c.renewalTimedOut && c.isRecent(c.renewalAt) {
		entry.Symptom = observed.SymptomLeaseTimedOut
	}
	if c.renewalAt = 0; !stopping().MatchString(text) {
		c.emit(entry)
	}
}

// readLimiterError reads the error of a request that never left the client.
func (c *client) readLimiterError(text string) bool {
	entry := observed.LogEntry{Line: c.line, Symptom: observed.SymptomLimiter}
	switch {
	case limiterDeadline.in(text):
		entry.Symptom = observed.SymptomDeadline
	case !limiterRefusal.in(text):
		return false
	}
	// Helm polls until its timeout, and the limiter is the first to look at the clock.
	if c.isRecent(c.helmWaitAt) || helmFailed().MatchString(text) {
		entry.Symptom, entry.Object = observed.SymptomHelmTimeout, c.notReady
	}
	entry.Request = targetIn(text).String()
	c.emit(entry)
	return true
}
