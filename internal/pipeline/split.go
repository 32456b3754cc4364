package pipeline

import (
	"errors"
	"strings"
)

// dialect is whose text is being split.
type dialect int

const (
	// dialectTyped is additional_args as its author typed it.
	dialectTyped dialect = iota
	// dialectValue is a variable's value, in which $ and # are plain characters.
	dialectValue
	// dialectEnv is TF_CLI_ARGS as the tool splits it, with no rule for brackets.
	dialectEnv
)

const blanks = " \t\r\n"

var (
	errSingleQuote = errors.New("a single quote (') is never closed: close it, or write \\' for the character")
	errDoubleQuote = errors.New(`a double quote (") is never closed: close it, or write \" for the character`)
	errBackslash   = errors.New(`a backslash ends the text: remove it, or write \\ for the character`)
)

// word is one argument before its variables are expanded.
type word struct {
	parts []part
	// source is the word as it was written.
	source string
}

// bare returns the variable's name if the word is just one unquoted variable.
func (w word) bare() (string, bool) {
	key := bareKey(w.source)
	return key, key != w.source
}

type splitter struct {
	dialect dialect
	rest    string

	parts []part
	text  strings.Builder
	// brackets counts the square brackets that are open in this word.
	brackets int
}

func split(text string, d dialect) ([]word, error) {
	if strings.ContainsRune(text, 0) {
		return nil, errors.New("an argument cannot hold a NUL character")
	}
	s := &splitter{dialect: d, rest: text}
	var words []word
	for s.skipBlanks(); s.rest != ""; s.skipBlanks() {
		start := s.rest
		if err := s.word(); err != nil {
			return nil, err
		}
		s.flush()
		words = append(words, word{parts: s.parts, source: start[:len(start)-len(s.rest)]})
		s.parts, s.brackets = nil, 0
	}
	return words, nil
}

func (s *splitter) skipBlanks() {
	for {
		s.rest = strings.TrimLeft(s.rest, blanks)
		switch {
		case s.dialect != dialectEnv && (s.take("\\\n") || s.take("\\\r\n")):
		case s.dialect == dialectTyped && s.take("#"):
			_, s.rest, _ = strings.Cut(s.rest, "\n")
		default:
			return
		}
	}
}

func (s *splitter) take(prefix string) (found bool) {
	s.rest, found = strings.CutPrefix(s.rest, prefix)
	return found
}

func (s *splitter) copy(n int) {
	s.text.WriteString(s.rest[:n])
	s.rest = s.rest[n:]
}

func (s *splitter) flush() {
	s.parts = append(s.parts, part{text: s.text.String()})
	s.text.Reset()
}

func (s *splitter) word() error {
	for s.rest != "" && strings.IndexByte(blanks, s.rest[0]) < 0 {
		var err error
		switch {
		case s.take("\\\n") || s.take("\\\r\n"):
		case s.take(`\`):
			if s.rest == "" {
				return errBackslash
			}
			s.copy(1)
		case s.take("'"):
			end := strings.IndexByte(s.rest, '\'')
			if end < 0 {
				return errSingleQuote
			}
			s.copy(end)
			s.take("'")
		case s.rest[0] == '"' && s.brackets > 0:
			err = s.keptString()
		case s.take(`"`):
			err = s.doubleQuoted()
		default:
			err = s.plain()
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (s *splitter) doubleQuoted() error {
	// A bracket that stays open inside the quotes says nothing about what follows them.
	defer func() { s.brackets = 0 }()
	for s.rest != "" {
		var err error
		switch {
		case s.take("\\\n") || s.take("\\\r\n"):
		case s.rest[0] == '\\' && len(s.rest) > 1 && (s.dialect == dialectEnv || strings.IndexByte("\"\\$`", s.rest[1]) >= 0):
			s.take(`\`)
			s.copy(1)
		case s.rest[0] == '"' && s.brackets > 0 && s.atElement():
			err = s.keptString()
		case s.take(`"`):
			return nil
		default:
			err = s.plain()
		}
		if err != nil {
			return err
		}
	}
	return errDoubleQuote
}

// atElement tells the inner quote of "a["x"]" from the closing one of "a[": a
// string in brackets is followed by punctuation.
func (s *splitter) atElement() bool {
	for i := 1; i < len(s.rest); i++ {
		switch s.rest[i] {
		case '\\':
			i++
		case '"':
			after := strings.TrimLeft(s.rest[i+1:], blanks)
			return after != "" && strings.IndexByte("],}:=", after[0]) >= 0
		}
	}
	return false
}

// keptString copies a string in square brackets with its quotes and escapes, which are the tool's to read.
func (s *splitter) keptString() error {
	s.copy(1)
	for s.rest != "" {
		switch c := s.rest[0]; {
		case c == '"':
			s.copy(1)
			return nil
		case s.take(`\$`):
			s.text.WriteByte('$')
		case c == '\\' && len(s.rest) > 1:
			s.copy(2)
		case c == '[' || c == ']':
			s.copy(1)
		default:
			if err := s.plain(); err != nil {
				return err
			}
		}
	}
	return errDoubleQuote
}

// plain reads one character that is no quote, or one variable.
func (s *splitter) plain() error {
	switch c := s.rest[0]; {
	case c == '$' && s.dialect == dialectTyped:
		p, size, err := readDollar(s.rest)
		if err != nil {
			return err
		}
		s.flush()
		s.parts, s.rest = append(s.parts, p), s.rest[size:]
		return nil
	case c == '[' && s.dialect != dialectEnv:
		s.brackets++
	case c == ']' && s.brackets > 0:
		s.brackets--
	}
	s.copy(1)
	return nil
}
