package model

// Kind is one of the two kinds of APF object.
type Kind string

// The kinds of APF object.
const (
	KindSchema Kind = "FlowSchema"
	KindLevel  Kind = "PriorityLevelConfiguration"
)

// Ref names an object.
type Ref struct {
	Kind Kind   `json:"kind"`
	Name string `json:"name"`
}

// StdinName stands for standard input wherever a file is named.
const StdinName = "stdin"

// ManifestObject is an object that came from a file.
type ManifestObject struct {
	Ref
	// APIVersion is as written, with its group.
	APIVersion string
	File       string
	// Line is where the object starts, or zero if that is unknown.
	Line int
	// InExport marks an object of a cluster's export, which is part of the base and not of the change.
	InExport bool
	// Annotations are as written, so that even an invalid object can silence a rule.
	Annotations map[string]string
	// Defects are what a server with strict field validation would refuse it for.
	Defects []Defect
}

// DefectKind says how far an object with such a defect can still be used.
type DefectKind string

// The kinds of Defect.
const (
	// DefectRemovedVersion is an API version that the target does not serve. The object is converted.
	DefectRemovedVersion DefectKind = "removed-version"
	// DefectUnknownField is an unknown or repeated field. The object is used without it.
	DefectUnknownField DefectKind = "unknown-field"
	// DefectInvalid keeps the object out of the configuration.
	DefectInvalid DefectKind = "invalid"
)

// Defect is one thing that is wrong with an object from a file.
type Defect struct {
	Kind DefectKind
	// Message names the field, and Fix says what to write instead.
	Message, Fix string
}

// Change is a configuration before and after some files are applied.
// Without files, Before and After are the same and there are no Manifests.
type Change struct {
	Before, After *Config
	Manifests     []ManifestObject
}
