package pipeline

import (
	"fmt"
	"strings"
	"testing"
)

func scopeOf(pairs ...string) *Scope {
	var variables []Variable
	for i := 0; i < len(pairs); i += 2 {
		variables = append(variables, Variable{Key: pairs[i], Value: pairs[i+1]})
	}
	return NewScope(variables)
}

func TestExpand(t *testing.T) {
	t.Parallel()
	scope := NewScope(
		[]Variable{{Key: "ENV", Value: "dev"}, {Key: "DIR", Value: "envs/$ENV"}, {Key: "FLAGS", Value: "-a"}},
		[]Variable{{Key: "ENV", Value: "prod"}, {Key: "FLAGS", Value: "$FLAGS -b"}, {Key: "TF_VAR_a-b", Value: "dash"}},
		[]Variable{{Key: "FLAGS", Value: "${FLAGS} -c"}, {Key: "SECRET", Value: "a$ENV$$", Secret: true}, {Key: "GIVEN", Value: "${", Literal: true}},
	)
	for text, want := range map[string]string{
		"$ENV-${ENV}x": "prod-prodx", "$DIR": "envs/prod", "$FLAGS": "-a -b -c", "${TF_VAR_a-b}": "dash",
		"$$ENV $$$ENV": "$ENV $prod", "$5 $(id) $": "$5 $(id) $", "$SECRET": "a$ENV$$", "$GIVEN": "${",
	} {
		if got, err := scope.Expand(text); got != want || err != nil {
			t.Errorf("%q: got %q and error %v, want %q", text, got, err, want)
		}
	}
}

func TestExpandErrors(t *testing.T) {
	t.Parallel()
	scope := scopeOf("A", "$B", "B", "$A", "SELF", "$SELF", "LOST", "$NOWHERE", "BAD", "${a.b}", "X0", "xxxxxxxx", "E0", "")
	for i := 1; i <= 60; i++ {
		scope = scope.With(
			Variable{Key: fmt.Sprint("X", i), Value: strings.Repeat(fmt.Sprint("$X", i-1), 4)},
			Variable{Key: fmt.Sprint("E", i), Value: strings.Repeat(fmt.Sprint("$E", i-1), 4)})
	}
	for text, want := range map[string]string{
		"$NONE": "variable NONE is not defined", "$A": "A -> B -> A", "$SELF": "SELF refers to itself", "$LOST": "NOWHERE, which LOST refers to",
		"$BAD": "variable BAD: ${", "${A": "write ${NAME}", "$X30": "passes the limit", "$E60": "shorten the chain",
	} {
		_, err := scope.Expand(text)
		wantError(t, err, want)
	}
	// Without remembering values, this would take 4^40 steps.
	if got, err := scope.Expand("$E40"); got != "" || err != nil {
		t.Errorf("got %q and error %v", got, err)
	}
}

func TestWithLeavesItsScopeAlone(t *testing.T) {
	t.Parallel()
	base := scopeOf("A", "1", "A", "${A}2", "A", "${A}3")
	left, right := base.With(Variable{Key: "A", Value: "${A}l"}), base.With(Variable{Key: "A", Value: "${A}r"})
	for scope, want := range map[*Scope]string{base: "123", left: "123l", right: "123r", nil: ""} {
		if got, ok, err := scope.Lookup("A"); got != want || ok != (scope != nil) || err != nil {
			t.Errorf("got %q, %v, %v, want %q", got, ok, err, want)
		}
	}
}

func TestResolved(t *testing.T) {
	t.Parallel()
	got, err := scopeOf("URL", "https://$TOKEN@host/$$").With(Variable{Key: "TOKEN", Value: "t", Secret: true, File: true}).Resolved()
	if err != nil {
		t.Fatal(err)
	}
	equal(t, []Variable{{Key: "TOKEN", Value: "t", Secret: true, File: true, Literal: true}, {Key: "URL", Value: "https://t@host/$", Literal: true}}, got)
	_, err = scopeOf("A", "$B").Resolved()
	wantError(t, err, "B, which A refers to")
}

func TestIterations(t *testing.T) {
	t.Parallel()
	many := make([]string, maxIterations+1)
	for i := range many {
		many[i] = fmt.Sprint(i)
	}
	scope := scopeOf("ENV", "dev, prod,dev,", "REGION", "eu\r\n$$us\n", "EMPTY", " , ", "MANY", strings.Join(many, ","), "HIDDEN", "a,$S").
		With(Variable{Key: "S", Value: "hunter2", Secret: true})
	pass := func(env, region string) []Variable {
		return []Variable{{Key: "ENV", Value: env, Literal: true}, {Key: "REGION", Value: region, Literal: true}}
	}
	got, err := Iterations([]string{"ENV", "REGION"}, scope)
	equal(t, nil, err)
	equal(t, [][]Variable{pass("dev", "eu"), pass("dev", "$us"), pass("prod", "eu"), pass("prod", "$us")}, got)
	got, err = Iterations(nil, scope)
	equal(t, nil, err)
	equal(t, [][]Variable{nil}, got)
	got, err = Iterations([]string{"ENV", "EMPTY"}, scope)
	equal(t, nil, err)
	equal(t, 0, len(got))
	for key, want := range map[string]string{"MANY": "more than 256", "NONE": "not defined", "HIDDEN": "encrypted"} {
		_, err := Iterations([]string{key}, scope)
		wantError(t, err, want)
	}
}

func FuzzExpand(f *testing.F) {
	f.Add("$A ${B} $$ $S", "$B$S", "b")
	f.Add("${", "$A", "$A$")
	f.Fuzz(func(t *testing.T, text, a, b string) {
		const secret = "hunter2$A"
		scope := scopeOf("A", a, "B", b).With(Variable{Key: "S", Value: secret, Secret: true})
		if _, err := scope.Expand(text); err != nil && strings.Contains(err.Error(), secret) {
			t.Fatalf("the error shows a secret: %v", err)
		}
		if got, err := scope.Expand(strings.ReplaceAll(text, "$", "$$")); got != text || err != nil {
			t.Fatalf("escaped %q came back as %q, error %v", text, got, err)
		}
		if got, err := scope.With(Variable{Key: "L", Value: a, Literal: true}).Expand("<${L}>"); len(a) < maxValueBytes && (got != "<"+a+">" || err != nil) {
			t.Fatalf("literal %q came back as %q, error %v", a, got, err)
		}
	})
}
