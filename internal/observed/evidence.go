package observed

import "time"

// EvidenceKind is what a file was found to hold.
type EvidenceKind string

// The kinds of evidence.
const (
	EvidenceRecording EvidenceKind = "recording"
	EvidenceAuditLog  EvidenceKind = "audit-log"
	EvidenceServerLog EvidenceKind = "server-log"
	// EvidenceDump and EvidenceScrape were saved from the debug endpoints and from /metrics.
	EvidenceDump   EvidenceKind = "dump"
	EvidenceScrape EvidenceKind = "scrape"
	// EvidenceObjects are a cluster's FlowSchemas and priority levels.
	EvidenceObjects EvidenceKind = "objects"
)

// EvidenceFile is a file that a result rests on. The path of standard input is "-".
type EvidenceFile struct {
	Path string       `json:"path"`
	Kind EvidenceKind `json:"kind"`
}

// DatedSettings are a configuration, and when it was first seen. Since is zero for exported objects.
type DatedSettings struct {
	Since time.Time
	*Settings
}
