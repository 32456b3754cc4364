package api

// Group is a set of members, who have at least its Role in the workspace.
type Group struct {
	Links
	ID   int64  `json:"id"`
	Name string `json:"name"`
	Role Role   `json:"role"`
	// SSOGroup is the group's name at the sign-in provider, which then decides who the members are.
	SSOGroup  string  `json:"sso_group"`
	MemberIDs []int64 `json:"member_ids"`
}

type GroupList struct {
	Links
	Page
	Groups []Group `json:"groups"`
}

// GroupRequest makes or changes a group. A nil field is left as it is, and Role starts as RoleGuest.
type GroupRequest struct {
	Name      *string  `json:"name,omitempty"`
	Role      *Role    `json:"role,omitempty"`
	SSOGroup  *string  `json:"sso_group,omitempty"`
	MemberIDs *[]int64 `json:"member_ids,omitempty"`
}

// Grant gives a group or a member at least that Role in one project.
type Grant struct {
	Links
	ID       int64 `json:"id"`
	GroupID  int64 `json:"group_id,omitempty"`
	MemberID int64 `json:"member_id,omitempty"`
	// Name is the group's, or the member's email.
	Name string `json:"name"`
	Role Role   `json:"role"`
}

type GrantList struct {
	Links
	Page
	Grants []Grant `json:"grants"`
}

// GrantRequest makes a grant, for either a group or a member, or changes its Role. RoleAdmin is never granted.
type GrantRequest struct {
	GroupID  int64 `json:"group_id,omitempty"`
	MemberID int64 `json:"member_id,omitempty"`
	Role     Role  `json:"role,omitempty"`
}
