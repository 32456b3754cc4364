package git

import (
	"context"
	"errors"
	"fmt"
	"path"
	"path/filepath"
	"strings"
)

const maxSubmoduleDepth = 8

// writeSubmodules fills the folders of links from the repositories that the .gitmodules blob names.
// Their objects share the project's cache.
func (co *checkout) writeSubmodules(ctx context.Context, parent access, gitmodules string, links []entry, root string, depth int) error {
	if depth >= maxSubmoduleDepth {
		return fmt.Errorf("submodules nest more than %d deep", maxSubmoduleDepth)
	}
	urls, err := co.cache.submoduleURLs(ctx, gitmodules)
	if err != nil {
		return err
	}
	for _, link := range links {
		url, ok := urls[link.name]
		if !ok {
			continue // It stays an empty folder, as in a clone.
		}
		a, err := parent.submodule(url)
		if err == nil {
			err = co.writeCommit(ctx, a, link.id, filepath.Join(root, link.name), depth+1)
		}
		if err != nil {
			return fmt.Errorf("submodule %q: %w", link.name, err)
		}
	}
	return nil
}

// submoduleURLs maps paths to URLs, leaving out submodules with "update = none".
func (ca *cache) submoduleURLs(ctx context.Context, blob string) (map[string]string, error) {
	out, err := ca.run(ctx, "config", "--no-includes", "--null", "--list", "--blob", blob)
	if exit, ok := errors.AsType[*exitError](err); ok {
		return nil, fmt.Errorf("the commit's .gitmodules cannot be read: %s", oneLine(exit.stderr))
	}
	if err != nil {
		return nil, err
	}
	values := map[string]string{}
	for item := range strings.SplitSeq(out, "\x00") {
		key, value, _ := strings.Cut(item, "\n")
		values[key] = value
	}
	urls := map[string]string{}
	for key, value := range values {
		if section, ok := strings.CutSuffix(key, ".path"); ok && strings.HasPrefix(key, "submodule.") && values[section+".update"] != "none" {
			urls[path.Clean(value)] = values[section+".url"]
		}
	}
	return urls, nil
}

// submodule gives access to a URL from a's .gitmodules. The credentials stay bound to their owner's host.
func (a access) submodule(url string) (access, error) {
	if strings.HasPrefix(url, "./") || strings.HasPrefix(url, "../") {
		url = a.relative(url)
	}
	addr, err := parseURL(url)
	if err != nil {
		return access{}, err
	}
	if addr.scheme == "file" && a.scheme != "file" {
		return access{}, errors.New("its URL is a local path, which only a local repository may name")
	}
	// .gitmodules often names the forge by ssh while the project reads it with a token.
	if addr.scheme == "ssh" && addr.host == a.owner.host && a.owner.scheme != "ssh" && a.sshKey == "" {
		if addr, err = parseURL(a.owner.webOrigin() + "/" + strings.TrimPrefix(addr.path, "/")); err != nil {
			return access{}, err
		}
	}
	if _, _, password := Split(url); password != "" && addr.scheme != "ssh" {
		return newAccess(Remote{URL: url}, addr)
	}
	a.address = addr
	return a, nil
}

// relative resolves ./x and ../x against the repository's URL, as git does.
func (a address) relative(rel string) string {
	if a.scheme == "file" {
		return path.Join(a.path, rel)
	}
	if scheme, rest, ok := strings.Cut(a.url, "://"); ok {
		authority, folder, _ := strings.Cut(rest, "/")
		return scheme + "://" + authority + path.Join("/", folder, rel)
	}
	return strings.TrimSuffix(a.url, a.path) + path.Join(a.path, rel)
}
