package store

import (
	"context"
	"encoding/json"
	"time"

	"github.com/planward/planward/internal/identity"
)

const currentSigningKey = `(SELECT max(id) FROM signing_keys WHERE signs_from <= now())`

// neededSigningKey holds for a key that signs, will sign, or has signed a token that has not expired.
const neededSigningKey = `(id >= ` + currentSigningKey + ` OR needed_until > now())`

// UseSigningKey returns the private key to sign with, and keeps it published for that long.
func (db *DB) UseSigningKey(ctx context.Context, life time.Duration) ([]byte, error) {
	if err := db.ensureSigningKey(ctx); err != nil {
		return nil, err
	}
	key, err := one[struct {
		ID        int64
		SealedKey []byte
	}](ctx, &db.Queries, `UPDATE signing_keys SET needed_until = greatest(needed_until, now() + $1::interval) WHERE id = `+currentSigningKey+` RETURNING id, sealed_key`, life)
	if err != nil {
		return nil, err
	}
	return db.open(ctx, rowName("signing_keys", key.ID), key.SealedKey)
}

// FindPublicKeys returns the keys that tokens are verified with, now or soon.
func (db *DB) FindPublicKeys(ctx context.Context) (set identity.KeySet, err error) {
	if err := db.ensureSigningKey(ctx); err != nil {
		return set, err
	}
	keys, err := values[[]byte](ctx, &db.Queries, `SELECT public_key FROM signing_keys WHERE `+neededSigningKey+` ORDER BY id`)
	for _, key := range keys {
		set.Keys = append(set.Keys, json.RawMessage(key))
	}
	return set, err
}

// ensureSigningKey makes the first key when it is first needed, which in many installations is never.
func (db *DB) ensureSigningKey(ctx context.Context) error {
	const exists = `SELECT EXISTS (SELECT FROM signing_keys)`
	if found, err := value[bool](ctx, &db.Queries, exists); found || err != nil {
		return err
	}
	return db.changeSigningKeys(ctx, func(q *Queries) error {
		if found, err := value[bool](ctx, q, exists); found || err != nil {
			return err
		}
		_, err := q.createSigningKey(ctx, 0)
		return err
	})
}

// RotateSigningKey publishes a new key, and returns when it will begin to sign. With revoke, that is at once, and all others are withdrawn.
func (db *DB) RotateSigningKey(ctx context.Context, after time.Duration, revoke bool) (from time.Time, err error) {
	if revoke {
		after = 0
	}
	if err := db.ensureSigningKey(ctx); err != nil {
		return from, err
	}
	err = db.changeSigningKeys(ctx, func(q *Queries) error {
		if err := q.exec(ctx, `DELETE FROM signing_keys WHERE $1 OR NOT `+neededSigningKey, revoke); err != nil {
			return err
		}
		from, err = q.createSigningKey(ctx, after)
		return err
	})
	return from, err
}

func (db *DB) changeSigningKeys(ctx context.Context, change func(*Queries) error) error {
	return db.InTx(ctx, func(q *Queries) error {
		if err := q.exec(ctx, `LOCK signing_keys IN SHARE ROW EXCLUSIVE MODE`); err != nil {
			return err
		}
		return change(q)
	})
}

func (q *Queries) createSigningKey(ctx context.Context, after time.Duration) (signsFrom time.Time, err error) {
	private, public, err := identity.NewKey()
	if err != nil {
		return signsFrom, err
	}
	id, err := q.nextID(ctx, "signing_keys")
	if err != nil {
		return signsFrom, err
	}
	return value[time.Time](ctx, q, `INSERT INTO signing_keys (id, public_key, sealed_key, signs_from) VALUES ($1, $2, $3, now() + $4::interval) RETURNING signs_from`,
		id, public, q.seal(rowName("signing_keys", id), private), after)
}
