package shim

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	ll "github.com/landlock-lsm/go-landlock/landlock/syscall"
	"golang.org/x/sys/unix"
)

const (
	readRights = ll.AccessFSExecute | ll.AccessFSReadFile | ll.AccessFSReadDir
	// writeRights leave out making device nodes.
	writeRights = (ll.AccessFSResolveUnix<<1 - 1) &^ (ll.AccessFSMakeChar | ll.AccessFSMakeBlock)
	// fileRights are those that a rule for a single file can have.
	fileRights = ll.AccessFSExecute | ll.AccessFSReadFile | ll.AccessFSWriteFile | ll.AccessFSTruncate |
		ll.AccessFSIoctlDev | ll.AccessFSResolveUnix
)

// minABI is the first Landlock that lets a file be moved between directories, which git and providers do.
const minABI = 2

// Confinement says whether commands are confined on this machine. why names
// the reason if not, and else what this kernel cannot hold, if anything.
func Confinement() (ok bool, why string) {
	switch abi, err := ll.LandlockGetABIVersion(); {
	case errors.Is(err, unix.EOPNOTSUPP):
		return false, "Landlock is switched off: add landlock to the kernel's lsm= parameter"
	case err != nil:
		return false, "Landlock is not available: it needs Linux 5.19 or newer, and a seccomp profile that allows it"
	case abi < minABI:
		return false, "this kernel's Landlock is too old: it needs Linux 5.19 or newer"
	case abi < 3:
		return true, "this kernel's Landlock does not stop truncating files, signals or connections to Unix sockets"
	case abi < 6:
		return true, "this kernel's Landlock does not stop signals or connections to Unix sockets"
	case abi < 9:
		return true, "this kernel's Landlock does not stop connections to Unix sockets that have a path"
	}
	return true, ""
}

func rulesetFor(abi int) ll.RulesetAttr {
	attr := ll.RulesetAttr{HandledAccessFS: ll.AccessFSRefer<<1 - 1}
	if abi >= 3 {
		attr.HandledAccessFS |= ll.AccessFSTruncate
	}
	if abi >= 5 {
		attr.HandledAccessFS |= ll.AccessFSIoctlDev
	}
	if abi >= 6 {
		attr.Scoped = ll.ScopeAbstractUnixSocket | ll.ScopeSignal
	}
	if abi >= 9 {
		attr.HandledAccessFS |= ll.AccessFSResolveUnix
	}
	return attr
}

// confineThread restricts the calling thread, and so all that it starts.
// outputs are the command's own, which a script can open again as /dev/stdout.
func confineThread(access Access, hidden string, outputs []string) error {
	if err := unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0); err != nil {
		return err
	}
	if ok, _ := Confinement(); ok {
		if err := restrict(access, hidden, outputs); err != nil {
			return err
		}
	}
	// Root keeps its user id and loses its powers. With no_new_privs, exec does not give them back.
	var none [2]unix.CapUserData
	return unix.Capset(&unix.CapUserHeader{Version: unix.LINUX_CAPABILITY_VERSION_3}, &none[0])
}

func restrict(access Access, hidden string, outputs []string) error {
	abi, err := ll.LandlockGetABIVersion()
	if err != nil {
		return err
	}
	attr := rulesetFor(abi)
	fd, err := ll.LandlockCreateRuleset(&attr, 0)
	if err != nil {
		return err
	}
	defer unix.Close(fd)
	r := ruleset{fd: fd, handled: attr.HandledAccessFS, hidden: hidden}
	for _, grant := range []struct {
		paths  []string
		rights uint64
	}{
		{access.Read, readRights}, {access.Write, writeRights},
		{access.Sockets, ll.AccessFSResolveUnix}, {outputs, ll.AccessFSWriteFile},
	} {
		for _, path := range grant.paths {
			if err := r.allow(path, grant.rights, 0); err != nil {
				return fmt.Errorf("allow %s: %w", path, err)
			}
		}
	}
	return ll.LandlockRestrictSelf(fd, 0)
}

type ruleset struct {
	fd      int
	handled uint64
	hidden  string
}

// allow grants rights on path and below. A path that cannot be opened is left out, as most
// machines lack some. Landlock has no rule that denies, so a directory above the hidden one
// is granted entry by entry.
func (r ruleset) allow(path string, rights uint64, flags int) error {
	fd, err := unix.Open(path, unix.O_PATH|unix.O_CLOEXEC|flags, 0)
	if err != nil {
		return nil
	}
	defer unix.Close(fd)
	var stat unix.Stat_t
	if err := unix.Fstat(fd, &stat); err != nil {
		return err
	}
	if stat.Mode&unix.S_IFMT != unix.S_IFDIR {
		rights &= fileRights
	} else if dir, err := filepath.EvalSymlinks(path); err != nil || dir == r.hidden {
		return err
	} else if strings.HasPrefix(r.hidden, strings.TrimSuffix(dir, "/")+"/") {
		entries, _ := os.ReadDir(dir)
		for _, e := range entries {
			// A link among them must not open what it points to.
			if err := r.allow(filepath.Join(dir, e.Name()), rights, unix.O_NOFOLLOW); err != nil {
				return err
			}
		}
		return nil
	}
	if rights &= r.handled; rights == 0 || stat.Mode&unix.S_IFMT == unix.S_IFLNK {
		return nil
	}
	err = ll.LandlockAddPathBeneathRule(r.fd, &ll.PathBeneathAttr{AllowedAccess: rights, ParentFd: fd}, 0)
	if errors.Is(err, unix.EBADFD) { // A pipe or namespace, which no rule covers.
		return nil
	}
	return err
}
