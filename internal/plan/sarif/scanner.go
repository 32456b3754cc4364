package sarif

import (
	"cmp"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/planward/planward/api"
)

// maxIndexed bounds the rules, and the artifacts, that a run's results can name by number.
const maxIndexed = 100_000

// maxArguments bounds the placeholders that are filled in a message, and maxTemplate the message that has them.
const (
	maxArguments = 10
	maxTemplate  = 4 << 10
)

// scanner is what the results of one run refer to.
type scanner struct {
	name      string
	rules     []rule
	rulesByID map[string]rule
	artifacts []string
}

type rule struct {
	id, level, description, help string
	messages                     map[string]string
}

func newScanner(run gjson.Result) scanner {
	tool := run.Get("tool")
	s := scanner{name: tool.Get("driver.name").Str, rulesByID: map[string]rule{}}
	s.rules = s.addRules(tool.Get("driver"))
	for _, extension := range tool.Get("extensions").ForEach {
		s.addRules(extension)
	}
	for _, artifact := range run.Get("artifacts").ForEach {
		if len(s.artifacts) < maxIndexed {
			s.artifacts = append(s.artifacts, artifact.Get("location.uri").Str)
		}
	}
	return s
}

func (s scanner) addRules(component gjson.Result) (rules []rule) {
	for _, r := range component.Get("rules").ForEach {
		if len(rules) == maxIndexed {
			break
		}
		found := rule{id: r.Get("id").Str, level: r.Get("defaultConfiguration.level").Str, description: r.Get("shortDescription.text").Str, help: r.Get("helpUri").Str}
		for id, message := range r.Get("messageStrings").ForEach {
			if found.messages == nil {
				found.messages = map[string]string{}
			}
			found.messages[id.Str] = message.Get("text").Str
		}
		rules, s.rulesByID[found.id] = append(rules, found), found
	}
	return rules
}

// ruleOf returns a rule with only an id where the run does not describe it.
func (s scanner) ruleOf(result gjson.Result) rule {
	id := cmp.Or(result.Get("ruleId").Str, result.Get("rule.id").Str)
	if known, ok := s.rulesByID[id]; ok && id != "" {
		return known
	}
	found := cmp.Or(at(s.rules, result.Get("ruleIndex")), at(s.rules, result.Get("rule.index")), &rule{})
	named := *found
	named.id = cmp.Or(id, named.id)
	return named
}

func at[T any](list []T, index gjson.Result) *T {
	if i := index.Int(); index.Type == gjson.Number && i >= 0 && i < int64(len(list)) {
		return &list[i]
	}
	return nil
}

func (s scanner) finding(result gjson.Result, rule rule, severity api.Risk) api.Finding {
	place := result.Get("locations.0.physicalLocation")
	f := api.Finding{
		Scanner: s.name, Code: cmp.Or(rule.id, s.name, "SCRIPT"), Severity: severity, Addresses: []string{},
		Message: cmp.Or(messageOf(result.Get("message"), rule), rule.description, rule.id), Advice: rule.help,
		File: place.Get("artifactLocation.uri").Str, Line: int(min(max(place.Get("region.startLine").Int(), 0), 1<<30)),
	}
	if uri := at(s.artifacts, place.Get("artifactLocation.index")); uri != nil && f.File == "" {
		f.File = *uri
	}
	return f
}

func messageOf(message gjson.Result, rule rule) string {
	text := cmp.Or(message.Get("text").Str, rule.messages[message.Get("id").Str], message.Get("markdown").Str, message.Str)
	for i := 0; i < maxArguments && len(text) <= maxTemplate; i++ {
		if argument := message.Get("arguments." + strconv.Itoa(i)); argument.Exists() {
			text = strings.Replace(text, "{"+strconv.Itoa(i)+"}", argument.String(), 1)
		}
	}
	return text
}
