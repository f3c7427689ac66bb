package auditlog

import "strings"

// wrapping is how the value of a key holds events.
type wrapping uint8

const (
	// inObject is an object that is an event, or wraps one.
	inObject wrapping = iota + 1
	// inLine is a line of a log: a string, or an object if the exporter parsed it. It may be another log's.
	inLine
	// inBatch is a list of entries, of any length.
	inBatch
)

// wrappers are the keys under which exports keep events. They combine, as in records[].properties.log.
var wrappers = map[string]wrapping{
	// The webhook backend's EventList.
	"items": inBatch,
	// CloudWatch Logs: filter-log-events, and a subscription.
	"events": inBatch, "logEvents": inBatch, "message": inLine,
	// Logs Insights: get-query-results, whose rows are lists of {field, value}, and the console.
	"results": inBatch, "value": inLine, "@message": inLine,
	// Azure Monitor: an event hub, a storage account, and the table AzureDiagnostics.
	"records": inBatch, "properties": inObject, "log_s": inLine,
	// Cloud Logging's entries.list. For the entries, see gke.go.
	"entries": inBatch,
	// Loki: logcli -o jsonl.
	"line": inLine,
	// Elasticsearch and OpenSearch, with the fields of Elastic's Kubernetes integration.
	"hits": inBatch, "_source": inObject, "kubernetes": inObject, "audit": inObject,
	// Fluent Bit, and Azure's properties.
	"log": inLine,
}

// columns are the other names of an event's fields, in lower case: its own in any case, and those of the table AKSAudit.
var columns = map[string]string{
	"auditid": "auditID", "stage": "stage", "requesturi": "requestURI", "verb": "verb",
	"user": "user", "impersonateduser": "impersonatedUser", "sourceips": "sourceIPs", "useragent": "userAgent",
	"responsestatus": "responseStatus", "annotations": "annotations",
	"requestreceivedtimestamp": "requestReceivedTimestamp", "requestreceivedtime": "requestReceivedTimestamp",
	"stagetimestamp": "stageTimestamp", "stagereceivedtime": "stageTimestamp",
}

// fieldOf gives the field of an event that a column holds, if any.
func fieldOf(column string) string {
	var lower [len("requestreceivedtimestamp")]byte
	if len(column) > len(lower) {
		return ""
	}
	for i := range len(column) {
		lower[i] = column[i] | ('a' - 'A')
	}
	return columns[string(lower[:len(column)])]
}

// isAWSRow tells a row of the AWS CLI's --output text by its first column.
func isAWSRow(line string) bool {
	name, _, _ := strings.Cut(line, "\t")
	switch name {
	case "EVENTS", "SEARCHEDLOGSTREAMS", "RESULTS", "STATISTICS":
		return true
	}
	return false
}
