package api

import (
	"encoding/json"
	"time"
)

// Placeholders stand in for values that cannot be shown. A row's path lists
// tell them from strings that happen to read the same.
const (
	SensitiveValue = "(sensitive value)"
	UnknownValue   = "(known after apply)"
)

// TerraformPlan is the redacted diff of one Plan or Apply.
type TerraformPlan struct {
	ToolVersion string `json:"tool_version"`
	// Errored means that planning failed: the lists may be partial, and the plan cannot be applied.
	Errored    bool `json:"errored"`
	HasChanges bool `json:"has_changes"`
	// Summary counts as the tool does: a replacement is one add and one destroy.
	Summary      string        `json:"summary"`
	Counts       Counts        `json:"counts"`
	Resources    []Resource    `json:"resources"`
	StateChanges []StateChange `json:"state_changes"`
	Outputs      []Output      `json:"outputs"`
	// Invocations, Checks and UnreviewedTypes are nil in a diff that an earlier release stored.
	Invocations []Invocation `json:"invocations,omitzero"`
	// Checks lists only those that failed.
	Checks []Check `json:"checks,omitzero"`
	// Drift lists what changed outside the configuration. None of it is a planned action.
	Drift       []Resource   `json:"drift"`
	Diagnostics []Diagnostic `json:"diagnostics"`
	Risk        Risk         `json:"risk"`
	Findings    []Finding    `json:"findings"`
	// UnreviewedTypes are the changed resource types in which no finding looks for what is opened or weakened.
	UnreviewedTypes []string `json:"unreviewed_types,omitzero"`
}

// Counts sums up a diff. Add, Change and Destroy exclude replacements; Import,
// Move and Forget count state changes, and Invoke invocations; Total is all of them.
type Counts struct {
	Add     int `json:"add"`
	Change  int `json:"change"`
	Destroy int `json:"destroy"`
	Replace int `json:"replace"`
	Import  int `json:"import"`
	Move    int `json:"move"`
	Forget  int `json:"forget"`
	Invoke  int `json:"invoke"`
	Total   int `json:"total"`
	// Applied and Failed are nil except in an Apply.
	Applied *int `json:"applied,omitempty"`
	Failed  *int `json:"failed,omitempty"`
}

// Path leads into a value: a string is an object's key, a number a list's
// index (an int when built, a float64 when decoded). The empty path is the value itself.
type Path []any

// Resource is one object that is created, changed or destroyed. Address and
// Deposed together identify it.
type Resource struct {
	Address         string     `json:"address"`
	ModuleAddress   string     `json:"module_address,omitempty"`
	Type            string     `json:"type"`
	Name            string     `json:"name"`
	Deposed         string     `json:"deposed,omitempty"`
	ChangeType      ChangeType `json:"change_type"`
	ActionReason    string     `json:"action_reason,omitempty"`
	PreviousAddress string     `json:"previous_address,omitempty"`
	ImportID        string     `json:"import_id,omitempty"`
	// ImportIdentity is set in place of ImportID for an import by identity.
	ImportIdentity *json.RawMessage `json:"import_identity,omitempty"`
	// Incidental marks a row of Drift on which nobody need act.
	Incidental bool `json:"incidental,omitempty"`
	// ForgetsOld marks a create whose old object leaves the state without being destroyed.
	ForgetsOld   bool   `json:"forgets_old,omitempty"`
	ReplacePaths []Path `json:"replace_paths"`
	// Before is null for a create, After for a delete.
	Before         json.RawMessage `json:"before"`
	After          json.RawMessage `json:"after"`
	ChangedPaths   []Path          `json:"changed_paths"`
	SensitivePaths []Path          `json:"sensitive_paths"`
	UnknownPaths   []Path          `json:"unknown_paths"`
	// Status is empty in a Plan, and in a running Apply until the row has settled.
	Status ResourceStatus `json:"status,omitempty"`
	// Provisional marks a status that rests on events alone, while the Apply runs.
	Provisional bool       `json:"provisional,omitempty"`
	Failure     *Failure   `json:"failure,omitempty"`
	StartDate   *time.Time `json:"start_date,omitempty"`
	FinishDate  *time.Time `json:"finish_date,omitempty"`
}

// ChangeType says what happens to an object.
type ChangeType string

// The five change types.
const (
	ChangeCreate        ChangeType = "CREATE"
	ChangeUpdate        ChangeType = "UPDATE"
	ChangeDelete        ChangeType = "DELETE"
	ChangeDestroyCreate ChangeType = "DESTROY_CREATE"
	ChangeCreateDestroy ChangeType = "CREATE_DESTROY"
)

// Replaces reports whether a new object takes the place of an old one.
func (c ChangeType) Replaces() bool { return c == ChangeDestroyCreate || c == ChangeCreateDestroy }

// Destroys reports whether an existing object is destroyed, by deletion or replacement.
func (c ChangeType) Destroys() bool { return c == ChangeDelete || c.Replaces() }

// ResourceStatus is the result of applying one row.
type ResourceStatus string

// The results of applying a row.
const (
	ResourceApplied ResourceStatus = "APPLIED"
	ResourceFailed  ResourceStatus = "FAILED"
)

// Failure says why a row is FAILED and what is left of its object.
type Failure struct {
	Reason  FailureReason `json:"reason"`
	Message string        `json:"message,omitempty"`
	// BlockedBy lists the failed addresses that the row waited for, where the plan shows them.
	BlockedBy []string `json:"blocked_by,omitempty"`
	// Destroyed means that the old object is gone and no sound new one stands.
	Destroyed bool `json:"destroyed"`
	Tainted   bool `json:"tainted"`
}

// FailureReason sorts failures by what is known of the object.
type FailureReason string

// The reasons for which a row fails.
const (
	ReasonError        FailureReason = "ERROR"
	ReasonNotAttempted FailureReason = "NOT_ATTEMPTED"
	ReasonInterrupted  FailureReason = "INTERRUPTED"
	ReasonUnconfirmed  FailureReason = "UNCONFIRMED"
)

// StateChange changes the state and leaves the real object alone.
type StateChange struct {
	Address         string           `json:"address"`
	Type            string           `json:"type"`
	Kind            StateChangeKind  `json:"kind"`
	Deposed         string           `json:"deposed,omitempty"`
	PreviousAddress string           `json:"previous_address,omitempty"`
	ImportID        string           `json:"import_id,omitempty"`
	ImportIdentity  *json.RawMessage `json:"import_identity,omitempty"`
	Status          ResourceStatus   `json:"status,omitempty"`
	Failure         *Failure         `json:"failure,omitempty"`
}

// StateChangeKind says how the state changes.
type StateChangeKind string

// The kinds of state change.
const (
	KindImport StateChangeKind = "IMPORT"
	KindMove   StateChangeKind = "MOVE"
	KindForget StateChangeKind = "FORGET"
)

// Output is a root output that is created, updated or deleted.
type Output struct {
	Name           string          `json:"name"`
	ChangeType     ChangeType      `json:"change_type"`
	Before         json.RawMessage `json:"before"`
	After          json.RawMessage `json:"after"`
	SensitivePaths []Path          `json:"sensitive_paths"`
	UnknownPaths   []Path          `json:"unknown_paths"`
}

// Invocation is one call of a Terraform action, which the apply makes beside its changes to resources.
type Invocation struct {
	Address string `json:"address"`
	Type    string `json:"type"`
	// TriggeredBy is the address of the resource whose change makes the call, and nil for -invoke.
	TriggeredBy *string `json:"triggered_by"`
	// Event is when the call is made, such as after_create. It is empty for -invoke.
	Event          string          `json:"event"`
	Config         json.RawMessage `json:"config"`
	SensitivePaths []Path          `json:"sensitive_paths"`
	UnknownPaths   []Path          `json:"unknown_paths"`
	// Status is empty until an Apply has ended, unless an earlier attempt completed the call.
	Status  ResourceStatus `json:"status,omitempty"`
	Failure *Failure       `json:"failure,omitempty"`
}

// Check is a check block or a condition that failed, or could not be evaluated.
// The tool gives no message that is made from a sensitive or ephemeral value.
type Check struct {
	Address  string   `json:"address"`
	Messages []string `json:"messages"`
}

// Diagnostic is an error or a warning of the tool, with secrets scrubbed.
type Diagnostic struct {
	Severity string `json:"severity"`
	Summary  string `json:"summary"`
	Detail   string `json:"detail"`
	Address  string `json:"address,omitempty"`
}

// Risk grades a finding, and a plan by its gravest finding.
type Risk string

// The grades of risk, from least to most.
const (
	RiskNone   Risk = "NONE"
	RiskLow    Risk = "LOW"
	RiskMedium Risk = "MEDIUM"
	RiskHigh   Risk = "HIGH"
)

// Rank orders risks: 0 for none, 3 for high.
func (r Risk) Rank() int {
	switch r {
	case RiskLow:
		return 1
	case RiskMedium:
		return 2
	case RiskHigh:
		return 3
	case RiskNone:
	}
	return 0
}

// Finding is something in a plan that a reviewer should not miss. Codes are an open set.
type Finding struct {
	Code      string   `json:"code"`
	Severity  Risk     `json:"severity"`
	Addresses []string `json:"addresses"`
	// Message is plain text. Its first line is a headline that holds no value of the plan. Each
	// further line is a detail, which starts with "ADDRESS: " if it is about one of Addresses.
	Message string `json:"message"`
	// Advice is plain text. What follows its first line is configuration to paste.
	Advice string `json:"advice"`
	// Scanner, File and Line are set in a script's finding, whose Message and Advice are that scanner's own
	// text. File is from the repository's root where it lies there, and Line counts from 1.
	Scanner string `json:"scanner,omitempty"`
	File    string `json:"file,omitempty"`
	Line    int    `json:"line,omitempty"`
}
