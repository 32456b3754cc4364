package service

import (
	"cmp"
	"context"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"strings"

	"github.com/planward/planward/api"
	"github.com/planward/planward/internal/auth"
	"github.com/planward/planward/internal/fault"
	"github.com/planward/planward/internal/plan/statefile"
	"github.com/planward/planward/internal/store"
)

// UploadState brings in a state, or a new version of one. Plans made before it go stale.
func (s *Service) UploadState(ctx context.Context, c *auth.Caller, at At, req api.StateRequest) (*api.State, error) {
	who, project, err := s.inProject(ctx, c, at, auth.ManageStates)
	if err != nil {
		return nil, err
	}
	key, err := renamed(store.StateKey{}, req)
	if err != nil {
		return nil, err
	}
	raw := uploadedFile(req.State)
	info, err := statefile.Read(raw)
	if err != nil {
		return nil, fault.Invalid("state: %v", err)
	}
	var st store.State
	err = s.db.InTx(ctx, func(q *store.Queries) error {
		if st, err = q.LockStateByKey(ctx, project.ID, key); err != nil {
			return err
		}
		if err := checkUnclaimed(st); err != nil {
			return err
		}
		if !req.Force {
			if err := checkUploadLosesNothing(ctx, q, st, info, raw); err != nil {
				return err
			}
		}
		// The serial of an encrypted state cannot be raised: the Apply makes up for that by comparing versions.
		if info.Serial <= st.Serial && !info.Encrypted {
			info.Serial = st.Serial + 1
			if raw, err = statefile.WithSerial(raw, info.Serial); err != nil {
				return fault.Invalid("state: %v", err)
			}
		}
		version := store.NewStateVersion(info, store.SourceUpload)
		version.Author = new(who.Member.Person())
		if err := q.SaveStateVersion(ctx, &st, version, raw); err != nil {
			return err
		}
		return audit(ctx, q, who, "STATE_UPLOADED", statePath(at, st.ID), fmt.Sprintf("%s, version %d", key.Describe(), st.Version))
	})
	return s.state(at, st), err
}

// uploadedFile takes the file as JSON, as a string, or as a string of base64.
func uploadedFile(field json.RawMessage) []byte {
	var text string
	if json.Unmarshal(field, &text) != nil {
		return field
	}
	if decoded, err := base64.StdEncoding.DecodeString(text); err == nil {
		return statefile.Normalise(decoded)
	}
	return statefile.Normalise([]byte(text))
}

// checkUploadLosesNothing refuses a file of another state, and a copy that was edited while the kept state moved on.
func checkUploadLosesNothing(ctx context.Context, q *store.Queries, st store.State, upload statefile.Info, raw []byte) error {
	switch {
	case st.Resources == 0:
		return nil
	case st.Lineage != upload.Lineage:
		return fault.Conflict("the kept state of %s holds %d resources and has another lineage than this file: check that it is the right one, and then set force",
			st.Describe(), st.Resources)
	case st.Serial < upload.Serial:
		return nil
	}
	if rollback, err := isEarlierVersion(ctx, q, st, upload.Serial, raw); err != nil || rollback {
		return err
	}
	const fix = "Download the state again and repeat the edit, or set force"
	if upload.Encrypted {
		return fault.Conflict("this file has serial %d and the kept state already %d, and being encrypted it cannot be checked for objects that it would drop. %s",
			upload.Serial, st.Serial, fix)
	}
	baseVersion, err := q.FindVersionBefore(ctx, st.ID, upload.Serial)
	if err != nil {
		return err
	}
	base, baseErr := q.FindStateFile(ctx, st.ID, baseVersion)
	current, err := q.FindStateFile(ctx, st.ID, st.Version)
	if err := cmp.Or(baseErr, err); err != nil {
		return err
	}
	dropped := statefile.Dropped(base, current, raw)
	if len(dropped) == 0 {
		return nil
	}
	const named = 20
	if len(dropped) > named {
		dropped = append(dropped[:named], fmt.Sprintf("and %d more", len(dropped)-named))
	}
	return fault.Conflict("this file has serial %d, and would drop what the kept state has gained since it was copied: %s. %s",
		upload.Serial, strings.Join(dropped, ", "), fix)
}

// isEarlierVersion reports whether raw is one of the state's versions, as it was.
func isEarlierVersion(ctx context.Context, q *store.Queries, st store.State, serial int64, raw []byte) (bool, error) {
	versions, err := q.FindVersionsWithSerial(ctx, st.ID, serial)
	for _, version := range versions {
		if earlier, err := q.FindStateFile(ctx, st.ID, version); err != nil || statefile.Same(earlier, raw) {
			return err == nil, err
		}
	}
	return false, err
}
