// Package redact keeps secrets out of what Planward shows. It masks the values
// that the tool marks as sensitive, and scrubs their unmarked copies from other
// values and from text.
package redact

import (
	"encoding/base64"
	"encoding/json"
	"hash/maphash"
	"maps"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"sync"
	"unicode"
	"unicode/utf8"

	"github.com/planward/planward/api"
	"github.com/planward/planward/internal/plan/diff/value"
)

// Scrubber knows secrets by value. It is safe for concurrent use.
type Scrubber struct {
	mu    sync.RWMutex
	added map[string]struct{}
	whole matcher // each secret, in each of its forms
	lines matcher // the lines of multi-line secrets, looked for in text only
	given matcher // those of whole that never count as a coincidence
	// containers holds the fingerprints of marked lists and objects, by their length.
	containers map[int]map[uint64]struct{}
}

// NewScrubber returns a Scrubber that knows the given secrets, as AddGiven makes them known.
func NewScrubber(secrets ...string) *Scrubber {
	s := &Scrubber{added: map[string]struct{}{}, containers: map[int]map[uint64]struct{}{}}
	for _, secret := range secrets {
		s.AddGiven(secret)
	}
	return s
}

// AddGiven makes known a secret of which the tool knows nothing, such as an
// encrypted variable. No mark follows it, so it is scrubbed even where a Change calls it a coincidence.
func (s *Scrubber) AddGiven(secret string) {
	s.Add(secret)
	s.mu.Lock()
	defer s.mu.Unlock()
	s.given.addForms(strings.Clone(secret))
}

// HoldsGiven reports whether a given secret stands in text, a short one as a whole word.
func (s *Scrubber) HoldsGiven(text string) bool {
	s.mu.RLock()
	defer s.mu.RUnlock()
	return len(s.given.findWords(s.given.findLong(nil, text), text)) > 0
}

// Len is the number of known secrets.
func (s *Scrubber) Len() int {
	s.mu.RLock()
	defer s.mu.RUnlock()
	return len(s.added)
}

// Secrets returns the known secrets, so that another Scrubber can scrub text as this one does.
func (s *Scrubber) Secrets() []string {
	s.mu.RLock()
	defer s.mu.RUnlock()
	return slices.Sorted(maps.Keys(s.added))
}

// Add makes a secret known.
func (s *Scrubber) Add(secret string) {
	if !searchable(secret) {
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if _, ok := s.added[secret]; ok {
		return
	}
	// A substring of a decoded document would keep the whole document alive.
	secret = strings.Clone(secret)
	s.added[secret] = struct{}{}
	s.whole.addForms(secret)
	if strings.ContainsFunc(secret, unicode.IsControl) {
		for line := range strings.FieldsFuncSeq(secret, unicode.IsControl) {
			s.lines.add(strings.TrimSpace(line))
		}
	}
}

var templateEscapes = strings.NewReplacer("${", "$${", "%{", "%%{")

// addForms adds each way in which a secret may be written.
func (m *matcher) addForms(secret string) {
	if !searchable(secret) {
		return
	}
	if trimmed := strings.TrimSpace(secret); trimmed != secret {
		m.addForms(trimmed)
	}
	m.add(secret)
	if query := url.QueryEscape(secret); query != secret {
		htmlSafe, _ := json.Marshal(secret) // a string always marshals
		goQuoted := strconv.Quote(secret)
		for _, quoted := range []string{string(htmlSafe), string(value.Encode(secret)), goQuoted, templateEscapes.Replace(goQuoted)} {
			m.add(quoted[1 : len(quoted)-1])
		}
		m.add(query)
	}
	for _, encoding := range []*base64.Encoding{base64.StdEncoding, base64.URLEncoding} {
		padded := encoding.EncodeToString([]byte(secret))
		m.add(padded)
		m.add(strings.TrimRight(padded, "="))
		if !isLong(secret) {
			continue
		}
		// Inside a longer encoded text, such as "user:secret", the secret can
		// start at any of three offsets. Keep the characters that it alone decides.
		for offset := range 3 {
			encoded := encoding.EncodeToString(append(make([]byte, offset), secret...))
			m.add(encoded[(offset*8+5)/6 : (offset+len(secret))*8/6])
		}
	}
}

// AddMarked makes known every part of v that marks calls sensitive.
func (s *Scrubber) AddMarked(v, marks any) {
	s.AddMarkedExcept(v, marks, func(string) bool { return false })
}

// AddMarkedExcept is AddMarked without the texts that are public, and without a list or object that holds no others.
func (s *Scrubber) AddMarkedExcept(v, marks any, public func(text string) bool) {
	Marked(v, marks, func(secret any) {
		added, skipped := false, false
		Strings(secret, func(text string) {
			if public(text) {
				skipped = true
			} else if searchable(text) {
				added = true
				s.Add(text)
			}
		})
		if added || !skipped {
			s.addContainer(secret)
		}
	})
}

func (s *Scrubber) addContainer(v any) {
	n, hollow := length(v), true
	value.Leaves(v, func(any) { hollow = false })
	if n == 0 || hollow {
		// Empty blocks are everywhere, and tell nothing.
		return
	}
	s.Add(string(value.Encode(v)))
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.containers[n] == nil {
		s.containers[n] = map[uint64]struct{}{}
	}
	s.containers[n][fingerprint(v)] = struct{}{}
}

// Strings calls visit with each text by which a secret value can be recognised:
// its strings, and those of its numbers and keys that are telling.
func Strings(secret any, visit func(string)) {
	switch v := secret.(type) {
	case string:
		visit(v)
	case json.Number:
		if isLong(string(v)) {
			visit(string(v))
		}
	case []any:
		for _, item := range v {
			Strings(item, visit)
		}
	case map[string]any:
		for key, item := range v {
			if isLong(key) && !isFieldName(key) {
				visit(key)
			}
			Strings(item, visit)
		}
	}
}

// isFieldName reports whether a key is a mere word, such as "password".
func isFieldName(key string) bool {
	const tooLong = 16
	return utf8.RuneCountInString(key) < tooLong && !strings.ContainsFunc(key, func(r rune) bool { return !unicode.IsLetter(r) })
}

// Text scrubs a log line, a diagnostic or an error message. A short secret
// counts where it is a whole word, and a multi-line one also line by line.
func (s *Scrubber) Text(text string) string {
	s.mu.RLock()
	defer s.mu.RUnlock()
	spans := s.lines.findLong(s.whole.findLong(nil, text), text)
	return mask(text, s.lines.findWords(s.whole.findWords(spans, text), text))
}

// Value scrubs a string value or a key. A short secret counts only where it is all of it.
func (s *Scrubber) Value(text string) string {
	return mask(text, s.find(&s.whole, text))
}

// find returns the places in a value of the secrets that one of the Scrubber's matchers knows.
func (s *Scrubber) find(m *matcher, text string) []span {
	s.mu.RLock()
	defer s.mu.RUnlock()
	if _, ok := m.short[text]; ok {
		return []span{{0, len(text)}}
	}
	return m.findLong(nil, text)
}

// isCopy reports whether v is a list or object that is marked as a whole somewhere.
func (s *Scrubber) isCopy(v any) bool {
	s.mu.RLock()
	defer s.mu.RUnlock()
	known := s.containers[length(v)]
	if known == nil {
		return false
	}
	_, ok := known[fingerprint(v)]
	return ok
}

// mask puts one placeholder in the place of each run of overlapping spans.
func mask(text string, spans []span) string {
	if len(spans) == 0 {
		return text
	}
	slices.SortFunc(spans, func(a, b span) int { return a.start - b.start })
	var out strings.Builder
	done := 0
	for _, found := range spans {
		if found.start >= done {
			out.WriteString(text[done:found.start])
			out.WriteString(api.SensitiveValue)
		}
		done = max(done, found.end)
	}
	out.WriteString(text[done:])
	return out.String()
}

func length(v any) int {
	switch v := v.(type) {
	case []any:
		return len(v)
	case map[string]any:
		return len(v)
	default:
		return 0
	}
}

var seed = maphash.MakeSeed()

func fingerprint(v any) uint64 {
	switch v := v.(type) {
	case []any:
		sum := uint64(1)
		for _, item := range v {
			sum = maphash.Comparable(seed, [2]uint64{sum, fingerprint(item)})
		}
		return sum
	case map[string]any:
		sum := uint64(2)
		for key, item := range v {
			sum += maphash.Comparable(seed, [2]uint64{maphash.String(seed, key), fingerprint(item)})
		}
		return sum
	case json.Number:
		return ^maphash.String(seed, string(v))
	default:
		return maphash.Comparable(seed, v)
	}
}
