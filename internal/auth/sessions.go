package auth

import (
	"context"
	"errors"
	"time"

	"github.com/planward/planward/internal/fault"
	"github.com/planward/planward/internal/store"
)

const (
	sessionLife = 12 * time.Hour
	linkLife    = time.Hour
	// providerTokenLife bounds a token that is made after a sign-in through the provider, which is never asked again.
	providerTokenLife = 30 * 24 * time.Hour
)

// Session is a browser's sign-in.
type Session struct {
	Secret  string
	Expires time.Time
}

// SignIn trades an API token for a session, which ends with that token at the latest.
func (a *Authenticator) SignIn(ctx context.Context, token, client string) (Session, error) {
	c, err := a.Authenticate(ctx, token, client)
	if err != nil {
		return Session{}, err
	}
	parent := c.Home().Token
	parent.ParentID = &parent.ID
	return openSession(ctx, &a.db.Queries, parent, parent.Expires)
}

// CreateLinkCode returns the code of a link that signs the token's owner in once.
func (a *Authenticator) CreateLinkCode(ctx context.Context, token string) (string, error) {
	c, err := a.Authenticate(ctx, token, "")
	if err != nil {
		return "", err
	}
	code, link := NewSecret(), c.Home().Token
	link.ParentID, link.Kind, link.Expires = new(link.ID), store.TokenLink, new(store.Now().Add(linkLife))
	_, err = a.db.CreateToken(ctx, link, HashToken(code))
	return code, err
}

// SignInByLink trades the code of a one-time link for a session.
func (a *Authenticator) SignInByLink(ctx context.Context, code, client string) (session Session, err error) {
	if err := a.throttle(client); err != nil {
		return Session{}, err
	}
	err = a.db.InTx(ctx, func(q *store.Queries) error {
		link, err := q.TakeLink(ctx, HashToken(code))
		if errors.Is(err, store.ErrNotFound) {
			return a.fail(client, "this sign-in link has been used or has expired: sign in with a token")
		}
		if err == nil {
			session, err = openSession(ctx, q, link, nil)
		}
		return err
	})
	return session, err
}

// OpenPersonSession signs in somebody whom the provider has vouched for, in all their workspaces.
func OpenPersonSession(ctx context.Context, q *store.Queries, personID int64) (Session, error) {
	return openSession(ctx, q, store.Token{PersonID: personID}, nil)
}

// TokenBounds returns the token that one made by the caller ends with, if there is one, and when it has to expire at the latest.
func (a *Authenticator) TokenBounds(ctx context.Context, c *Caller) (parentID *int64, latest *time.Time, err error) {
	own := c.Home().Token
	switch {
	case own.PersonID != 0:
		return nil, new(store.Now().Add(providerTokenLife)), nil
	case own.Kind == store.TokenSession:
		own, err = a.db.FindToken(ctx, []int64{own.MemberID}, *own.ParentID)
	}
	return &own.ID, own.Expires, err
}

func openSession(ctx context.Context, q *store.Queries, from store.Token, latest *time.Time) (Session, error) {
	session := Session{Secret: NewSecret(), Expires: store.Now().Add(sessionLife)}
	if latest != nil && latest.Before(session.Expires) {
		session.Expires = *latest
	}
	from.Kind, from.Expires = store.TokenSession, &session.Expires
	_, err := q.CreateToken(ctx, from, HashToken(session.Secret))
	return session, err
}

// SignOut ends the caller's session.
func (a *Authenticator) SignOut(ctx context.Context, c *Caller) error {
	if c.Home().Token.Kind != store.TokenSession {
		return fault.Invalid("only a browser's session can be signed out: revoke a token instead")
	}
	defer a.ForgetCallers()
	return a.db.DeleteToken(ctx, c.Home().Token.ID)
}
