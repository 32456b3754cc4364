// Package sso asks an OpenID Connect provider who somebody is: the code flow, with PKCE, state and nonce.
package sso

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/coreos/go-oidc/v3/oidc"
	"golang.org/x/oauth2"
)

const (
	// answerWithin is the time for all that one step of a sign-in asks of the provider.
	answerWithin   = 10 * time.Second
	maxAnswerBytes = 1 << 20
)

// Config is the operator's settings. Without Scopes, groups are asked for where the provider lists that scope.
type Config struct {
	Issuer, ClientID, ClientSecret string
	Scopes                         []string
	GroupsClaim                    string
}

// Provider is first asked at the first sign-in, so that a server starts while it is down. It is safe for concurrent use.
type Provider struct {
	cfg         Config
	redirectURL string
	client      *http.Client
	discovered  atomic.Pointer[oidc.Provider]
}

func New(cfg Config, redirectURL string) *Provider {
	return &Provider{cfg: cfg, redirectURL: redirectURL, client: &http.Client{Timeout: answerWithin, Transport: limitedAnswers{}}}
}

// Host names the provider to people.
func (p *Provider) Host() string {
	_, address, _ := strings.Cut(p.cfg.Issuer, "://")
	host, _, _ := strings.Cut(address, "/")
	return host
}

type limitedAnswers struct{}

func (limitedAnswers) RoundTrip(r *http.Request) (*http.Response, error) {
	answer, err := http.DefaultTransport.RoundTrip(r)
	if err == nil {
		answer.Body = http.MaxBytesReader(nil, answer.Body, maxAnswerBytes)
	}
	return answer, err
}

// Attempt is what a browser keeps, secretly, between leaving for the provider and coming back.
type Attempt struct{ State, Nonce, Verifier string }

// Begin returns the provider's page to send a browser to.
func (p *Provider) Begin(ctx context.Context) (string, Attempt, error) {
	ctx, cancel := p.bound(ctx)
	defer cancel()
	_, client, err := p.discover(ctx)
	if err != nil {
		return "", Attempt{}, err
	}
	a := Attempt{State: rand.Text(), Nonce: rand.Text(), Verifier: oauth2.GenerateVerifier()}
	return client.AuthCodeURL(a.State, oidc.Nonce(a.Nonce), oauth2.S256ChallengeOption(a.Verifier)), a, nil
}

// Finish trades the code that a browser came back with. The caller has found the attempt by its state.
func (p *Provider) Finish(ctx context.Context, a Attempt, code string) (Person, error) {
	ctx, cancel := p.bound(ctx)
	defer cancel()
	provider, client, err := p.discover(ctx)
	if err != nil {
		return Person{}, err
	}
	tokens, err := client.Exchange(ctx, code, oauth2.VerifierOption(a.Verifier))
	if err != nil {
		return Person{}, fmt.Errorf("trading the code for a token failed: %w", err)
	}
	raw, _ := tokens.Extra("id_token").(string)
	token, err := provider.Verifier(&oidc.Config{ClientID: p.cfg.ClientID}).Verify(ctx, raw)
	if err != nil {
		return Person{}, fmt.Errorf("its ID token is not valid: %w", err)
	}
	var said claims
	switch err := token.Claims(&said); {
	case err != nil:
		return Person{}, fmt.Errorf("its ID token cannot be read: %w", err)
	case token.Nonce != a.Nonce:
		return Person{}, errors.New("its ID token has the nonce of another sign-in")
	case cmp.Or(said.text("azp"), p.cfg.ClientID) != p.cfg.ClientID:
		return Person{}, errors.New("its ID token was issued to another client")
	}
	if (said["email"] == nil || said[p.cfg.GroupsClaim] == nil) && provider.UserInfoEndpoint() != "" {
		if err := said.addUserInfo(ctx, provider, tokens, token.Subject); err != nil {
			return Person{}, fmt.Errorf("reading its userinfo failed: %w", err)
		}
	}
	return said.person(p.cfg.Issuer, token.Subject, p.cfg.GroupsClaim)
}

func (p *Provider) bound(ctx context.Context) (context.Context, context.CancelFunc) {
	return context.WithTimeout(oidc.ClientContext(ctx, p.client), answerWithin)
}

func (p *Provider) discover(ctx context.Context) (provider *oidc.Provider, client *oauth2.Config, err error) {
	if provider = p.discovered.Load(); provider == nil {
		if provider, err = oidc.NewProvider(ctx, p.cfg.Issuer); err != nil {
			return nil, nil, fmt.Errorf("reading its configuration failed: %w", err)
		}
		p.discovered.Store(provider)
	}
	scopes := p.cfg.Scopes
	if len(scopes) == 0 {
		var offered struct {
			Scopes []string `json:"scopes_supported"`
		}
		scopes = []string{"email", "profile"}
		if provider.Claims(&offered) == nil && slices.Contains(offered.Scopes, "groups") {
			scopes = append(scopes, "groups")
		}
	}
	if !slices.Contains(scopes, oidc.ScopeOpenID) {
		scopes = append([]string{oidc.ScopeOpenID}, scopes...)
	}
	return provider, &oauth2.Config{
		ClientID: p.cfg.ClientID, ClientSecret: p.cfg.ClientSecret, Endpoint: provider.Endpoint(), RedirectURL: p.redirectURL, Scopes: scopes,
	}, nil
}
