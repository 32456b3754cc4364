package auth

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"
	"golang.org/x/sync/singleflight"
	"golang.org/x/time/rate"

	"github.com/planward/planward/api"
	"github.com/planward/planward/internal/fault"
	"github.com/planward/planward/internal/store"
)

const (
	// TrustFor is how long a checked token or place goes without another look at the database.
	TrustFor = 800 * time.Millisecond
	// Each client address may fail failureBurst times, and then once every failureEvery.
	failureBurst = 30
	failureEvery = 2 * time.Second
)

// Caller is whoever showed a valid token.
type Caller struct {
	memberships []store.Membership // that of the token's own workspace first
	checked     time.Time
	generation  int64
}

// Home is the caller in their token's own workspace or, after a sign-in through the provider, in their oldest.
func (c *Caller) Home() store.Membership { return c.memberships[0] }

// Memberships lists every workspace that the caller may enter. The result must not be changed.
func (c *Caller) Memberships() []store.Membership { return c.memberships }

// Authenticator turns tokens into Callers, and limits the failures of each client. It is safe for concurrent use.
type Authenticator struct {
	db       *store.DB
	callers  *lru.Cache[[32]byte, *Caller]
	failures *lru.Cache[string, *rate.Limiter]
	lookups  singleflight.Group
	// generation counts this node's changes of rights. A caller from before the last one is looked up again.
	generation atomic.Int64
}

func New(db *store.DB) *Authenticator {
	// The only error is for a size below one.
	callers, _ := lru.New[[32]byte, *Caller](4096)
	failures, _ := lru.New[string, *rate.Limiter](16384)
	return &Authenticator{db: db, callers: callers, failures: failures}
}

func (a *Authenticator) throttle(client string) error {
	if limiter, ok := a.failures.Get(client); ok && limiter.Tokens() < 1 {
		return fault.New(api.CodeRateLimited, "too many failed sign-ins from this address: check the token, and wait a few seconds")
	}
	return nil
}

func (a *Authenticator) fail(client, message string) error {
	a.countFailure(client)
	return fault.Unauthorized("%s", message)
}

// countFailure reports whether the failure was within the limit of key.
func (a *Authenticator) countFailure(key string) bool {
	limiter := rate.NewLimiter(rate.Every(failureEvery), failureBurst)
	if earlier, ok, _ := a.failures.PeekOrAdd(key, limiter); ok {
		limiter = earlier
	}
	return limiter.Allow()
}

// HashToken returns what is stored of a token. A token has too much entropy to need a slow hash.
func HashToken(secret string) []byte {
	sum := sha256.Sum256([]byte(secret))
	return sum[:]
}

// NewSecret makes a token.
func NewSecret() string { return "pw_" + strings.ToLower(rand.Text()+rand.Text()[:14]) }

// Authenticate checks an API token. Client is the address that failures are counted against.
func (a *Authenticator) Authenticate(ctx context.Context, secret, client string) (*Caller, error) {
	return a.authenticate(ctx, secret, client, store.TokenAPI, store.TokenFlag)
}

// AuthenticateSession checks a browser's session.
func (a *Authenticator) AuthenticateSession(ctx context.Context, secret, client string) (*Caller, error) {
	return a.authenticate(ctx, secret, client, store.TokenSession)
}

func (a *Authenticator) authenticate(ctx context.Context, secret, client string, kinds ...store.TokenKind) (*Caller, error) {
	if secret == "" {
		return nil, fault.Unauthorized("no token: send the header `Authorization: Bearer TOKEN`")
	}
	hash := sha256.Sum256([]byte(secret))
	c, known := a.callers.Get(hash)
	if !known {
		// A token that worked here before is not held up by a neighbour behind the same proxy.
		if err := a.throttle(client); err != nil {
			return nil, err
		}
	}
	if !known || time.Since(c.checked) > TrustFor || c.generation != a.generation.Load() {
		var err error
		if c, err = a.lookUp(ctx, hash); err != nil {
			return nil, err
		}
	}
	if c == nil || !slices.Contains(kinds, c.Home().Token.Kind) {
		return nil, a.fail(client, "the token is unknown, or has been revoked")
	}
	if expires := c.Home().Token.Expires; expires != nil && !time.Now().Before(*expires) {
		return nil, a.fail(client, "the token has expired: get a new one with `planward login`, or from an admin")
	}
	return c, nil
}

// lookUp returns nil for a token that does not exist.
func (a *Authenticator) lookUp(ctx context.Context, hash [32]byte) (*Caller, error) {
	generation := a.generation.Load()
	found, err, _ := a.lookups.Do(string(hash[:])+strconv.FormatInt(generation, 10), func() (any, error) {
		// Others wait on this look-up, so it must not end with the first one's request.
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 10*time.Second)
		defer cancel()
		checked := time.Now()
		memberships, err := a.db.FindMemberships(ctx, hash[:])
		if err != nil {
			return nil, err
		}
		if len(memberships) == 0 {
			a.callers.Remove(hash)
			return nil, nil
		}
		c := &Caller{memberships: memberships, checked: checked, generation: generation}
		a.callers.Add(hash, c)
		return c, nil
	})
	c, _ := found.(*Caller)
	return c, err
}

// ForgetCallers makes a change of rights count at once on this node. Others follow within TrustFor.
// The entries stay, since they are what lets a token past the limit on failed sign-ins.
func (a *Authenticator) ForgetCallers() { a.generation.Add(1) }
