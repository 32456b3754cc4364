package api

import "time"

// Role is what a member may do in a workspace. Each includes the one before.
type Role string

const (
	// RoleGuest sees only the projects in which a Grant gives it a role.
	RoleGuest    Role = "GUEST"
	RoleViewer   Role = "VIEWER"
	RoleRunner   Role = "RUNNER"
	RoleApprover Role = "APPROVER"
	RoleAdmin    Role = "ADMIN"
)

// Workspace holds members and projects, apart from those of other workspaces.
type Workspace struct {
	Links
	Domain     string    `json:"domain"`
	Name       string    `json:"name"`
	CreateDate time.Time `json:"create_date"`
}

type WorkspaceList struct {
	Links
	Page
	Workspaces []Workspace `json:"workspaces"`
}

// WorkspaceRequest makes a workspace. Domain defaults to a slug of Name.
type WorkspaceRequest struct {
	Domain string `json:"domain,omitempty"`
	Name   string `json:"name,omitempty"`
}

// Member is a person or a program in one workspace.
type Member struct {
	Links
	ID    int64  `json:"id"`
	Email string `json:"email"`
	Name  string `json:"name"`
	Role  Role   `json:"role"`
	// EffectiveRole is the highest of Role and the roles of the member's groups.
	EffectiveRole Role `json:"effective_role"`
	// ForgeLogins are their names at the forges, as in github.com/name. It is nil without any, and a pointer so that Members stay comparable.
	ForgeLogins *[]string `json:"forge_logins,omitempty"`
}

type MemberList struct {
	Links
	Page
	Members []Member `json:"members"`
}

// MemberRequest makes or changes a member. A nil field is left as it is.
type MemberRequest struct {
	Email *string `json:"email,omitempty"`
	Name  *string `json:"name,omitempty"`
	Role  *Role   `json:"role,omitempty"`
	// ForgeLogins replaces the whole list.
	ForgeLogins *[]string `json:"forge_logins,omitempty"`
}

// Person names a member as they were at the time, so it outlives their removal.
type Person struct {
	ID    int64  `json:"id"`
	Email string `json:"email"`
	Name  string `json:"name"`
}

// Token is an API token. Its secret, Token, is in the answer that made it and in no other.
type Token struct {
	Links
	ID         int64      `json:"id"`
	Name       string     `json:"name"`
	Token      string     `json:"token,omitempty"`
	ExpiresAt  *time.Time `json:"expires_at"`
	CreateDate time.Time  `json:"create_date"`
	// Workspace is the domain of the workspace that the token is for.
	Workspace string `json:"workspace"`
	// Current marks the token that the request was made with.
	Current bool `json:"current,omitempty"`
}

type TokenList struct {
	Links
	Page
	Tokens []Token `json:"tokens"`
}

// TokenRequest makes a token. Without ExpiresAt it lasts until it is revoked.
type TokenRequest struct {
	Name      string     `json:"name,omitempty"`
	ExpiresAt *time.Time `json:"expires_at,omitempty"`
}

// UserTokenRequest makes a token of one's own. It ends with the token that made it at the latest.
type UserTokenRequest struct {
	TokenRequest
	// Workspace defaults to that of the caller's token.
	Workspace string `json:"workspace,omitempty"`
}

// AuditEntry is one thing that somebody did. Actor is nil for the server and its operator.
type AuditEntry struct {
	ID     int64     `json:"id"`
	Date   time.Time `json:"date"`
	Actor  *Person   `json:"actor"`
	Action string    `json:"action"`
	Target string    `json:"target"`
	Detail string    `json:"detail"`
}

type AuditList struct {
	Links
	Page
	Entries []AuditEntry `json:"entries"`
}
