package auth

import (
	"crypto/sha256"
	"encoding/base32"
	"strings"
)

// `planward login` makes a token's secret itself, and sends only its hash to the browser. There the person
// makes it theirs, by typing the code that the terminal shows: so a link alone, from somebody else, does nothing.

// LoginCode returns the code of the token with that hash, as in ABCD-EFGH.
func LoginCode(hash []byte) string {
	sum := sha256.Sum256(hash)
	code := base32.StdEncoding.EncodeToString(sum[:5])
	return code[:4] + "-" + code[4:]
}

var typedCode = strings.NewReplacer("-", "", " ", "", "0", "O", "1", "I")

// IsLoginCode forgives the case, the dash, and digits that look like letters.
func IsLoginCode(hash []byte, typed string) bool {
	return typedCode.Replace(strings.ToUpper(typed)) == typedCode.Replace(LoginCode(hash))
}
