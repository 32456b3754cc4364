package harness

import (
	"crypto/rand"
	"crypto/rsa"
	"encoding/json"
	"maps"
	"net/http"
	"net/http/httptest"
	"net/url"
	"sync"
	"testing"
	"time"

	"github.com/go-jose/go-jose/v4"
	"github.com/go-jose/go-jose/v4/jwt"
	"golang.org/x/oauth2"
)

const providerClient, providerSecret = "planward", "the-secret-of-the-client"

// Claims are those of an ID token. A nil value leaves out one that Provider would set.
type Claims map[string]any

// Provider is an OpenID Connect provider that says whatever a test tells it to, and asks for no password.
type Provider struct {
	URL string
	t   testing.TB

	mu              sync.Mutex
	published       jose.JSONWebKey
	signing         jose.JSONWebKey
	token, userInfo Claims
	hangs           bool
	// asked has the query of each authorization, by its code.
	asked map[string]url.Values
}

func StartProvider(t testing.TB) *Provider {
	p := &Provider{t: t, asked: map[string]url.Values{}}
	p.RotateKey(true)
	server := httptest.NewServer(http.HandlerFunc(p.serve))
	t.Cleanup(server.Close)
	p.URL = server.URL
	return p
}

// Args are the flags of a server that signs people in here.
func (p *Provider) Args() []string {
	return []string{"--oidc-issuer", p.URL, "--oidc-client-id", providerClient, "--oidc-client-secret", providerSecret}
}

// Say sets what the next sign-ins' ID token and userinfo hold.
func (p *Provider) Say(token, userInfo Claims) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.token, p.userInfo = token, userInfo
}

// RotateKey signs with a new key, and publishes that in place of the old one or keeps it secret.
func (p *Provider) RotateKey(publish bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.signing = jose.JSONWebKey{Key: Must(rsa.GenerateKey(rand.Reader, 2048))(p.t), KeyID: rand.Text(), Algorithm: string(jose.RS256)}
	if publish {
		p.published = p.signing.Public()
	}
}

// Hang leaves every request that a server makes unanswered.
func (p *Provider) Hang(hangs bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.hangs = hangs
}

func (p *Provider) serve(w http.ResponseWriter, r *http.Request) {
	Check(p.t, r.ParseForm())
	p.mu.Lock()
	if p.hangs && r.URL.Path != "/authorize" {
		p.mu.Unlock()
		<-r.Context().Done()
		return
	}
	defer p.mu.Unlock()
	w.Header().Set("Content-Type", "application/json")
	answer := Claims{}
	switch r.URL.Path {
	case "/.well-known/openid-configuration":
		answer = Claims{
			"issuer": p.URL, "authorization_endpoint": p.URL + "/authorize", "token_endpoint": p.URL + "/token",
			"jwks_uri": p.URL + "/keys", "userinfo_endpoint": p.URL + "/userinfo", "scopes_supported": []string{"openid", "groups"},
		}
	case "/keys":
		answer["keys"] = []jose.JSONWebKey{p.published}
	case "/authorize":
		code := rand.Text()
		p.asked[code] = r.Form
		http.Redirect(w, r, r.Form.Get("redirect_uri")+"?"+url.Values{"code": {code}, "state": r.Form["state"]}.Encode(), http.StatusFound)
		return
	case "/token":
		answer = p.trade(w, r)
	case "/userinfo":
		answer["sub"] = p.token["sub"]
		maps.Copy(answer, p.userInfo)
	}
	_ = json.NewEncoder(w).Encode(answer) // The server under test reports an answer that it did not get.
}

// trade takes a code once, from the client that has the secret and the PKCE verifier.
func (p *Provider) trade(w http.ResponseWriter, r *http.Request) Claims {
	asked := p.asked[r.Form.Get("code")]
	delete(p.asked, r.Form.Get("code"))
	if _, secret, _ := r.BasicAuth(); secret != providerSecret || asked.Get("code_challenge") != oauth2.S256ChallengeFromVerifier(r.Form.Get("code_verifier")) {
		w.WriteHeader(http.StatusBadRequest)
		return Claims{"error": "invalid_grant"}
	}
	claims := Claims{"iss": p.URL, "aud": providerClient, "exp": time.Now().Add(time.Minute).Unix(), "nonce": asked.Get("nonce")}
	maps.Copy(claims, p.token)
	maps.DeleteFunc(claims, func(_ string, value any) bool { return value == nil })
	signer := Must(jose.NewSigner(jose.SigningKey{Algorithm: jose.RS256, Key: p.signing}, nil))(p.t)
	return Claims{"access_token": "access", "token_type": "Bearer", "id_token": Must(jwt.Signed(signer).Claims(map[string]any(claims)).Serialize())(p.t)}
}
