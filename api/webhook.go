package api

import "time"

// WebhookEvent is something that a webhook can be told of. The set is open.
type WebhookEvent string

const (
	WebhookExecutionStarted    WebhookEvent = "EXECUTION_STARTED"
	WebhookExecutionWaiting    WebhookEvent = "EXECUTION_WAITING"
	WebhookExecutionSuccessful WebhookEvent = "EXECUTION_SUCCESSFUL"
	WebhookExecutionFailed     WebhookEvent = "EXECUTION_FAILED"
	WebhookExecutionFinished   WebhookEvent = "EXECUTION_FINISHED"
	WebhookDriftDetected       WebhookEvent = "DRIFT_DETECTED"
)

// WebhookFormat is the form of a webhook's body.
type WebhookFormat string

const (
	// WebhookJSON is a WebhookPayload.
	WebhookJSON WebhookFormat = "JSON"
	// WebhookSlack is a message for a Slack incoming webhook.
	WebhookSlack WebhookFormat = "SLACK"
)

// Webhook sends a workspace's events to a URL. Without Projects it covers all of them, and without PipelineIDs all their pipelines.
type Webhook struct {
	Links
	ID          int64          `json:"id"`
	TargetURL   string         `json:"target_url"`
	Events      []WebhookEvent `json:"events"`
	Projects    []string       `json:"projects"`
	PipelineIDs []int64        `json:"pipeline_ids,omitempty"`
	Format      WebhookFormat  `json:"format"`
	// SecretKey is only in the answer to the request for which the server made it.
	SecretKey  string    `json:"secret_key,omitempty"`
	CreateDate time.Time `json:"create_date"`
}

type WebhookList struct {
	Links
	Page
	Webhooks []Webhook `json:"webhooks"`
}

// WebhookRequest makes or changes a webhook. A nil field is left as it is.
// Empty Events, Projects or PipelineIDs mean all, and an empty SecretKey has the server make one.
type WebhookRequest struct {
	TargetURL   *string        `json:"target_url,omitempty"`
	Events      []WebhookEvent `json:"events,omitzero"`
	Projects    []string       `json:"projects,omitzero"`
	PipelineIDs []int64        `json:"pipeline_ids,omitzero"`
	Format      *WebhookFormat `json:"format,omitempty"`
	SecretKey   *string        `json:"secret_key,omitempty"`
}

// WebhookPayload is the body that a receiver gets. It holds counts and links, and no value or error text.
type WebhookPayload struct {
	Type      WebhookEvent     `json:"type"`
	Timestamp time.Time        `json:"timestamp"`
	Data      WebhookExecution `json:"data"`
}

// WebhookExecution is a run as it was at the event.
type WebhookExecution struct {
	Links
	ID          int64       `json:"id"`
	Status      Status      `json:"status"`
	TriggeredOn Trigger     `json:"triggered_on"`
	Workspace   string      `json:"workspace"`
	Project     NameRef     `json:"project"`
	Pipeline    PipelineRef `json:"pipeline"`
	Ref         string      `json:"ref"`
	// Revision is empty until the run has read the head of its ref.
	Revision    string       `json:"revision"`
	PullRequest *PullRequest `json:"pull_request"`
	// ActionExecutions are, for DRIFT_DETECTED, only those that have just found it.
	ActionExecutions []WebhookAction `json:"action_executions"`
}

// WebhookAction is an action execution as it was at the event.
type WebhookAction struct {
	Links
	ActionExecutionID string    `json:"action_execution_id"`
	Action            ActionRef `json:"action"`
	Status            Status    `json:"status"`
	Counts            *Counts   `json:"counts"`
	Summary           string    `json:"summary,omitempty"`
	Risk              Risk      `json:"risk,omitempty"`
	DriftCount        int       `json:"drift_count,omitempty"`
}

// DeliveryStatus is how the sending of one event to one webhook stands.
type DeliveryStatus string

const (
	DeliveryPending   DeliveryStatus = "PENDING"
	DeliveryDelivered DeliveryStatus = "DELIVERED"
	DeliveryFailed    DeliveryStatus = "FAILED"
)

// WebhookDelivery is one event on its way to a webhook.
type WebhookDelivery struct {
	ID int64 `json:"id"`
	// MessageID is the webhook-id header of every attempt.
	MessageID   string         `json:"message_id"`
	Event       WebhookEvent   `json:"event"`
	ExecutionID int64          `json:"execution_id"`
	Status      DeliveryStatus `json:"status"`
	Attempts    int            `json:"attempts"`
	// ResponseStatus and ErrorMessage are of the last attempt. The status is 0 without an answer.
	ResponseStatus  int        `json:"response_status"`
	ErrorMessage    string     `json:"error_message"`
	CreateDate      time.Time  `json:"create_date"`
	LastAttemptDate *time.Time `json:"last_attempt_date"`
	NextAttemptDate *time.Time `json:"next_attempt_date"`
}

type WebhookDeliveryList struct {
	Links
	Page
	Deliveries []WebhookDelivery `json:"deliveries"`
}
