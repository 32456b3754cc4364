package forge

import (
	"cmp"
	"errors"
	"net/url"
	"strings"

	"github.com/planward/planward/internal/git"
)

// Detect tells the kind of forge from its URL or, if that is empty, from the repository's.
// It returns "" where they do not say.
func Detect(forgeURL, repoURL string) Kind {
	origin, _, _ := git.Locate(repoURL) // NewClient reports a bad URL.
	u, err := parseForgeURL(cmp.Or(strings.TrimSpace(forgeURL), origin))
	if err != nil {
		return ""
	}
	switch host := u.Hostname(); {
	case strings.HasSuffix(u.Path, "/api/v3"):
		return GitHub
	case strings.HasSuffix(u.Path, "/api/v4"):
		return GitLab
	case strings.Contains(host, "github") || strings.HasSuffix(host, ".ghe.com"):
		return GitHub
	case strings.Contains(host, "gitlab"):
		return GitLab
	}
	return ""
}

func parseForgeURL(s string) (*url.URL, error) {
	u, err := url.Parse(strings.TrimRight(s, "/"))
	if err != nil || u.Scheme != "https" && u.Scheme != "http" || u.Hostname() == "" || u.User != nil || u.RawQuery != "" {
		return nil, errors.New("forge_url must be the forge's address without credentials, such as https://gitlab.example.com")
	}
	u.Host = strings.ToLower(u.Host)
	return u, nil
}

// endpoints returns the root of the forge's API, and the repository's path under it.
func endpoints(kind Kind, forgeURL, repoURL string) (api, repo string, err error) {
	origin, path, err := git.Locate(repoURL)
	if err != nil {
		return "", "", err
	}
	u, err := parseForgeURL(cmp.Or(strings.TrimSpace(forgeURL), origin))
	if err != nil {
		return "", "", err
	}
	parts := strings.Split(path, "/")
	if len(parts) < 2 {
		return "", "", errors.New("the repository URL does not end in an owner and a name, so the forge cannot be told which repository is meant")
	}
	owner, name := parts[len(parts)-2], parts[len(parts)-1]
	if kind == GitHub {
		return gitHubRoot(u), "/repos/" + url.PathEscape(owner) + "/" + url.PathEscape(name), nil
	}
	// GitLab can be installed under a path, which web URLs have before the project's own.
	root := strings.TrimSuffix(u.Path, "/api/v4")
	if strings.TrimSuffix(root, ".git") == "/"+path { // The project's page was given.
		root = ""
	}
	if origin == "" {
		path = owner + "/" + name
	} else if strings.HasPrefix(strings.ToLower(strings.TrimSpace(repoURL)), "http") {
		path = strings.TrimPrefix("/"+path, root+"/")
	}
	if u.Host == "altssh.gitlab.com" {
		u.Host = "gitlab.com"
	}
	return u.Scheme + "://" + u.Host + root + "/api/v4", "/projects/" + url.PathEscape(strings.TrimPrefix(path, "/")), nil
}

func gitHubRoot(u *url.URL) string {
	switch {
	case u.Host == "github.com" || strings.HasSuffix(u.Host, ".github.com"):
		return "https://api.github.com"
	case strings.HasSuffix(u.Host, ".ghe.com"):
		return "https://api." + strings.TrimPrefix(u.Host, "api.")
	case strings.HasSuffix(u.Path, "/api/v3"):
		return u.Scheme + "://" + u.Host + u.Path
	}
	return u.Scheme + "://" + u.Host + "/api/v3"
}
