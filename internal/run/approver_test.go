package run

import (
	"testing"

	"github.com/planward/planward/api"
)

func TestWhoseAddressAnEmailIs(t *testing.T) {
	who := Approver{Person: api.Person{Email: "a@example.com"}, ForgeLogins: []string{"github.com/name", "git.example.com:3000/7-up"}}
	for email, want := range map[string]bool{
		"A@Example.com": true, "name@users.noreply.github.com": true, "12+Name@users.noreply.github.com": true, "12-name@users.noreply.gitlab.com": true,
		"name@noreply.localhost": true, "7-up@noreply.localhost": true, "3-7-up@users.noreply.gitlab.com": true,
		"": false, "name@example.com": false, "surname@users.noreply.github.com": false, "noreply@github.com": false,
	} {
		equal(t, email, who.hasAddress(email), want)
	}
}
