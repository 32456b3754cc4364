package api

// Identity says whom an action gets ID tokens for. Its texts may use variables that are neither settable nor exported.
type Identity struct {
	AWS    *AWSIdentity    `json:"aws,omitempty"`
	Google *GoogleIdentity `json:"google,omitempty"`
	Azure  *AzureIdentity  `json:"azure,omitempty"`
	// Audience asks for a token for anything else. PLANWARD_ID_TOKEN_FILE is its path.
	Audience string `json:"audience,omitempty"`
}

type AWSIdentity struct {
	RoleARN string `json:"role_arn"`
}

type GoogleIdentity struct {
	// Provider is the full name of a workload identity pool's provider, from projects/ on.
	Provider string `json:"provider"`
	// ServiceAccount is impersonated, if there is one.
	ServiceAccount string `json:"service_account,omitempty"`
}

type AzureIdentity struct {
	ClientID       string `json:"client_id"`
	TenantID       string `json:"tenant_id"`
	SubscriptionID string `json:"subscription_id,omitempty"`
}
