package service

import (
	"context"
	"fmt"

	"github.com/planward/planward/api"
	"github.com/planward/planward/internal/auth"
	"github.com/planward/planward/internal/fault"
	"github.com/planward/planward/internal/link"
	"github.com/planward/planward/internal/store"
)

func tokenPath(domain string, memberID, id int64) string {
	return fmt.Sprintf("%s/tokens/%d", memberPath(domain, memberID), id)
}

func (s *Service) token(domain string, t store.Token) api.Token {
	links := s.links.Below(link.Workspace(domain), fmt.Sprintf("/members/%d/tokens/%d", t.MemberID, t.ID))
	return api.Token{Links: links, ID: t.ID, Name: t.Name, ExpiresAt: t.Expires, CreateDate: t.Created, Workspace: domain}
}

// tokenOwner lets members see and revoke their own tokens, and admins everyone's.
func (s *Service) tokenOwner(ctx context.Context, c *auth.Caller, at At, memberID int64) (*store.Membership, error) {
	who, err := c.Authorize(auth.EnterWorkspace, at.Scope())
	if err != nil || who.Member.ID == memberID {
		return who, err
	}
	if who, err = c.Authorize(auth.ManageMembers, at.Scope()); err != nil {
		return nil, err
	}
	_, err = findMember(ctx, &s.db.Queries, who, memberID)
	return who, err
}

func (s *Service) FindTokens(ctx context.Context, c *auth.Caller, at At, memberID int64, o api.PageOptions) (*api.TokenList, error) {
	if _, err := s.tokenOwner(ctx, c, at, memberID); err != nil {
		return nil, err
	}
	w := window(o)
	tokens, total, err := s.db.FindTokens(ctx, []int64{memberID}, w)
	return &api.TokenList{
		Links: s.links.Below(link.Workspace(at.Domain), fmt.Sprintf("/members/%d/tokens", memberID)), Page: pageOf(w, len(tokens), total),
		Tokens: each(tokens, func(t store.Token) api.Token { return s.token(at.Domain, t) }),
	}, err
}

func (s *Service) FindToken(ctx context.Context, c *auth.Caller, at At, memberID, id int64) (*api.Token, error) {
	if _, err := s.tokenOwner(ctx, c, at, memberID); err != nil {
		return nil, err
	}
	t, err := s.db.FindToken(ctx, []int64{memberID}, id)
	return new(s.token(at.Domain, t)), missing(err, "member %d has no token %d", memberID, id)
}

// CreateToken is for admins alone, since what it makes outlives the caller's token.
func (s *Service) CreateToken(ctx context.Context, c *auth.Caller, at At, memberID int64, req api.TokenRequest) (*api.Token, error) {
	who, err := c.Authorize(auth.ManageMembers, at.Scope())
	if err != nil {
		return nil, err
	}
	if err := checkToken(req); err != nil {
		return nil, err
	}
	var token api.Token
	err = s.db.InTx(ctx, func(q *store.Queries) error {
		m, err := findMember(ctx, q, who, memberID)
		if err != nil {
			return err
		}
		secret := auth.NewSecret()
		t, err := q.CreateToken(ctx, store.Token{MemberID: memberID, Kind: store.TokenAPI, Name: req.Name, Expires: req.ExpiresAt}, auth.HashToken(secret))
		if err != nil {
			return err
		}
		token = s.token(at.Domain, t)
		token.Token = secret
		return audit(ctx, q, who, "TOKEN_CREATED", tokenPath(at.Domain, memberID, t.ID), fmt.Sprintf("%q for %s", t.Name, m.Email))
	})
	return &token, err
}

func checkToken(req api.TokenRequest) error {
	if req.ExpiresAt != nil && !req.ExpiresAt.After(store.Now()) {
		return fault.Invalid("expires_at is in the past: give a later time, or leave it out")
	}
	// RFC 3339 cannot write a later year, so the token could never be listed.
	if req.ExpiresAt != nil && req.ExpiresAt.UTC().Year() > 9999 {
		return fault.Invalid("expires_at is after the year 9999: leave it out for a token that does not expire")
	}
	return checkName("name", req.Name)
}

func (s *Service) DeleteToken(ctx context.Context, c *auth.Caller, at At, memberID, id int64) error {
	who, err := s.tokenOwner(ctx, c, at, memberID)
	if err != nil {
		return err
	}
	defer s.Auth.ForgetCallers()
	return s.db.InTx(ctx, func(q *store.Queries) error {
		t, err := q.FindToken(ctx, []int64{memberID}, id)
		if err != nil {
			return missing(err, "member %d has no token %d", memberID, id)
		}
		if err := q.DeleteToken(ctx, id); err != nil {
			return err
		}
		return audit(ctx, q, who, "TOKEN_REVOKED", tokenPath(at.Domain, memberID, id), t.Name)
	})
}
