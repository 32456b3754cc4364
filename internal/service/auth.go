package service

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"
	"golang.org/x/sync/singleflight"
	"golang.org/x/time/rate"

	"github.com/planward/planward/api"
	"github.com/planward/planward/internal/store"
)

const (
	// trustFor is how long a checked token or place goes without another look at the database.
	trustFor = 800 * time.Millisecond
	// Each client address may fail failureBurst times, and then once every failureEvery.
	failureBurst = 30
	failureEvery = 2 * time.Second

	sessionLife = 12 * time.Hour
	linkLife    = time.Hour
)

var roles = []api.Role{api.RoleViewer, api.RoleRunner, api.RoleApprover, api.RoleAdmin}

// Caller is whoever showed a valid token.
type Caller struct {
	grants  []store.Grant // that of the token's own workspace first
	checked time.Time
	era     int64
}

// Can reports whether the caller has at least that role in the workspace.
func (c *Caller) Can(domain string, role api.Role) bool {
	_, err := c.as(domain, role)
	return err == nil
}

func (c *Caller) as(domain string, role api.Role) (*store.Grant, error) {
	for i := range c.grants {
		g := &c.grants[i]
		if g.Workspace.Domain != domain {
			continue
		}
		if slices.Index(roles, g.Member.Role) < slices.Index(roles, role) {
			return nil, Refuse(api.CodeForbidden, "this needs the role %s, and you are %s: ask an admin of the workspace", role, g.Member.Role)
		}
		return g, nil
	}
	return nil, notFound("workspace %q does not exist, or this token is of another", domain)
}

func (c *Caller) token() store.Token { return c.grants[0].Token }

type authenticator struct {
	callers  *lru.Cache[[32]byte, *Caller]
	failures *lru.Cache[string, *rate.Limiter]
	lookups  singleflight.Group
	// era counts this node's changes of rights. A caller of an earlier one is looked up again.
	era atomic.Int64
}

func newAuthenticator() *authenticator {
	// The only error is for a size below one.
	callers, _ := lru.New[[32]byte, *Caller](4096)
	failures, _ := lru.New[string, *rate.Limiter](16384)
	return &authenticator{callers: callers, failures: failures}
}

func (a *authenticator) throttle(client string) error {
	if limiter, ok := a.failures.Get(client); ok && limiter.Tokens() < 1 {
		return Refuse(api.CodeRateLimited, "too many failed sign-ins from this address: check the token, and wait a few seconds")
	}
	return nil
}

func (a *authenticator) fail(client, message string) error {
	limiter := rate.NewLimiter(rate.Every(failureEvery), failureBurst)
	if earlier, ok, _ := a.failures.PeekOrAdd(client, limiter); ok {
		limiter = earlier
	}
	limiter.Allow()
	return Refuse(api.CodeUnauthorized, "%s", message)
}

// A token has too much entropy to need a slow hash.
func hashToken(secret string) []byte {
	sum := sha256.Sum256([]byte(secret))
	return sum[:]
}

func newSecret() string { return "pw_" + strings.ToLower(rand.Text()+rand.Text()[:14]) }

// Authenticate checks an API token. Client is the address that failures are counted against.
func (s *Service) Authenticate(ctx context.Context, secret, client string) (*Caller, error) {
	return s.authenticate(ctx, secret, client, store.TokenAPI, store.TokenFlag)
}

// AuthenticateSession checks a browser's session.
func (s *Service) AuthenticateSession(ctx context.Context, secret, client string) (*Caller, error) {
	return s.authenticate(ctx, secret, client, store.TokenSession)
}

func (s *Service) authenticate(ctx context.Context, secret, client string, kinds ...store.TokenKind) (*Caller, error) {
	if secret == "" {
		return nil, Refuse(api.CodeUnauthorized, "no token: send the header `Authorization: Bearer TOKEN`")
	}
	hash := sha256.Sum256([]byte(secret))
	c, known := s.auth.callers.Get(hash)
	if !known {
		// A token that worked here before is not held up by a neighbour behind the same proxy.
		if err := s.auth.throttle(client); err != nil {
			return nil, err
		}
	}
	if !known || time.Since(c.checked) > trustFor || c.era != s.auth.era.Load() {
		var err error
		if c, err = s.lookUp(ctx, hash); err != nil {
			return nil, err
		}
	}
	if c == nil || !slices.Contains(kinds, c.token().Kind) {
		return nil, s.auth.fail(client, "the token is unknown, or has been revoked")
	}
	if expires := c.token().Expires; expires != nil && !time.Now().Before(*expires) {
		return nil, s.auth.fail(client, "the token has expired: ask an admin for a new one")
	}
	return c, nil
}

// lookUp returns nil for a token that does not exist.
func (s *Service) lookUp(ctx context.Context, hash [32]byte) (*Caller, error) {
	era := s.auth.era.Load()
	found, err, _ := s.auth.lookups.Do(string(hash[:])+strconv.FormatInt(era, 10), func() (any, error) {
		// Others wait on this look-up, so it must not end with the first one's request.
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 10*time.Second)
		defer cancel()
		checked := time.Now()
		grants, err := s.db.FindGrants(ctx, hash[:])
		if err != nil {
			return nil, err
		}
		if len(grants) == 0 {
			s.auth.callers.Remove(hash)
			return nil, nil
		}
		c := &Caller{grants: grants, checked: checked, era: era}
		s.auth.callers.Add(hash, c)
		return c, nil
	})
	c, _ := found.(*Caller)
	return c, err
}

// forgetCallers makes a change of rights count at once on this node. Others follow within trustFor.
// The entries stay, since they are what lets a token past the limit on failed sign-ins.
func (s *Service) forgetCallers() { s.auth.era.Add(1) }

// Session is a browser's sign-in.
type Session struct {
	Secret  string
	Expires time.Time
}

// SignIn trades an API token for a session, which ends with that token at the latest.
func (s *Service) SignIn(ctx context.Context, token, client string) (Session, error) {
	c, err := s.Authenticate(ctx, token, client)
	if err != nil {
		return Session{}, err
	}
	parent := c.token()
	parent.ParentID = &parent.ID
	return openSession(ctx, &s.db.Queries, parent, parent.Expires)
}

// SignInByLink trades the code of a one-time link for a session.
func (s *Service) SignInByLink(ctx context.Context, code, client string) (session Session, err error) {
	if err := s.auth.throttle(client); err != nil {
		return Session{}, err
	}
	err = s.db.InTx(ctx, func(q *store.Queries) error {
		link, err := q.TakeLink(ctx, hashToken(code))
		if errors.Is(err, store.ErrNotFound) {
			return s.auth.fail(client, "this sign-in link has been used or has expired: sign in with a token")
		}
		if err == nil {
			session, err = openSession(ctx, q, link, nil)
		}
		return err
	})
	return session, err
}

func openSession(ctx context.Context, q *store.Queries, from store.Token, latest *time.Time) (Session, error) {
	session := Session{Secret: newSecret(), Expires: now().Add(sessionLife)}
	if latest != nil && latest.Before(session.Expires) {
		session.Expires = *latest
	}
	from.Kind, from.Expires = store.TokenSession, &session.Expires
	_, err := q.CreateToken(ctx, from, hashToken(session.Secret))
	return session, err
}

// SignOut ends the caller's session.
func (s *Service) SignOut(ctx context.Context, c *Caller) error {
	if c.token().Kind != store.TokenSession {
		return invalid("only a browser's session can be signed out: revoke a token instead")
	}
	defer s.forgetCallers()
	return s.db.DeleteToken(ctx, c.token().ID)
}
