package diff

import (
	"cmp"
	"fmt"
	"slices"

	flowcontrol "k8s.io/api/flowcontrol/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/kubectlapf/kubectl-apf/internal/model"
)

// Level is a priority level on both sides. A side is nil where the level does not exist.
type Level struct {
	Name   string      `json:"name"`
	Before *LevelState `json:"before"`
	After  *LevelState `json:"after"`
	// Changes are those of its own spec, in words. Its seats also change with other levels' shares.
	Changes []string `json:"changes"`
}

// LevelState is a level on one side.
type LevelState struct {
	model.SeatBounds
	model.Settings
}

// Differs reports whether the level's seats or spec change.
func (l Level) Differs() bool { return l.Before == nil || l.After == nil || *l.Before != *l.After }

func compareLevels(before, after *model.Config) []Level {
	var levels []Level
	for _, name := range namesOf(before.Levels, after.Levels) {
		level := Level{Name: name, Before: levelState(before.Level(name)), After: levelState(after.Level(name))}
		level.Changes = levelChanges(level.Before, level.After)
		levels = append(levels, level)
	}
	return levels
}

func namesOf[T interface{ GetName() string }](before, after []T) []string {
	return sets.List(sets.New(model.Names(slices.Concat(before, after))...))
}

func levelState(level *model.Level) *LevelState {
	if level == nil {
		return nil
	}
	return &LevelState{level.SeatBounds(), level.Settings()}
}

func levelChanges(before, after *LevelState) []string {
	switch {
	case before == nil:
		return []string{"added"}
	case after == nil:
		return []string{"removed"}
	}
	changes := slices.Concat(
		change("type", before.Type, after.Type),
		change("shares", before.Shares, after.Shares),
		change("lends", percent(model.Some(before.LendablePercent)), percent(model.Some(after.LendablePercent))),
		change("borrowing limit", percent(before.BorrowingLimitPercent), percent(after.BorrowingLimitPercent)))
	if was, is := before.Queuing.Value, after.Queuing.Value; before.Queuing.Known && after.Queuing.Known {
		changes = slices.Concat(changes, change("queues", was.Queues, is.Queues), change("handSize", was.HandSize, is.HandSize),
			change("queueLengthLimit", was.QueueLengthLimit, is.QueueLengthLimit))
	}
	return append([]string{}, changes...)
}

// Edit is an object whose spec differs.
type Edit struct {
	Kind    model.Kind `json:"kind"`
	Name    string     `json:"name"`
	Changes []string   `json:"changes"`
}

// Edits compares the objects alone, which is quick. It does not say what moves.
func Edits(before, after *model.Config) []Edit {
	edits := []Edit{}
	for _, level := range compareLevels(before, after) {
		if len(level.Changes) > 0 {
			edits = append(edits, Edit{model.KindLevel, level.Name, level.Changes})
		}
	}
	for _, schema := range compareSchemas(before, after, model.Maybe[model.Identity]{}, nil) {
		edits = append(edits, Edit{model.KindSchema, schema.Name, schema.Changes})
	}
	return edits
}

// change is one phrase, or none if the values are equal.
func change[T comparable](what string, before, after T) []string {
	if before == after {
		return nil
	}
	return []string{fmt.Sprintf("%s %v → %v", what, before, after)}
}

func percent(n model.Maybe[int]) string {
	if !n.Known {
		return "none"
	}
	return fmt.Sprint(n.Value, "%")
}

// Schema is a FlowSchema that differs. A side is nil where the schema does not exist.
type Schema struct {
	Name    string       `json:"name"`
	Before  *SchemaState `json:"before"`
	After   *SchemaState `json:"after"`
	Changes []string     `json:"changes"`
	// Inert marks a change of matching or of level that moves no request.
	Inert bool `json:"inert"`
}

// SchemaState is a schema on one side.
type SchemaState struct {
	Precedence          int                                                  `json:"precedence"`
	PriorityLevel       string                                               `json:"priorityLevel"`
	DistinguisherMethod model.Maybe[flowcontrol.FlowDistinguisherMethodType] `json:"distinguisherMethod"`
	Dangling            bool                                                 `json:"dangling"`
}

func compareSchemas(before, after *model.Config, only model.Maybe[model.Identity], moves []Move) []Schema {
	inMove := map[string]bool{}
	for _, move := range moves {
		inMove[move.From.FlowSchema], inMove[move.To.FlowSchema] = true, true
	}
	schemas := []Schema{}
	for _, name := range namesOf(before.Schemas, after.Schemas) {
		was, is := before.Schema(name), after.Schema(name)
		if changes := schemaChanges(was, is); len(changes) > 0 && (!only.Known || names(was, only.Value) || names(is, only.Value)) {
			schemas = append(schemas, Schema{name, schemaState(was), schemaState(is), changes, !routesAlike(was, is) && !inMove[name]})
		}
	}
	return schemas
}

func names(schema *model.Schema, id model.Identity) bool {
	return schema != nil && slices.ContainsFunc(schema.Spec.Rules, func(rule flowcontrol.PolicyRulesWithSubjects) bool {
		return model.MatchingSubject(&rule, id) != nil
	})
}

func schemaState(schema *model.Schema) *SchemaState {
	if schema == nil {
		return nil
	}
	method := model.Maybe[flowcontrol.FlowDistinguisherMethodType]{Value: schema.DistinguisherMethod(), Known: schema.DistinguisherMethod() != ""}
	return &SchemaState{schema.Precedence(), schema.LevelName(), method, schema.Dangling()}
}

func schemaChanges(before, after *model.Schema) (changes []string) {
	switch {
	case after == nil:
		return []string{"removed"}
	case before == nil:
		changes = []string{fmt.Sprintf("added at precedence %d", after.Precedence())}
	default:
		changes = slices.Concat(
			change("precedence", before.Precedence(), after.Precedence()),
			change("level", before.LevelName(), after.LevelName()),
			change("distinguisher", cmp.Or(before.DistinguisherMethod(), "none"), cmp.Or(after.DistinguisherMethod(), "none")))
		if !sameRules(before, after) {
			changes = append(changes, "rules edited")
		}
	}
	switch wasDangling := before != nil && before.Dangling(); {
	case after.Dangling() && (!wasDangling || len(changes) > 0):
		changes = append(changes, "dangling: there is no level "+after.LevelName())
	case wasDangling && !after.Dangling():
		changes = append(changes, "no longer dangling")
	}
	return changes
}

func sameRules(a, b *model.Schema) bool {
	return a.FlowSchema == b.FlowSchema || equality.Semantic.DeepEqual(a.Spec.Rules, b.Spec.Rules)
}

// routesAlike reports whether both schemas exist, match the same requests at the same precedence, and send them to the same level.
func routesAlike(a, b *model.Schema) bool {
	return matchAlike(a, b) && a.Precedence() == b.Precedence() && a.LevelName() == b.LevelName()
}

// matchAlike reports whether both schemas exist, and match the same requests.
func matchAlike(a, b *model.Schema) bool {
	return a != nil && b != nil && a.Dangling() == b.Dangling() && sameRules(a, b)
}
