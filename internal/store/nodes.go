package store

import (
	"context"
	"time"

	"github.com/google/uuid"
)

// Node is one server. ID lives in its data directory, and Boot is new at each start.
type Node struct {
	ID   uuid.UUID
	Name string
	Boot string
}

// RenewLease says that the node, and so its hold on its runs, is alive. It also picks up a new data key.
func (q *Queries) RenewLease(ctx context.Context, n Node, lease time.Duration) error {
	if _, err := q.loadKeys(ctx); err != nil {
		return err
	}
	return q.exec(ctx, `
		INSERT INTO nodes VALUES ($1, $2, $3, $4, $5, now() + $6::interval)
		ON CONFLICT (id) DO UPDATE SET name = $2, boot = $3, fingerprint = $4, data_key_id = $5, lease_until = excluded.lease_until`,
		n.ID, n.Name, n.Boot, q.db.secretKey.Fingerprint(), q.db.ring.Load().Newest(), lease)
}

// Leave removes a node that holds no run. One that does keeps its lease, to come back within it.
func (q *Queries) Leave(ctx context.Context, n Node) error {
	return q.exec(ctx, `DELETE FROM nodes WHERE id = $1 AND boot = $2 AND NOT EXISTS (SELECT FROM runs WHERE NOT ended AND node_id = $1)`, n.ID, n.Boot)
}

// LostRun is a run whose node has let its lease run out.
type LostRun struct {
	ID    int64
	Fence int64
	Node  string
}

// FindLostRuns finds none until the database itself has been up for a lease, since nobody could renew while it was down.
func (q *Queries) FindLostRuns(ctx context.Context, lease time.Duration) ([]LostRun, error) {
	return all[LostRun](ctx, q, `
		SELECT r.id, r.fence, coalesce(n.name, r.node_id::text) FROM runs r LEFT JOIN nodes n ON n.id = r.node_id
		WHERE NOT r.ended AND r.node_id IS NOT NULL AND coalesce(n.lease_until < now(), true)
			AND pg_postmaster_start_time() < now() - $1::interval`, lease)
}

// RescueJobs frees the jobs of processes that are gone. River itself goes by a
// job's age alone, and a run has no upper age. A node that has only let its
// lease run out counts if expired is set.
func (q *Queries) RescueJobs(ctx context.Context, expired bool) error {
	return q.exec(ctx, `
		UPDATE river_job SET state = 'available', max_attempts = greatest(max_attempts, attempt + 1)
		WHERE state = 'running' AND NOT EXISTS (
			SELECT FROM nodes WHERE boot = attempted_by[cardinality(attempted_by)] AND (NOT $1 OR lease_until > now()))`, expired)
}
