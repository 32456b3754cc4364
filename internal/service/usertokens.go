package service

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"slices"

	"github.com/planward/planward/api"
	"github.com/planward/planward/internal/auth"
	"github.com/planward/planward/internal/fault"
	"github.com/planward/planward/internal/store"
)

// maxUserTokens bounds the tokens that have not expired, up to which a member can make their own.
const maxUserTokens = 100

func memberIDsOf(c *auth.Caller) []int64 {
	return each(c.Memberships(), func(who store.Membership) int64 { return who.Member.ID })
}

// userToken shows a token of one of the caller's memberships.
func (s *Service) userToken(c *auth.Caller, t store.Token) api.Token {
	owner := c.Memberships()[slices.Index(memberIDsOf(c), t.MemberID)]
	token := s.token(owner.Workspace.Domain, t)
	token.URL, token.Current = s.links.Below("", fmt.Sprintf("/user/tokens/%d", t.ID)).URL, t.ID == owner.Token.ID
	return token
}

// FindUserTokens lists the caller's tokens, in every workspace that they may enter.
func (s *Service) FindUserTokens(ctx context.Context, c *auth.Caller, _ At, o api.PageOptions) (*api.TokenList, error) {
	w := window(o)
	tokens, total, err := s.db.FindTokens(ctx, memberIDsOf(c), w)
	return &api.TokenList{
		Links: s.links.Below("", "/user/tokens"), Page: pageOf(w, len(tokens), total),
		Tokens: each(tokens, func(t store.Token) api.Token { return s.userToken(c, t) }),
	}, err
}

func (s *Service) FindUserToken(ctx context.Context, c *auth.Caller, _ At, id int64) (*api.Token, error) {
	t, err := s.db.FindToken(ctx, memberIDsOf(c), id)
	if err != nil {
		return nil, missing(err, "you have no token %d", id)
	}
	return new(s.userToken(c, t)), nil
}

func (s *Service) CreateUserToken(ctx context.Context, c *auth.Caller, _ At, req api.UserTokenRequest) (*api.Token, error) {
	secret := auth.NewSecret()
	token, err := s.createUserToken(ctx, c, req, auth.HashToken(secret))
	token.Token = secret
	return &token, err
}

// ConfirmLogin gives the caller the token whose secret a `planward login` has made, if they have typed its code.
func (s *Service) ConfirmLogin(ctx context.Context, c *auth.Caller, req api.UserTokenRequest, hash []byte, code string) (api.Token, error) {
	if len(hash) != sha256.Size || !auth.IsLoginCode(hash, code) {
		return api.Token{}, fault.Invalid("that is not the code of this link: type the one that `planward login` shows, and check that the link is whole")
	}
	token, err := s.createUserToken(ctx, c, req, hash)
	return token, taken(err, "this link has been used: run `planward login` again")
}

// createUserToken makes a token that is never an operator's, and lasts no longer than the caller's own sign-in allows.
func (s *Service) createUserToken(ctx context.Context, c *auth.Caller, req api.UserTokenRequest, hash []byte) (api.Token, error) {
	who, err := c.Authorize(auth.EnterWorkspace, auth.Scope{Domain: cmp.Or(req.Workspace, c.Home().Workspace.Domain)})
	if err := cmp.Or(err, checkToken(req.TokenRequest)); err != nil {
		return api.Token{}, err
	}
	t := store.Token{MemberID: who.Member.ID, Kind: store.TokenAPI, Name: req.Name}
	if t.ParentID, t.Expires, err = s.Auth.TokenBounds(ctx, c); err != nil {
		return api.Token{}, err
	}
	if t.Expires == nil || req.ExpiresAt != nil && req.ExpiresAt.Before(*t.Expires) {
		t.Expires = req.ExpiresAt
	}
	err = s.db.InTx(ctx, func(q *store.Queries) error {
		if _, err := q.LockWorkspace(ctx, who.Workspace.Domain); err != nil {
			return err
		}
		if live, err := q.CountLiveTokens(ctx, t.MemberID); err != nil {
			return err
		} else if live >= maxUserTokens {
			return fault.Conflict("you have %d tokens in this workspace, which is the limit: revoke one first", live)
		}
		if t, err = q.CreateToken(ctx, t, hash); err != nil {
			return err
		}
		return audit(ctx, q, who, "TOKEN_CREATED", tokenPath(who.Workspace.Domain, t.MemberID, t.ID), fmt.Sprintf("%q for %s", t.Name, who.Member.Email))
	})
	if err != nil {
		return api.Token{}, err
	}
	return s.userToken(c, t), nil
}

// DeleteUserToken also ends the tokens and sessions that it made.
func (s *Service) DeleteUserToken(ctx context.Context, c *auth.Caller, _ At, id int64) error {
	t, err := s.db.FindToken(ctx, memberIDsOf(c), id)
	if err != nil {
		return missing(err, "you have no token %d", id)
	}
	return s.DeleteToken(ctx, c, At{Domain: s.userToken(c, t).Workspace}, t.MemberID, id)
}
