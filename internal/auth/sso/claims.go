package sso

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"github.com/coreos/go-oidc/v3/oidc"
	"golang.org/x/oauth2"
)

// Person is what the provider says of somebody. Issuer and Subject alone say who they are.
type Person struct {
	Issuer, Subject string
	Name, Email     string
	EmailVerified   bool
	Groups          []string
}

// claims are a token's, by name, since the operator chooses which of them has the groups.
type claims map[string]json.RawMessage

// text returns "" for a claim that is missing or no string.
func (c claims) text(name string) (text string) {
	_ = json.Unmarshal(c[name], &text)
	return text
}

// addUserInfo fills in what the ID token left out, as Okta's does with groups.
func (c claims) addUserInfo(ctx context.Context, provider *oidc.Provider, tokens *oauth2.Token, subject string) error {
	info, err := provider.UserInfo(ctx, oauth2.StaticTokenSource(tokens))
	if err != nil {
		return err
	}
	if info.Subject != subject {
		return errors.New("it is about somebody else than the ID token")
	}
	var more claims
	if err := info.Claims(&more); err != nil {
		return err
	}
	// That an email is verified holds only for the email that it came with.
	if c["email"] == nil {
		delete(c, "email_verified")
	} else if c.text("email") != more.text("email") {
		delete(more, "email_verified")
	}
	for name, value := range more {
		if c[name] == nil {
			c[name] = value
		}
	}
	return nil
}

// maxSubjectBytes is OpenID Connect's own limit.
const maxSubjectBytes = 255

func (c claims) person(issuer, subject, groupsClaim string) (Person, error) {
	if subject == "" || len(subject) > maxSubjectBytes {
		return Person{}, fmt.Errorf("its ID token needs a sub of 1 to %d bytes", maxSubjectBytes)
	}
	p := Person{
		Issuer: issuer, Subject: subject, Name: cmp.Or(c.text("name"), c.text("preferred_username")), Email: strings.ToLower(c.text("email")),
		// Some providers write it as a string.
		EmailVerified: string(c["email_verified"]) == "true" || c.text("email_verified") == "true",
	}
	if only := c.text(groupsClaim); only != "" {
		p.Groups = []string{only}
	} else if list := c[groupsClaim]; list != nil && string(list) != `""` && json.Unmarshal(list, &p.Groups) != nil {
		return Person{}, fmt.Errorf("its claim %q is no list of names", groupsClaim)
	}
	return p, nil
}
