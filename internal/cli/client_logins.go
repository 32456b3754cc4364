package cli

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/planward/planward/internal/text"
)

// login is a token that `planward login` has saved.
type login struct {
	URL       string `json:"url"`
	Workspace string `json:"workspace"`
	Token     string `json:"token"`
}

// logins has the newest first.
type logins []login

// index finds the newest login at a server, and in that workspace unless it is empty.
func (l logins) index(url, workspace string) int {
	return slices.IndexFunc(l, func(saved login) bool { return saved.URL == url && (workspace == "" || saved.Workspace == workspace) })
}

func loginsPath() (string, error) {
	dir, err := os.UserConfigDir()
	return filepath.Join(dir, "planward", "credentials.json"), err
}

func readLogins() (saved logins, err error) {
	path, err := loginsPath()
	if err != nil {
		return nil, nil // Without a home, nobody has logged in.
	}
	raw, err := os.ReadFile(path)
	if err == nil {
		err = json.Unmarshal(text.Decode(raw), &saved)
	}
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("cannot read %s (%w): remove it, and run `planward login` again", path, err)
	}
	return saved, nil
}

// write replaces the file with one that only its owner can read.
func (l logins) write() error {
	path, err := loginsPath()
	if err == nil {
		err = os.MkdirAll(filepath.Dir(path), 0o700)
	}
	if err != nil {
		return fmt.Errorf("there is no folder for the login (%w): set HOME", err)
	}
	file, err := os.CreateTemp(filepath.Dir(path), "credentials-*")
	if err != nil {
		return err
	}
	defer os.Remove(file.Name())
	if err := errors.Join(printJSON(file, append(logins{}, l...)), file.Close()); err != nil {
		return err
	}
	return os.Rename(file.Name(), path)
}
