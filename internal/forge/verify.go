package forge

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"net/http"
	"strings"

	standardwebhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"
)

// ErrUnverified is wrapped by every refusal of a delivery's signature or token.
var ErrUnverified = errors.New("the delivery is not verified")

// Verify checks, in constant time, that a delivery was made with secret. An empty secret verifies nothing.
// For GitLab the secret is the webhook's secret token, or its whsec_ signing token.
func Verify(kind Kind, header http.Header, body []byte, secret string) error {
	var fault string
	switch {
	case secret == "":
		fault = "the project has no webhook_secret: set one, and the same at the forge"
	case kind == GitHub:
		mac := hmac.New(sha256.New, []byte(secret))
		mac.Write(body)
		fault = compareHeader(header, "X-Hub-Signature-256", "sha256="+hex.EncodeToString(mac.Sum(nil)))
	case kind == GitLab && strings.HasPrefix(secret, "whsec_") && header.Get(standardwebhooks.HeaderWebhookSignature) != "":
		signer, err := standardwebhooks.NewWebhook(secret)
		if err == nil {
			err = signer.Verify(body, header)
		}
		if err != nil {
			fault = "its signature does not fit the project's webhook_secret, or is over five minutes old: check the signing token and the clocks"
		}
	case kind == GitLab:
		fault = compareHeader(header, "X-Gitlab-Token", secret)
	default:
		return unknownKind(kind)
	}
	if fault != "" {
		return fmt.Errorf("%w: %s", ErrUnverified, fault)
	}
	return nil
}

func compareHeader(header http.Header, name, want string) (fault string) {
	got := header.Get(name)
	if got == "" {
		return "it has no " + name + " header: give the forge's webhook the project's webhook_secret"
	}
	// Digests, so that the time taken does not tell the secret's length either.
	a, b := sha256.Sum256([]byte(got)), sha256.Sum256([]byte(want))
	if !hmac.Equal(a[:], b[:]) {
		return "its " + name + " header does not fit the project's webhook_secret: set the same secret on both sides"
	}
	return ""
}
